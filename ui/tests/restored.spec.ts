import { execFileSync } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Api } from "./support/api";
import { row } from "./support/controls";
import { checkScreen, expect, signIn, test } from "./support/fixtures";
import { binary, startServer } from "./support/server";

test.use({ role: null });

test("the long fencing tokens of a restored store show whole", async ({ page }) => {
  const folder = await mkdtemp(join(tmpdir(), "cadastre-restored-"));
  const run = (...words: string[]) => execFileSync(binary, words, { cwd: folder, stdio: "pipe" });
  const original = await startServer("serve", ["--data-dir", join(folder, "original")]);
  await original.stop();
  run("backup", "store.backup", "--data-dir", "original");
  run("restore", "store.backup", "--data-dir", "restored");

  const server = await startServer("serve", ["--data-dir", join(folder, "restored")]);
  try {
    const api = new Api(server);
    const assetId = await api.createAsset({ name: "being_migrated" });
    await api.mutate("acquireLock", { assetId, leaseSeconds: 600 });
    // The digits are taken from the reply's text, before any parser can round them.
    const reply = await page.request.post(`${server.url}/graphql`, {
      headers: { Authorization: `Bearer ${server.token("viewer")}` },
      data: { query: "{ locks { fencingToken } }" },
    });
    const digits = /"fencingToken":(\d+)/.exec(await reply.text())?.[1] ?? "";
    expect(digits).toHaveLength(16);

    await signIn(page, server, server.token("viewer"));
    await page.goto(`${server.url}/governance/locks`);
    const token = row(page, "being_migrated").getByRole("cell", { name: digits, exact: true });
    await expect(token).toBeInViewport({ ratio: 1 });
    await checkScreen(page, "locks-restored");
  } finally {
    await page.goto("about:blank");
    await server.stop();
    await rm(folder, { recursive: true });
  }
});
