import { test as base, expect, type Page } from "@playwright/test";
import { Api } from "./api";
import { startServer, type Role, type Server } from "./server";

export { checkScreen } from "./screen";
export { expect };

interface TestFixtures {
  /** Whom the page is signed in as, or null for nobody. */
  role: Role | null;
  /** Console errors that the test brings about on purpose. Any other fails it. */
  expectedErrors: RegExp[];
}

interface WorkerFixtures {
  /** The demo, shared by all tests. Each makes the assets that it changes. */
  server: Server;
  api: Api;
}

/** Signs the page in to a server, before its first visit there. */
export async function signIn(page: Page, server: Server, token: string) {
  await page.addInitScript(
    ({ origin, token }) => {
      if (location.origin === origin) localStorage.setItem("cadastre.token", token);
    },
    { origin: server.url, token },
  );
}

export const test = base.extend<TestFixtures, WorkerFixtures>({
  server: [
    // eslint-disable-next-line no-empty-pattern -- Playwright reads the pattern for dependencies.
    async ({}, use) => {
      const server = await startServer("demo");
      await use(server);
      await server.stop();
    },
    { scope: "worker", timeout: 120_000 },
  ],
  api: [({ server }, use) => use(new Api(server)), { scope: "worker" }],
  baseURL: ({ server }, use) => use(server.url),
  role: ["admin", { option: true }],
  // eslint-disable-next-line no-empty-pattern -- As above.
  expectedErrors: ({}, use) => use([]),
  page: async ({ page, server, role, expectedErrors }, use) => {
    const errors: string[] = [];
    page.on("pageerror", (error) => errors.push(error.message));
    page.on("console", (message) => {
      if (message.type() === "error") errors.push(message.text());
    });
    if (role) await signIn(page, server, server.token(role));
    await use(page);
    expect(
      errors.filter((error) => !expectedErrors.some((pattern) => pattern.test(error))),
    ).toEqual([]);
  },
});
