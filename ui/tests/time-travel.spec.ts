import { checkScreen, expect, test } from "./support/fixtures";

test("the past is marked, kept across links, and can be restored", async ({ page, api }) => {
  const source = await api.createAsset({ name: "audit.source" }, { owners: ["then"] });
  const copy = await api.createAsset({ name: "audit.copy" }, { description: "As it was." });
  await api.mutate("addLineage", { from: source, to: copy }, "LineageEdgeInput");
  // The control counts whole seconds, so the later edits wait for the next one to pass.
  const then = Math.ceil(Date.now() / 1000) * 1000;
  await expect.poll(() => Date.now()).toBeGreaterThan(then);
  await api.mutate("updateAsset", { id: copy, description: "As it is." });
  await api.mutate("updateAsset", { id: source, owners: ["now"] });

  await page.goto(`/assets/${copy}`);
  await page.getByRole("button", { name: "Time travel" }).click();
  await page
    .getByLabel(/^Date and time/)
    .fill(new Date(then).toISOString().replace(/(:00)?\.000Z$/, ""));
  await checkScreen(page, "time-control");
  await page.getByRole("button", { name: "Go", exact: true }).click();
  await expect(page.getByText("You are viewing the past")).toBeVisible();
  await expect(page.getByText("As it was.")).toBeVisible();
  await expect(page.getByRole("button", { name: "Edit description" })).toBeDisabled();
  await checkScreen(page, "time-past");

  await page.getByRole("link", { name: "audit.source" }).click();
  const header = page.getByRole("main").locator("header");
  await expect(header.getByRole("link", { name: "then" })).toBeVisible();
  await page.getByRole("button", { name: "Back to now" }).click();
  await expect(header.getByRole("link", { name: "now" })).toBeVisible();

  await page.getByRole("link", { name: "History" }).click();
  await page.getByRole("button", { name: "Actions for this change" }).nth(1).click();
  await page.getByRole("menuitem", { name: /^Restore/ }).click();
  await page.getByRole("button", { name: "Restore" }).click();
  await expect(header.getByRole("link", { name: "then" })).toBeVisible();
});

test("a time before the asset existed says so", async ({ page, api }) => {
  await page.goto(`/assets/${await api.assetId("shop.public.orders")}?asOf=2001-01-01T00:00:00Z`);
  await expect(page.getByText("The catalog had no such asset then")).toBeVisible();
});
