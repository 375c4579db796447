import { checkScreen, expect, test } from "./support/fixtures";
import { ACCOUNT, CLIENT_ID, startProvider } from "./support/provider";
import { startServer } from "./support/server";

test.use({ role: null });

test("a pasted token signs in and leads back; a revoked one signs out", async ({
  page,
  server,
  api,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 401/);
  await page.goto("/search?q=orders");
  await page.getByLabel("Token").fill("not-a-token");
  await page.keyboard.press("Enter");
  await expect(page.getByRole("alert")).toBeVisible();

  const token = server.token("producer");
  await page.getByLabel("Token").fill(token);
  await page.keyboard.press("Enter");
  await expect(page).toHaveURL("/search?q=orders");
  await expect(page.getByText("producer@example.com")).toBeVisible();

  await api.mutate("revokeToken", { id: token });
  await expect(async () => {
    await page.reload();
    await expect(page.getByRole("heading", { name: "Sign in" })).toBeVisible({ timeout: 3000 });
  }).toPass();
});

test("single sign-on goes to the provider and back, with PKCE", async ({ page }) => {
  const provider = await startProvider();
  const server = await startServer("serve", [
    `--oidc-issuer=${provider.issuer}`,
    `--oidc-client-id=${CLIENT_ID}`,
    "--oidc-role=stewards=steward",
  ]);
  try {
    await page.goto(`${server.url}/search?q=orders`);
    const button = page.getByRole("button", { name: "Continue with single sign-on" });
    await expect(button).toBeVisible();
    await checkScreen(page, "sign-in");

    const authorization = page.waitForRequest(/\/auth\?/);
    await button.click();
    expect((await authorization).url()).toContain("code_challenge_method=S256");
    await expect(page.getByRole("complementary", { name: "Sidebar" })).toContainText(
      `${ACCOUNT}Steward`,
    );
    await expect(page).toHaveURL(`${server.url}/search?q=orders`);

    await page.getByRole("button", { name: "Sign out" }).click();
    await expect(button).toBeVisible();

    await page.goto(`${server.url}/sign-in/callback?code=made-up&state=unknown`);
    await expect(page.getByRole("alert")).toContainText("Signing in failed");
  } finally {
    await page.goto("about:blank");
    await server.stop();
    provider.stop();
  }
});
