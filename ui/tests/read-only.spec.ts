import { button } from "./support/controls";
import { checkScreen, expect, test } from "./support/fixtures";
import { startServer } from "./support/server";

const READ_ONLY = "This server is read-only, and has no way to sign in.";

test.use({ role: null });

test("a server without any sign-in says that it is read-only, and suggests no write", async ({
  page,
}) => {
  const server = await startServer("serve", ["--allow-anonymous"], { authentication: false });
  const main = page.getByRole("main");
  try {
    await page.goto(`${server.url}/sign-in`);
    await expect(page.getByRole("complementary", { name: "Sidebar" })).toContainText(READ_ONLY);
    await expect(page.getByRole("link", { name: "Sign in" })).toHaveCount(0);
    await expect(main).toContainText("The catalog is empty");
    await expect(main).not.toContainText("cadastre crawl");
    await checkScreen(page, "read-only");

    await page.goto(`${server.url}/governance/tokens`);
    await expect(main).toContainText(READ_ONLY);
    await expect(main).not.toContainText("cadastre token");
    await button(page, "Hand over ownership").focus();
    await expect(page.getByRole("tooltip")).toHaveText(READ_ONLY);

    await page.getByRole("link", { name: "Import and export" }).click();
    await expect(button(page, "Export CSV")).toBeEnabled();
    await expect(page.getByLabel("CSV file to import")).toHaveCount(0);

    await page.goto(`${server.url}/webhooks`);
    await expect(main).toContainText(READ_ONLY);
  } finally {
    await page.goto("about:blank");
    await server.stop();
  }
});
