/** The packed client, in a new project outside the checkout. */

import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { startProvider, startServer, TOP, temporaryFolder } from "./support/processes.js";

const CLIENT = join(TOP, "clients/typescript");
const EXAMPLES = join(TOP, "examples/typescript");
const AGENTS = ["openai-agent.ts", "ai-sdk-agent.ts"];
const readme = readFileSync(join(CLIENT, "README.md"), "utf8");
const project = temporaryFolder();
const server = await startServer();
after(server.stop);

async function run(program: string, flags: string[], env = {}, cwd = project): Promise<string> {
  const options = { cwd, env: { ...process.env, FITCONTEXT_TARGET: server.address, ...env } };
  const { stdout } = await promisify(execFile)(program, flags, options).catch((error) => {
    throw new Error(`${error.message}${error.stdout}`);
  });
  return stdout.trim();
}

const tarball = await run("npm", ["pack", "--silent", "--pack-destination", project], {}, CLIENT);
const install = () => run("npm", ["install", "--no-save", "--prefer-offline", "--ignore-scripts", `./${tarball}`]);

test("the README's code runs with nothing else installed", async () => {
  writeFileSync(join(project, "package.json"), '{"type": "module"}');
  await install();
  const [, code, printed] = /```ts\n(.*?console\.log\(.*?\/\/ (.*?)\n.*?)```/s.exec(readme)!;
  writeFileSync(join(project, "readme.js"), `${code}await import("fitcontext/ai-sdk");`);
  assert.equal(await run("node", ["readme.js"]), printed);
});

test("the README's other code is taken from the examples", () => {
  const examples = AGENTS.map((agent) => readFileSync(join(EXAMPLES, agent), "utf8")).join("");
  const [, ...excerpts] = readme.matchAll(/```ts\n(.*?)\n```/gs);
  assert.equal(excerpts.length, 2);
  for (const piece of excerpts.flatMap(([, code]) => code!.split("\n\n"))) assert.ok(examples.includes(piece), piece);
});

test("the examples", async (t) => {
  for (const file of [...AGENTS, "package.json", ".npmrc"]) cpSync(join(EXAMPLES, file), join(project, file));
  await install();
  const strictly = "--noEmit --strict --skipLibCheck --module nodenext --types node".split(" ");
  await run(join(CLIENT, "node_modules/.bin/tsc"), [...strictly, ...AGENTS]);

  for (const agent of AGENTS) {
    await t.test(`${agent} reads the whole book with no rejection`, async (t) => {
      const provider = await startProvider();
      t.after(provider.stop);
      const env = { OPENAI_BASE_URL: provider.address, OPENAI_API_KEY: "none" };
      assert.match(await run("node", [agent], env), /CLEAR_TOOL_RESULTS\nDone\.$/);
      const { answered, overflows, rejections } = await provider.stats();
      assert.deepEqual([answered, overflows, rejections], [31, 0, []]);
    });
  }
});
