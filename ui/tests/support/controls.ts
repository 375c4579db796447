import type { Page } from "@playwright/test";
import { text } from "node:stream/consumers";

export const button = (page: Page, name: string) => page.getByRole("button", { name, exact: true });

export const row = (page: Page, name: string) => page.getByRole("row").filter({ hasText: name });

/** Picks from the menu of an asset's page. */
export async function chooseAction(page: Page, name: RegExp) {
  await button(page, "Actions").click();
  await page.getByRole("menuitem", { name }).click();
}

export async function exportCsv(page: Page) {
  const download = page.waitForEvent("download");
  await button(page, "Export CSV").click();
  return text(await (await download).createReadStream());
}

export async function chooseCsv(page: Page, csv: string | Buffer) {
  await page
    .getByLabel("CSV file to import")
    .setInputFiles({ name: "catalog.csv", mimeType: "text/csv", buffer: Buffer.from(csv) });
}
