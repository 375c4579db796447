import type { Page } from "@playwright/test";
import { checkScreen, expect, test } from "./support/fixtures";

const subject = "refunds-value";
const record = (fields: Record<string, string>) =>
  JSON.stringify(
    {
      type: "record",
      name: "Refund",
      fields: Object.entries(fields).map(([name, type]) => ({ name, type })),
    },
    null,
    2,
  );
const editor = (page: Page) => page.getByRole("textbox", { name: "Proposed schema" });

async function paste(page: Page, schema: string) {
  await editor(page).press("ControlOrMeta+a");
  await page.keyboard.insertText(schema);
}

test.beforeAll(async ({ api }) => {
  const schema = record({ id: "long", pence: "long", cause: "string" });
  await api.mutate("registerSchema", { subject, schema }, "SchemaChangeInput");
  const topic = { namespace: "kafka://review:9092", name: "refunds" };
  const reader = (name: string, field: string) => ({
    type: "asset",
    kind: "TABLE",
    namespace: "postgres://review:5432",
    name,
    attributes: { owner: ["group:finance"] },
    inputs: [{ ...topic, columns: [{ from: field, to: field }], complete: true }],
  });
  await api.post("/api/v1/ingest", {
    source: "postgres",
    observations: [
      { type: "asset", kind: "TOPIC", ...topic },
      reader("refund_causes", "cause"),
      reader("refund_ids", "id"),
    ],
  });
});

test("an engineer reviews a breaking change, mends it and registers it", async ({ page }) => {
  await page.goto(`/schemas/find?subject=${subject}`);
  await page.getByRole("main").getByRole("link", { name: "Review a change" }).click();
  await expect(editor(page)).toContainText("pence");

  await paste(page, "{");
  await expect(page.getByText("This cannot be checked")).toBeVisible();

  await paste(page, record({ id: "long", pence: "int" }));
  await expect(page.getByText("Incompatible: 1 problem")).toBeVisible();
  const problem = page.getByRole("list", { name: "Problems" });
  await expect(problem).toContainText("Keep the type long");
  await problem.getByText("A message that shows it").click();
  await expect(problem.getByText("The reader fails")).toBeVisible();
  const affected = page.getByRole("list", { name: "Affected assets" });
  await expect(affected.getByRole("listitem").filter({ hasText: "refund_causes" })).toContainText(
    "finance",
  );
  await expect(affected).not.toContainText("refund_ids");
  await expect(page.getByRole("button", { name: "Register…" })).toBeDisabled();
  await checkScreen(page, "review");

  await page.reload();
  await expect(page.getByText("Incompatible: 1 problem")).toBeVisible();

  await paste(page, record({ id: "long", pence: "long" }));
  await expect(page.getByText("Compatible", { exact: true })).toBeVisible();
  await expect(affected).toContainText("refund_causes");
  await page.getByRole("button", { name: "Register…" }).click();
  await page.getByLabel("Reason").fill("Causes moved to their own topic");
  await page.getByRole("button", { name: "Register", exact: true }).click();
  await expect(page.getByRole("button", { name: /^Version 2/ })).toContainText(
    /Causes moved to their own topic.*admin@example.com/,
  );
});

test("a new subject that is one more variant of others gets advice", async ({ page }) => {
  const names = "rideId driverId riderId cityId vehicleId pickup dropoff currency quotedFareCents";
  await page.goto("/review?subject=ride-rated-shared-value");
  await paste(page, record(Object.fromEntries(names.split(" ").map((name) => [name, "string"]))));
  const advice = page.getByRole("status").filter({ hasText: "Similar subjects exist" });
  await expect(advice).toContainText("shares most of its fields with 12 subjects");
  await expect(advice.getByRole("code")).toHaveText("cadastre consolidate suggest");
  await expect(page.getByText("can hurt data")).toBeHidden();
  await expect(page.getByRole("button", { name: "Register…" })).toBeEnabled();
  await checkScreen(page, "review-family");
  await advice.getByRole("link", { name: "See the families" }).click();
  await expect(page.getByRole("link", { name: "ride-*-value" })).toBeVisible();
});

test("a schema with Windows line ends is no draft until it is edited", async ({ page, api }) => {
  const schema = record({ till: "long" }).replaceAll("\n", "\r\n");
  await api.mutate("registerSchema", { subject: "tills-value", schema }, "SchemaChangeInput");
  await page.goto("/review?subject=tills-value");
  await expect(editor(page)).toContainText("till");
  await expect(page.getByText("Edit or paste a schema")).toBeVisible();

  await page.getByLabel("Subject").fill(subject);
  await expect(editor(page)).toContainText("pence");
});

test.describe("a viewer", () => {
  test.use({ role: "viewer" });

  test("may review a first version, and is told why not to register it", async ({ page }) => {
    await page.goto("/review");
    await page.getByLabel("Subject").fill("unheard-of-value");
    await paste(page, record({ id: "long" }));
    await expect(page.getByText("this subject's first version")).toBeVisible();
    await page.getByRole("button", { name: "Register…" }).focus();
    await expect(page.getByRole("tooltip")).toHaveText("This needs the producer role.");
  });
});
