import { checkScreen, expect, test } from "./support/fixtures";

test("the page tells what a table holds, whom to ask and where it goes", async ({ page, api }) => {
  await page.goto(`/assets/${await api.assetId("shop.public.orders")}`);
  await expect(page.getByRole("main").locator("header")).toContainText("checkout");
  await expect(page.getByRole("list", { name: "Outputs" })).toContainText("open_orders");
  await checkScreen(page, "asset");

  const clipboard = () => page.evaluate(() => navigator.clipboard.readText());
  await page.getByRole("button", { name: "Copy the full name" }).click();
  await expect.poll(clipboard).toBe("shop.public.orders");

  await page.getByRole("button", { name: "Actions" }).click();
  await page.getByRole("menuitem", { name: "This page in GraphQL" }).click();
  await page.getByRole("button", { name: "Copy the query" }).click();
  await expect.poll(clipboard).toContain("query AssetPage");
  const query = await clipboard();
  await page.getByRole("button", { name: "Copy the variables" }).click();
  await expect.poll(clipboard).not.toBe(query);
  expect(await api.graphql(query, JSON.parse(await clipboard()) as object)).toMatchObject({
    asset: { name: "shop.public.orders" },
  });
});

test("on-call follows a late table to the run that failed", async ({ page, api }) => {
  await page.goto(`/assets/${await api.assetId("analytics.marts.deliveries")}`);
  await expect(page.getByText(/late, against an SLA of/)).toBeVisible();
  await expect(page.getByText("The furthest cause upstream")).toBeVisible();
  await expect(page.getByRole("list", { name: "Schema changes upstream" })).toContainText("orders");
  await checkScreen(page, "asset-late");

  await page
    .getByRole("link", { name: /build_deliveries/ })
    .first()
    .click();
  await expect(page).toHaveURL(/\/runs$/);
  await expect(page.getByRole("group").first()).toContainText("Failed");
  await checkScreen(page, "asset-runs");
});

test("a restricted field marks what is made from it, with the way back", async ({ page, api }) => {
  await page.goto(`/assets/${await api.assetId("analytics.marketing.newsletter_audience")}/fields`);
  await expect(page.getByRole("row", { name: /^recipient/ })).toContainText(
    "Restricted, inherited",
  );
  await page.getByRole("button", { name: "recipient", exact: true }).click();
  await expect(page.getByRole("list", { name: "Path from the declaration" })).toContainText(
    "shop.public.customers · email",
  );
  await checkScreen(page, "asset-field");
});

test("nested fields fold, filter and take edits", async ({ page, api }) => {
  const fields = ["id", "address", "address.city", "address.postcode"].map((path) => ({
    path,
    type: path === "address" ? "struct" : "text",
  }));
  await page.goto(`/assets/${await api.createAsset({ name: "crm.contacts", fields })}/fields`);
  const city = page.getByRole("button", { name: "address.city" });
  await expect(city).toHaveText("city");
  await checkScreen(page, "asset-fields");
  await page.getByRole("button", { name: "Fields of address" }).click();
  await expect(city).toBeHidden();
  await page.getByRole("searchbox").fill("city");
  await expect(page.getByText("2 of 4 fields")).toBeVisible();

  await city.click();
  await page.getByRole("button", { name: "Edit Sensitivity" }).click();
  await page.getByRole("combobox", { name: "Sensitivity" }).selectOption("Confidential");
  await page.getByRole("button", { name: "Save" }).click();
  await expect(page.getByRole("row", { name: /address\.city/ })).toContainText("Confidential");
});

test("of 1,000 columns only those in sight are drawn, and a link reaches the last", async ({
  page,
  api,
}) => {
  const fields = Array.from({ length: 1000 }, (_, index) => ({
    path: `column_${index}`,
    type: "text",
  }));
  const id = await api.createAsset({ name: "wide.thousand", fields });
  await page.goto(`/assets/${id}`);
  const elapsed = await page
    .getByRole("link", { name: /^Fields/ })
    .evaluate(async (tab: HTMLElement) => {
      const start = performance.now();
      tab.click();
      while (!document.querySelector("[role=cell]")) await new Promise(requestAnimationFrame);
      return performance.now() - start;
    });
  console.log(`1,000 columns were drawn ${Math.round(elapsed)} ms after the click.`);

  await page.goto(`/assets/${id}/fields?field=column_999`);
  await expect(page.getByRole("button", { name: "column_999" })).toBeInViewport();
  expect(await page.getByRole("row").count()).toBeLessThan(60);
});

test("HTML, script links and right-to-left text stay text", async ({ page, api }) => {
  const name = "<img src=x onerror=alert(1)>טבלה";
  const description =
    "<script>alert(1)</script>\n\n[run me](javascript:alert(1)) ![pixel](https://tracker.example/p.png)\n\nשלום עולם";
  const id = await api.createAsset({ name }, { description, tags: ["<b>bold</b>"] });
  const response = await page.goto(`/assets/${id}`);
  expect(response?.headers()["content-security-policy"]).toContain("script-src 'self'");

  const main = page.getByRole("main");
  await expect(main.getByRole("heading", { level: 1 })).toContainText(
    "<img src=x onerror=alert(1)>",
  );
  await expect(main.getByRole("link", { name: "pixel" })).toBeVisible();
  await expect(main.getByText("<script>alert(1)</script>")).toBeVisible();
  await expect(main.getByText("run me")).toBeVisible();
  await expect(main.locator("img, script, b, a[href^=javascript]")).toHaveCount(0);
});

test("missing, partial and failed each look different", async ({ page, api, expectedErrors }) => {
  await page.goto("/assets/00000000-0000-7000-8000-000000000000");
  await expect(page.getByText("There is no such asset")).toBeVisible();

  // The answer that the server gives while its registry is away.
  await page.route("/graphql", async (route) => {
    if (!route.request().postData()?.includes("query AssetHistory")) return route.continue();
    const { data } = (await (await route.fetch()).json()) as { data: { asset: object } };
    const errors = [{ message: "the registry is away", extensions: { code: "UNAVAILABLE" } }];
    await route.fulfill({ json: { data: { asset: { ...data.asset, schema: null } }, errors } });
  });
  await page.goto(`/assets/${await api.assetId("shop.public.orders")}/history`);
  await expect(page.getByText("the registry is away")).toBeVisible();
  await expect(page.getByRole("list", { name: "History" })).toContainText("postgres reported");
  await checkScreen(page, "asset-partial");

  expectedErrors.push(/ERR_FAILED/);
  await page.route("/graphql", (route) => route.abort());
  await page.getByRole("link", { name: /^Fields/ }).click();
  await expect(page.getByRole("alert")).toContainText("The server cannot be reached.");
  await checkScreen(page, "asset-failed");
  await page.unrouteAll();
  await page.getByRole("alert").getByRole("button", { name: "Try again" }).click();
  await expect(page.getByRole("row", { name: /total_pence/ })).toBeVisible();
});
