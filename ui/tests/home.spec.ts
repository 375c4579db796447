import { gzipSync } from "node:zlib";
import { checkScreen, expect, signIn, test } from "./support/fixtures";
import { startServer } from "./support/server";

test("home shows what is mine, what is late and what changed", async ({ page, api }) => {
  await api.createAsset({ name: "billing.public.refunds" }, { owners: ["admin@example.com"] });
  await page.goto("/");

  await expect(page.getByRole("list", { name: "My assets" })).toContainText(
    "billing.public.refunds",
  );
  await expect(page.getByRole("list", { name: "Running late" })).toContainText("marts.deliveries");
  await expect(page.getByRole("list", { name: "Recent changes" })).toContainText("refunds");
  await checkScreen(page, "home");

  await page.getByRole("combobox").pressSequentially("shop.public.orders");
  await expect(page.getByRole("option", { selected: true })).toContainText("shop.public.orders");
  await checkScreen(page, "home-search");
  await page.getByRole("option", { selected: true }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("shop.public.orders");
});

test("the first page loads nothing from outside, and under 250 kB of script", async ({
  page,
  server,
}) => {
  const origins = new Set<string>();
  const scripts: Promise<Buffer>[] = [];
  page.on("request", (request) => origins.add(new URL(request.url()).origin));
  page.on("response", (response) => {
    if (response.request().resourceType() === "script") scripts.push(response.body());
  });
  await page.goto("/");
  await expect(page.getByRole("list", { name: "Recent changes" })).toBeVisible();

  const bytes = (await Promise.all(scripts)).reduce((sum, body) => sum + gzipSync(body).length, 0);
  console.log(`The first page has ${Math.round(bytes / 1000)} kB of compressed script.`);
  expect([...origins]).toEqual([server.url]);
  expect(bytes).toBeGreaterThan(0);
  expect(bytes).toBeLessThan(250_000);
});

test("an empty catalog shows the next step", async ({ page }) => {
  const empty = await startServer("serve");
  try {
    await signIn(page, empty, empty.token("admin"));
    await page.goto(empty.url);
    await expect(page.getByRole("heading", { name: "Your catalog is empty" })).toBeVisible();
    await expect(page.getByText(`CADASTRE_URL=${empty.url} cadastre crawl`)).toBeVisible();
    await checkScreen(page, "home-empty");

    await page.getByRole("link", { name: "crawl it on a schedule" }).click();
    await expect(page.getByText("[sources.shop]")).toBeVisible();
    await checkScreen(page, "sources-empty");
  } finally {
    await page.goto("about:blank");
    await empty.stop();
  }
});

test("the chosen theme outlasts a reload", async ({ page }) => {
  await page.goto("/");
  await page.getByRole("button", { name: "Use the dark theme" }).click();
  await page.reload();
  await expect(page.locator("html")).toHaveAttribute("data-theme", "dark");
});

test("on a phone the menu leads to each page and then closes", async ({ page }) => {
  await page.setViewportSize({ width: 390, height: 844 });
  await page.goto("/no/such/page");
  await expect(page.getByText("There is no such page")).toBeVisible();
  await page.getByRole("button", { name: "Menu" }).click();
  await page.getByRole("link", { name: "Browse" }).click();
  await expect(page.getByRole("list", { name: "Results" })).toBeVisible();
  await expect(page.getByRole("dialog")).toBeHidden();
});
