/** A real server and the stand-in provider, on loopback. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";

export const TOP = fileURLToPath(new URL("../../../..", import.meta.url));

async function start(program: string, flags: string[]) {
  const child = spawn(join(TOP, ".venv/bin", program), flags, { cwd: TOP, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const stop = async () => {
    child.kill();
    await exited;
  };
  for await (const line of createInterface(child.stdout)) return { address: line.split(" ").at(-1)!, stop };
  throw new Error(`${program} did not start`);
}

export function startServer(flags: string[] = [], address = "127.0.0.1:0") {
  return start("fitcontext", ["serve", "--log-level", "error", "--port", address.split(":")[1]!, ...flags]);
}

export async function startProvider(flags: string[] = []) {
  const provider = await start("python", ["-m", "tests.support.provider", ...flags]);
  const stats = async () =>
    (await (await fetch(`${provider.address}/stats`)).json()) as {
      answered: number;
      overflows: number;
      rejections: string[];
    };
  return { ...provider, stats };
}

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "fitcontext-"));
  process.once("exit", () => rmSync(folder, { recursive: true }));
  return folder;
}
