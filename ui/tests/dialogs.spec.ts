import type { Page } from "@playwright/test";
import { expect, test } from "./support/fixtures";

/** Has the mutation refused once, and opens its dialog again. */
async function checkReopening(page: Page, action: string, mutation: string) {
  const errors = [{ message: "Not just now.", extensions: { code: "UNAVAILABLE" } }];
  await page.route("**/graphql", (route) =>
    route.request().postData()?.includes(`mutation ${mutation}`)
      ? route.fulfill({ json: { errors } })
      : route.continue(),
  );
  const opener = page.getByRole("button", { name: `${action}…` });
  const dialog = page.getByRole("dialog");
  await opener.click();
  await dialog.getByRole("button", { name: action }).click();
  await expect(dialog).toContainText("Not just now.");
  await dialog.getByRole("button", { name: "Cancel" }).click();
  await opener.click();
  await expect(dialog).not.toContainText("Not just now.");
}

test("a confirmation reopens without its last refusal", async ({ page, api }) => {
  await api.mutate("defineTerm", { name: "Wastage", definition: "Stock that spoils." });
  await page.goto("/governance/glossary?term=Wastage");
  await checkReopening(page, "Delete", "GovDeleteTerm");
});

test("a registration reopens without its last refusal", async ({ page }) => {
  await page.goto("/review?subject=refused-value");
  await page.getByRole("textbox", { name: "Proposed schema" }).press("ControlOrMeta+a");
  await page.keyboard.insertText('{"type": "record", "name": "Refused", "fields": []}');
  await checkReopening(page, "Register", "ReviewRegister");
});
