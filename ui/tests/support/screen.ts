import { AxeBuilder } from "@axe-core/playwright";
import { expect, type Page } from "@playwright/test";

const PHONE = { width: 390, height: 844 };

/** With SCREENSHOTS set to a folder, a picture of each screen is saved there. */
async function photograph(page: Page, name: string) {
  const folder = process.env.SCREENSHOTS;
  if (folder) await page.screenshot({ path: `${folder}/${name}.png` });
}

async function setTheme(page: Page, theme: "light" | "dark") {
  await page.emulateMedia({ colorScheme: theme });
  await expect(page.locator("html")).toHaveAttribute("data-theme", theme);
}

async function expectAccessible(page: Page, runOnly?: string[]) {
  // Describing each element that passes would take axe longer than the checks do.
  const axe = new AxeBuilder({ page }).options({ resultTypes: ["violations"], runOnly });
  const { violations } = await axe.setLegacyMode().analyze();
  const serious = violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .flatMap(({ id, nodes }) => nodes.map((node) => `${id}: ${node.html}\n${node.failureSummary}`));
  expect(serious).toEqual([]);
}

/** Checks what is on screen: accessible in both themes, and no wider than a phone. */
export async function checkScreen(page: Page, name: string) {
  await expect(page.getByRole("status", { name: "Loading" })).toHaveCount(0);

  await setTheme(page, "dark");
  await photograph(page, `${name}-dark`);
  // The themes differ in colour alone, so the other rules need to run only once.
  await expectAccessible(page, ["color-contrast", "link-in-text-block"]);
  await setTheme(page, "light");
  await photograph(page, `${name}-light`);
  await expectAccessible(page);

  const desktop = page.viewportSize();
  await page.setViewportSize(PHONE);
  const overflow = () =>
    page.locator("main").evaluate((main) => main.scrollWidth - main.clientWidth);
  await expect.poll(overflow, { message: `${name} fits a phone` }).toBe(0);
  await photograph(page, `${name}-phone`);
  if (desktop) await page.setViewportSize(desktop);
}
