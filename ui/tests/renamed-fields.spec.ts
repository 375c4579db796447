import type { Api } from "./support/api";
import { button } from "./support/controls";
import { checkScreen, expect, test } from "./support/fixtures";

const namespace = "postgres://renames:5432";

/** Reports a table of one column, with the source's id of that column if one is given. */
async function crawl(api: Api, name: string, path: string, fieldId?: string) {
  const table = { type: "asset", kind: "TABLE", namespace, name, schema: { fields: [{ path }] } };
  const fieldIds = fieldId && { [path]: fieldId };
  await api.post("/api/v1/ingest", { source: "postgres", observations: [{ ...table, fieldIds }] });
  return api.assetId(name, namespace);
}

test("a renamed field shows its former name, and keeps its level", async ({ page, api }) => {
  const id = await crawl(api, "clinic.patients", "nhs_no", "1");
  await api.mutate("updateAsset", { id, field: "nhs_no", sensitivity: "RESTRICTED" });
  await crawl(api, "clinic.patients", "nhs_number", "1");

  await page.goto(`/assets/${id}/fields?field=nhs_number`);
  const panel = page.getByRole("region", { name: "Field nhs_number" });
  await expect(panel).toContainText("Former namenhs_no");
  await expect(panel).toContainText("Restricted");
  await checkScreen(page, "field-renamed");
});

test("a steward settles a restricted field that has gone", async ({ page, api }) => {
  const id = await crawl(api, "clinic.visits", "diagnosis");
  await api.mutate("updateAsset", { id, field: "diagnosis", sensitivity: "RESTRICTED" });
  await crawl(api, "clinic.visits", "finding");

  await page.goto(`/assets/${id}/fields?field=finding`);
  const panel = page.getByRole("region", { name: "Field finding" });
  await expect(panel).toContainText("Possible former namediagnosis");
  await expect(panel).toContainText("RestrictedNot declared here");

  await page.goto(`/governance/policy?namespace=${namespace}&rule=SENSITIVE_FIELD_GONE`);
  await expect(page.getByRole("list", { name: "Violations" })).toContainText(
    /clinic.visits.*field diagnosis has gone.*It may have become finding/,
  );
  await checkScreen(page, "policy-field-gone");
  await button(page, "Clear its level…").click();
  await button(page, "Clear its level").click();
  await expect(page.getByText("No violations")).toBeVisible();
  expect(await api.asset(id, "effectiveSensitivity { level }")).toEqual({
    effectiveSensitivity: null,
  });
});
