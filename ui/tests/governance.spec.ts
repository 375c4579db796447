import type { Page } from "@playwright/test";
import { button, chooseCsv, exportCsv, row } from "./support/controls";
import { checkScreen, expect, test } from "./support/fixtures";

const hoursAgo = (hours: number) => new Date(Date.now() - hours * 3_600_000).toISOString();

/** Holds back a query's requests. The function that it returns makes them fail. */
async function holdQuery(page: Page, name: string) {
  let release: () => void;
  const released = new Promise<void>((resolve) => (release = resolve));
  await page.route("**/graphql", async (route) => {
    if (!route.request().postData()?.includes(`query ${name}`)) return route.continue();
    await released;
    await route.fulfill({ json: { errors: [{ message: "The database is away." }] } });
  });
  return () => release();
}

/** Checks that a form whose name is taken cannot be saved, whatever becomes of its look-up. */
async function checkLookup(page: Page, failLookup: () => void, taken: string) {
  const dialog = page.getByRole("dialog");
  await expect(button(page, "Save")).toBeDisabled();
  await page.keyboard.press("Enter");
  failLookup();
  await expect(dialog.getByRole("alert")).toContainText("The database is away.");
  await expect(button(page, "Save")).toBeDisabled();
  await page.unrouteAll();
  await dialog.getByRole("button", { name: "Try again" }).click();
  await expect(dialog).toContainText(taken);
}

test("coverage is counted by namespace, and an owner's assets are handed over", async ({
  page,
  api,
}) => {
  const namespace = "postgres://coverage:5432";
  await api.createAsset({ namespace, name: "kept" }, { owners: ["group:disbanded"] });
  await api.createAsset({ namespace, name: "stray" });
  await page.goto("/governance");
  await expect(row(page, namespace)).toContainText("50%");
  await checkScreen(page, "coverage");

  await page.goto(`/governance?by=owner&namespace=${namespace}`);
  await expect(page.getByRole("group", { name: "Owned" })).toContainText("1 of 2");
  await button(page, "Hand over ownership").click();
  await page.getByLabel("From").fill("group:disbanded");
  await expect(page.getByText("Owns 1 asset")).toBeVisible();
  await page.getByRole("combobox", { name: /^To/ }).fill("heirs");
  await page.keyboard.press("Enter");
  await button(page, "Hand over").click();
  await expect(row(page, "heirs")).toBeVisible();
  await expect(row(page, "disbanded")).toHaveCount(0);
});

test("on-call sees why a table is late, and the rule that it breaks", async ({ page, api }) => {
  const table = { namespace: "postgres://sla:5432", name: "late_totals" };
  const id = await api.createAsset(table, { slaFreshnessMinutes: 60 });
  await api.mutate("recordUpdate", { id, at: hoursAgo(3) });
  await api.post("/api/v1/lineage", {
    eventType: "FAIL",
    eventTime: hoursAgo(1),
    run: { runId: crypto.randomUUID(), facets: { errorMessage: { message: "Disk is full" } } },
    job: { namespace: "sla", name: "total_up" },
    outputs: [table],
  });

  await page.goto("/governance/sla");
  const breach = page.getByRole("listitem").filter({ hasText: table.name });
  await expect(breach).toContainText(/2 h.* late.*Due every 1 h.*UTC.*total_up.*Disk is full/);
  await checkScreen(page, "sla");

  await page.getByRole("link", { name: "Policy", exact: true }).click();
  await expect(breach).toContainText("Past its SLA");
  await checkScreen(page, "policy");
  await page.getByRole("button", { name: "Sensitive without owner" }).click();
  await expect(breach).toHaveCount(0);
});

test("of many causes a few are listed, and the rest counted", async ({ page, api }) => {
  const table = { namespace: "postgres://causes:5432", name: "fed_by_many" };
  const id = await api.createAsset(table, { slaFreshnessMinutes: 60 });
  await api.mutate("recordUpdate", { id, at: hoursAgo(3) });
  for (let index = 0; index < 24; index++) {
    await api.post("/api/v1/lineage", {
      eventType: "FAIL",
      eventTime: hoursAgo(1),
      run: { runId: crypto.randomUUID() },
      job: { namespace: "causes", name: `feeder_${index}` },
      outputs: [table],
    });
  }

  await page.goto(`/governance/sla?namespace=${table.namespace}`);
  await expect(page.getByText("And 21 more causes")).toBeVisible();
  await expect(page.getByRole("link", { name: /feeder_/ })).toHaveCount(3);
  await checkScreen(page, "sla-causes");

  await page.getByRole("link", { name: table.name }).click();
  await expect(page.getByText("The furthest causes upstream:")).toContainText("And 21 more causes");
  await expect(page.getByText(/^Failed .* ago$/)).toHaveCount(3);
  await checkScreen(page, "asset-causes");
  await api.mutate("recordUpdate", { id });
});

test("a steward exports, mends a bad row, previews and imports", async ({
  page,
  api,
  expectedErrors,
}) => {
  // The browser logs the refusal of the bad file.
  expectedErrors.push(/status of 400/);
  const namespace = "postgres://sheets:5432";
  await api.createAsset({ namespace, name: "ledger" }, { owners: ["leavers"], retentionDays: 365 });
  await page.goto(`/governance/import?namespace=${namespace}`);
  const csv = await exportCsv(page);
  await chooseCsv(page, csv);
  await expect(page.getByText("Nothing would change")).toBeVisible();

  await chooseCsv(page, csv.replace("365", "a year"));
  await expect(page.getByRole("alert")).toContainText("1 error");
  await expect(row(page, "retention_days").getByRole("cell").first()).toHaveText("2");

  await chooseCsv(page, csv.replace("365", "730").replace("leavers", "stayers"));
  await expect(row(page, "Owners")).toContainText(/leavers.*stayers/);
  await checkScreen(page, "import");
  await page.getByLabel("Reason").fill("The team was merged");
  await button(page, "Import 2 changes").click();
  await page.getByRole("link", { name: "audit log", exact: true }).click();

  await page.getByLabel("Change to").selectOption("owner");
  await expect(row(page, "The team was merged")).toHaveText([/admin@example.com.*ledger.*stayers/]);
  await checkScreen(page, "audit");
  const log = await exportCsv(page);
  expect(log).toContain("The team was merged");
  expect(log).not.toContain("retention_days");
});

test("a steward accepts a level, a match and a rename", async ({ page, api }) => {
  const namespace = "postgres://names:5432";
  const crawl = (observations: object[]) =>
    api.post("/api/v1/ingest", { source: "postgres", observations });
  const table = (name: string, ...paths: string[]) => ({
    type: "asset",
    kind: "TABLE",
    namespace,
    name,
    schema: { fields: paths.map((path) => ({ path })) },
  });
  await crawl([
    table("app.public.members", "email"),
    table("app.public.tills_v2", "till", "depot", "float"),
  ]);
  await crawl([
    table("app.public.tills", "till", "depot", "float"),
    { type: "removal", namespace, name: "app.public.tills_v2" },
  ]);
  await api.post("/api/v1/lineage", {
    eventType: "COMPLETE",
    eventTime: hoursAgo(0),
    run: { runId: crypto.randomUUID() },
    job: { namespace: "names", name: "read_members" },
    inputs: [{ namespace: "postgres://names-replica:5432", name: "app.public.members" }],
  });

  await page.goto("/governance/suggestions");
  await expect(row(page, "app.public.members")).toBeVisible();
  await checkScreen(page, "suggestions");
  await row(page, "app.public.members").getByRole("button", { name: "Declare" }).click();
  await expect(row(page, "app.public.members")).toHaveCount(0);

  await button(page, "Unconfirmed").click();
  await row(page, "names-replica").getByRole("button", { name: "Merge…" }).click();
  await button(page, "Merge").click();
  await expect(page.getByText("Merged", { exact: true })).toBeVisible();
  expect(await api.assetId("app.public.members", "postgres://names-replica:5432")).toBe(
    await api.assetId("app.public.members", namespace),
  );

  await button(page, "Likely renames").click();
  await expect(row(page, "tills_v2")).toBeVisible();
  await checkScreen(page, "renames");
  await row(page, "tills_v2").getByRole("button", { name: "Accept…" }).click();
  await button(page, "Accept").click();
  await expect(page.getByText("Renamed", { exact: true })).toBeVisible();
  expect(await api.assetId("app.public.tills_v2")).toBe(await api.assetId("app.public.tills"));
});

test("a steward keeps the glossary and the custom keys", async ({ page }) => {
  await page.goto("/governance/glossary");
  await button(page, "New term").click();
  await page.getByLabel("Name").fill("Shrinkage");
  await page.getByLabel("Definition").fill("Stock that is **lost**. <script>alert(1)</script>");
  await button(page, "Save").click();
  await expect(page).toHaveURL(/term=Shrinkage/);
  await expect(page.getByRole("article")).toContainText("Stock that is lost. <script>");
  await checkScreen(page, "glossary");
  await button(page, "Delete…").click();
  await button(page, "Delete").click();
  await expect(page).not.toHaveURL(/term=/);
  await expect(button(page, "Shrinkage")).toHaveCount(0);

  await page.getByRole("link", { name: "Custom keys" }).click();
  await button(page, "Define a key").click();
  await page.getByRole("textbox", { name: "Key" }).fill("support_tier");
  await page.getByLabel("Type").selectOption("INTEGER");
  await page.getByPlaceholder("Add a value").pressSequentially("1,2,");
  await button(page, "Save").click();
  await expect(row(page, "support_tier")).toContainText("Whole number12");
  await checkScreen(page, "keys");
});

test("terms and keys show who changed what, also once deleted", async ({ page, api }) => {
  const entries = page.getByRole("list", { name: "History" }).getByRole("listitem");
  await api.mutate("defineTerm", { name: "Markdown price", definition: "Reduced." });
  await api.mutate("defineTerm", { name: "Markdown price", definition: "Cut to clear." });
  await page.goto("/governance/glossary?term=Markdown price");
  await expect(entries).toHaveText([
    /admin@example.com edited.*Definition Reduced. became Cut to clear.$/,
    /admin@example.com defined.*Definition Reduced.$/,
  ]);
  await checkScreen(page, "term-history");

  await api.mutate("defineAttribute", { key: "bin", type: "STRING" });
  await api.mutate("defineAttribute", { key: "bin", type: "INTEGER" });
  await page.goto("/governance/keys");
  await row(page, "bin").getByRole("button", { name: "History" }).click();
  await expect(entries).toHaveText([/edited bin.*Type Text became Whole number/, /defined bin/]);
  await checkScreen(page, "key-history");

  await api.mutate("deleteAttributeDefinition", { key: "bin" });
  await page.goto("/governance/audit");
  await page.getByLabel("Change to").selectOption("The definitions of keys");
  await expect(entries.first()).toContainText("admin@example.com deleted bin");
  await checkScreen(page, "audit-keys");
});

test("a new key does not take the place of one that is defined", async ({ page, api }) => {
  await api.mutate("defineAttribute", { key: "shelf", type: "INTEGER", allowedValues: [1, 2] });
  await page.goto("/governance/keys");
  await button(page, "Define a key").click();
  await page.getByRole("textbox", { name: "Key" }).fill("shelf");
  await expect(page.getByText("This key is defined already.")).toBeVisible();
  await expect(button(page, "Save")).toBeDisabled();
  await button(page, "Cancel").click();

  await row(page, "shelf").getByRole("button", { name: "Edit" }).click();
  await page.getByLabel("Description").fill("From the floor up");
  await button(page, "Save").click();
  await expect(row(page, "shelf")).toContainText("Whole number12From the floor up");
  await api.mutate("deleteAttributeDefinition", { key: "shelf" });
});

test("a new term waits for the look-up of its name", async ({ page }) => {
  await page.goto("/governance/glossary");
  // Defining it here leaves the page with an answer from when the name was free.
  await button(page, "New term").click();
  await page.getByLabel("Name").fill("Yield");
  await page.getByLabel("Definition").fill("What is left to sell.");
  await button(page, "Save").click();
  await expect(page.getByRole("article")).toContainText("What is left to sell.");

  const failLookup = await holdQuery(page, "GovTerm");
  await button(page, "New term").click();
  await page.getByLabel("Name").fill("Yield");
  await checkLookup(page, failLookup, "A term of this name exists already.");
});

test("a new key waits for the look-up of its name", async ({ page, api }) => {
  await api.mutate("defineAttribute", { key: "aisle", type: "INTEGER" });
  const failLookup = await holdQuery(page, "GovKeys");
  await page.goto("/governance/keys");
  await button(page, "Define a key").click();
  await page.getByRole("textbox", { name: "Key" }).fill("aisle");
  await checkLookup(page, failLookup, "This key is defined already.");
  await api.mutate("deleteAttributeDefinition", { key: "aisle" });
});

test("an admin releases a lock, and makes and revokes a token", async ({ page, api, server }) => {
  const assetId = await api.createAsset({ name: "being_migrated" });
  await api.mutate("acquireLock", { assetId, leaseSeconds: 600 });
  await api.mutate("acquireLock", { assetId, leaseSeconds: 600, mode: "SHARED" });
  await page.goto("/governance/locks");
  const queue = row(page, "being_migrated");
  await expect(queue).toHaveText([/Held.*Exclusive/, /Waiting.*Shared/]);
  await checkScreen(page, "locks");
  await queue.first().getByRole("button", { name: "Release…" }).click();
  await button(page, "Release").click();
  await expect(queue).toHaveText([/Held.*Shared/]);

  await page.getByRole("link", { name: "API tokens" }).click();
  await button(page, "New token").click();
  await page.getByLabel("Stands for").fill("nightly-report");
  await button(page, "Create").click();
  const headers = { Authorization: `Bearer ${await page.locator("pre").innerText()}` };
  const status = async () => (await fetch(`${server.url}/api/v1/export`, { headers })).status;
  expect(await status()).toBe(200);
  await button(page, "Done").click();
  await checkScreen(page, "tokens");
  await row(page, "nightly-report").getByRole("button", { name: "Revoke…" }).click();
  await button(page, "Revoke").click();
  await expect(row(page, "nightly-report")).toContainText("Revoked by admin@example.com");
  await expect.poll(status).toBe(401);
});

test.describe("a viewer", () => {
  test.use({ role: "viewer" });

  test("is told why the glossary cannot be changed", async ({ page }) => {
    await page.goto("/governance/glossary");
    await expect(button(page, "New term")).toBeDisabled();
    await button(page, "New term").focus();
    await expect(page.getByRole("tooltip")).toHaveText("This needs the steward role.");
  });
});
