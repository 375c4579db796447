import { execFileSync, spawn } from "node:child_process";
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

const binary =
  process.env.CADASTRE_BIN ??
  fileURLToPath(new URL("../../../target/debug/cadastre", import.meta.url));

export type Role = "viewer" | "producer" | "steward" | "admin";

export interface Server {
  url: string;
  registryUrl: string;
  token: (role: Role, ...groups: string[]) => string;
  stop: () => Promise<void>;
}

/** Runs the real binary on free ports, with authentication. `serve` starts with an empty catalog. */
export async function startServer(
  command: "demo" | "serve",
  flags: string[] = [],
): Promise<Server> {
  const secret = randomBytes(32).toString("hex");
  const folder = await mkdtemp(join(tmpdir(), "cadastre-ui-"));
  const env = { ...process.env, CADASTRE_JWT_SECRET: secret, CADASTRE_LOG_LEVEL: "error" };
  const child = spawn(binary, [command, "--port", "0", "--registry-port", "0", ...flags], {
    cwd: folder,
    env,
    stdio: ["ignore", "pipe", "inherit"],
  });
  const exited = once(child, "exit");

  for await (const line of createInterface(child.stdout)) {
    const [url, registryUrl = ""] = new Set(line.match(/http:\/\/[\d.]+:\d+/g));
    if (!url) continue;
    return {
      url,
      registryUrl,
      token(role, ...groups) {
        const who = [
          "--subject",
          `${role}@example.com`,
          "--role",
          role,
          ...groups.flatMap((group) => ["--group", group]),
        ];
        return execFileSync(binary, ["token", ...who], { env, encoding: "utf8" }).trim();
      },
      async stop() {
        child.kill();
        await exited;
        await rm(folder, { recursive: true });
      },
    };
  }
  throw new Error(`${binary} ${command} ended before it was ready.`);
}
