import type { Page } from "@playwright/test";
import { chooseAction } from "./support/controls";
import { checkScreen, expect, test } from "./support/fixtures";

async function save(page: Page) {
  const button = page.getByRole("button", { name: "Save", exact: true });
  await button.click();
  await expect(button).toBeHidden();
}

test("a steward sets owners, an SLA and a declared key, and history tells of it", async ({
  page,
  api,
}) => {
  await api.mutate("defineAttribute", { key: "tier", type: "INTEGER", allowedValues: [1, 2] });
  const id = await api.createAsset({ name: "billing.invoices" });
  await page.goto(`/assets/${id}`);

  await page.getByRole("button", { name: "Edit Owners" }).click();
  // The second is left in the box: saving must take it too.
  await page.keyboard.type("finance,billing");
  await page.getByLabel("Reason").fill("After the reorganisation");
  await checkScreen(page, "edit-owners");
  await save(page);

  await page.getByRole("button", { name: "Edit SLA" }).click();
  await page.getByRole("spinbutton").fill("2");
  await page.getByLabel("Unit of SLA").selectOption("days");
  await save(page);
  await expect(page.getByText("Fresh within 2 d")).toBeVisible();

  await page.getByRole("button", { name: "Edit tier" }).click();
  await page.getByRole("combobox", { name: "tier" }).selectOption({ label: "2" });
  await save(page);

  expect(
    await api.graphql(
      `{ asset(id: "${id}") { slaFreshnessMinutes owners { name } attributes { key value } } }`,
    ),
  ).toMatchObject({
    asset: {
      slaFreshnessMinutes: 2880,
      owners: [{ name: "finance" }, { name: "billing" }],
      attributes: expect.arrayContaining([{ key: "tier", value: 2 }]),
    },
  });
  await page.getByRole("link", { name: "History" }).click();
  await expect(
    page.getByRole("listitem").filter({ hasText: "After the reorganisation" }),
  ).toContainText("finance, billing");
  await checkScreen(page, "asset-history");
  await api.mutate("deleteAttributeDefinition", { key: "tier" });
});

test("a conflict keeps the typing, and shows what the other saved", async ({ page, api }) => {
  const id = await api.createAsset({ name: "billing.credit_notes" });
  await page.goto(`/assets/${id}`);
  await page.getByRole("button", { name: "Edit description" }).click();
  await page.getByRole("textbox", { name: "Description" }).fill("One row a **credit note**.");
  await api.mutate("updateAsset", { id, description: "Saved first." });

  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("alert")).toContainText("Saved first.");
  await expect(page.getByRole("textbox", { name: "Description" })).toHaveValue(
    "One row a **credit note**.",
  );
  await checkScreen(page, "edit-conflict");
  await page.getByRole("button", { name: "Save mine instead" }).click();
  await expect(page.getByRole("strong")).toHaveText("credit note");
});

test("a person's text stands over a crawl's, with one step back to it", async ({ page, api }) => {
  const table = { kind: "TABLE", namespace: "postgres://test:5432", name: "billing.ledger" };
  const id = await api.createAsset(table, { description: "The steward's words." });
  await api.post("/api/v1/ingest", {
    source: "postgres",
    observations: [
      { type: "asset", ...table, attributes: { description: "The table's comment." } },
    ],
  });
  await page.goto(`/assets/${id}`);
  await expect(page.getByText("The steward's words.")).toBeVisible();
  await expect(page.getByText("postgres says: The table's comment.")).toBeVisible();

  await page.getByRole("button", { name: "Use this instead" }).click();
  await expect(page.getByText("The steward's words.")).toBeHidden();
  await expect(page.getByText("From postgres")).toBeVisible();
});

test("lists are edited on top of a source's, whose later items still show", async ({
  page,
  api,
}) => {
  await api.mutate("defineTerm", { name: "Float" });
  await api.mutate("defineTerm", { name: "Petty cash" });
  const id = await api.crawlTable("billing.tills", { tags: ["daily", "draft"], owner: ["tills"] });
  await page.goto(`/assets/${id}`);

  await page.getByRole("button", { name: "Edit Tags" }).click();
  await save(page);
  expect(await api.asset(id, "attributes { origin }")).toEqual({
    attributes: [{ origin: "SOURCE" }, { origin: "SOURCE" }],
  });

  await page.getByRole("button", { name: "Edit Tags" }).click();
  await page.getByRole("button", { name: "Remove draft" }).click();
  await page.keyboard.type("gold");
  await api.mutate("updateAsset", { id, addTags: ["audited"] });
  await save(page);
  await expect(page.getByText("People added audited, gold and removed draft")).toBeVisible();

  await page.getByRole("button", { name: "Edit Owners" }).click();
  await page.keyboard.type("treasury");
  await save(page);

  await page.getByRole("button", { name: "Edit Terms" }).click();
  await page.keyboard.type("Float");
  await api.mutate("updateAsset", { id, addTerms: ["Petty cash"] });
  await save(page);

  await api.crawlTable("billing.tills", { tags: ["daily", "draft", "pii"], owner: ["stores"] });
  expect(
    await api.asset(id, "tags terms { name } owners { name } unconfirmedOwners { name }"),
  ).toEqual({
    tags: ["daily", "pii", "audited", "gold"],
    terms: [{ name: "Petty cash" }, { name: "Float" }],
    owners: [{ name: "stores" }, { name: "treasury" }],
    unconfirmedOwners: [{ name: "stores" }],
  });
});

test("an asset is renamed, deprecated and merged, and its old link still works", async ({
  page,
  api,
}) => {
  const kept = await api.createAsset({ name: "depot.pallets" });
  const id = await api.createAsset({ name: "depot.crates" }, { tags: ["wooden"] });
  await page.goto(`/assets/${id}`);

  await chooseAction(page, /^Rename/);
  await page.getByLabel("Name", { exact: true }).fill("depot.boxes");
  await page.getByRole("button", { name: "Rename" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("depot.boxes");

  await chooseAction(page, /^Deprecate/);
  await page.getByLabel("Replacement").fill("depot.pallets");
  await page.getByRole("button", { name: /^depot\.pallets/ }).click();
  await checkScreen(page, "edit-deprecate");
  await page.getByRole("button", { name: "Deprecate" }).click();
  await expect(page.getByText("Use depot.pallets instead.")).toBeVisible();
  await chooseAction(page, /^Lift/);
  await page.getByRole("button", { name: "Lift it" }).click();
  await expect(page.getByRole("dialog")).toBeHidden();
  await expect(page.getByText("Use depot.pallets instead.")).toBeHidden();

  await chooseAction(page, /^Merge/);
  await page.getByRole("textbox", { name: "Merge into" }).fill("depot.pallets");
  await page.getByRole("button", { name: /^depot\.pallets/ }).click();
  await page.getByRole("button", { name: "Merge", exact: true }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("depot.pallets");
  await page.goto(`/assets/${id}`);
  await expect(page).toHaveURL(`/assets/${kept}`);
  await expect(page.getByRole("link", { name: "wooden" })).toBeVisible();
});

test("going back closes a dialog, which would otherwise act on the other asset", async ({
  page,
  api,
}) => {
  const from = await api.createAsset({ name: "depot.arrivals" });
  const to = await api.createAsset({ name: "depot.stock" });
  await api.mutate("addLineage", { from, to }, "LineageEdgeInput");
  await page.goto(`/assets/${from}`);
  await page.getByRole("link", { name: "depot.stock" }).click();
  await expect(page).toHaveTitle(/^depot\.stock/);
  await chooseAction(page, /^Rename/);
  await expect(page.getByRole("dialog")).toBeVisible();

  await page.goBack();
  await expect(page).toHaveTitle(/^depot\.arrivals/);
  await expect(page.getByRole("dialog")).toBeHidden();
});

test.describe("a viewer", () => {
  test.use({ role: "viewer" });

  test("is told why, before filling in any form", async ({ page, api }) => {
    await page.goto(`/assets/${await api.createAsset({ name: "billing.rates" })}`);
    const edit = page.getByRole("button", { name: "Edit Owners" });
    await expect(edit).toBeDisabled();
    await edit.focus();
    await expect(page.getByRole("tooltip")).toContainText("Only a steward or one of its owners");
    await page.keyboard.press("Enter");
    await expect(page.getByRole("dialog")).toBeHidden();

    await page.getByRole("button", { name: "Actions" }).click();
    await expect(
      page.getByRole("menuitem", { name: /^Rename.*needs the steward role/ }),
    ).toBeDisabled();
  });
});
