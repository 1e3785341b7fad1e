import assert from "node:assert/strict";
import { after, type TestContext, test } from "node:test";
import { createOpenAI } from "@ai-sdk/openai";
import { generateText, stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { z } from "zod";
import { fitContext, type MiddlewareOptions } from "../src/ai-sdk/middleware.js";
import type { Message, Output, Params, Part } from "../src/ai-sdk/shapes.js";
import { Client, type Fit, Unavailable } from "../src/index.js";
import { PIXEL } from "./support/histories.js";
import { startProvider, startServer } from "./support/processes.js";
import { bodiesIn, startRelay } from "./support/relay.js";

const server = await startServer();
const client = new Client(server.address);
after(() => {
  client.close();
  return server.stop();
});

const providerOptions = { anthropic: { cacheControl: { type: "ephemeral" } } };
const LONG = "The story goes on. ".repeat(400);
const TASK: Message = { role: "user", content: [{ type: "text", text: "Read the book." }] };

function fitter(options: MiddlewareOptions, via = client) {
  let last: Fit<Params>;
  const { transformParams } = fitContext(via, { ...options, onFit: (fit) => (last = fit) });
  return async (prompt: Message[], modelId = "gpt-4o") => {
    const model = createOpenAI({ apiKey: "none" }).chat(modelId);
    const params = await transformParams!({ type: "generate", params: { prompt, temperature: 0 }, model });
    assert.equal(params.temperature, 0);
    return { ...last, prompt: params.prompt };
  };
}

function round(id: string, ...outputs: Output[]): Message[] {
  const common = (place: number) => ({ toolCallId: `${id}_${place}`, toolName: "read", providerOptions });
  return [
    { role: "assistant", content: outputs.map((_, at) => ({ type: "tool-call", input: { id }, ...common(at) })) },
    {
      role: "tool",
      content: outputs.map((output, at) => ({ type: "tool-result", output, ...common(at) })),
      providerOptions,
    },
  ];
}

function rounds(name: string, count: number): Message[] {
  return Array.from({ length: count }, (_, at) => round(`${name}${at}`, { type: "text", value: LONG })).flat();
}

test("a prompt that fits comes back as its own objects, counted for its model", async () => {
  const image = { type: "file", mediaType: "image/png", data: new URL("https://example.com/a.png") } as const;
  const approval = { type: "tool-approval-response", approvalId: "1", approved: true } as const;
  const prompt: Message[] = [
    { role: "system", content: "Be brief." },
    { role: "user", content: [{ type: "text", text: LONG }, image] },
    ...round("a", { type: "json", value: [1] }, { type: "execution-denied" }),
    { role: "tool", content: [approval] },
  ];
  const fit = fitter({ budget: 50_000 });
  const [openai, claude] = [await fit(prompt), await fit(prompt, "claude-opus-4-7")];
  assert.deepEqual(
    openai.prompt.map((message) => prompt.indexOf(message)),
    [0, 1, 2, 3, 4],
  );
  assert.notEqual(openai.tokens, claude.tokens);
  assert.equal(claude.cursorStatus, "ABSENT");
});

test("a cleared result loses its content and nothing else", async () => {
  const custom = { type: "custom", providerOptions } as const;
  const image = { type: "image-data", mediaType: "image/png", data: PIXEL } as const;
  const small: Output = { type: "json", value: { ok: "\ud835" } };
  const old = round(
    "old",
    { type: "json", value: { LONG }, providerOptions },
    { type: "error-json", value: { LONG } },
    { type: "content", value: [{ type: "text", text: LONG, providerOptions }, image, custom] },
    small,
  );
  const { prompt } = await fitter({ budget: 12_000, clearedNote: "[Gone from view.]" })([
    TASK,
    ...old,
    ...rounds("a", 8),
  ]);
  const value = "[Gone from view.]";
  const expected = round(
    "old",
    { type: "text", value, providerOptions },
    { type: "error-text", value },
    { type: "content", value: [{ type: "text", text: value, providerOptions }, custom] },
    small,
  );
  assert.deepEqual(prompt.slice(1, 3), expected);
  assert.equal(prompt[2]?.content[3], old[1]?.content[3]);
});

test("a shortened result keeps the image that fits", async () => {
  const image = { type: "image-data", mediaType: "image/png", data: PIXEL, providerOptions } as const;
  const output: Output = { type: "content", value: [{ type: "text", text: LONG.repeat(10) }, image] };
  const fit = await fitter({ budget: 6000 })([TASK, ...round("a", output)]);
  const [result] = fit.prompt[2]!.content as Part[];
  assert.ok(result?.type === "tool-result" && result.output.type === "content");
  const [text, kept] = result.output.value;
  assert.ok(text?.type === "text" && text.text.startsWith("The story") && text.text.length < LONG.length * 5);
  assert.equal(kept, image);
});

const inDetail = (imageDetail: string) => ({ providerOptions: { openai: { imageDetail } } });

test("images in low detail cost little", async () => {
  const url = new URL("https://example.com/a.png");
  for (const data of [url, { type: "url", url }]) {
    const content = Array(20).fill({ type: "file", mediaType: "image/png", data, ...inDetail("low") });
    assert.equal((await fitter({ budget: 3000 })([{ role: "user", content }])).stage, "NONE");
  }
});

test("a shortened result keeps the image of the detail that fits", async () => {
  const image = (detail: string) =>
    ({ type: "image-url", url: "https://example.com/a.png", ...inDetail(detail) }) as const;
  const output: Output = { type: "content", value: [{ type: "text", text: LONG }, image("high"), image("low")] };
  const [result] = (await fitter({ budget: 1000 })([TASK, ...round("a", output)])).prompt[2]!.content as Part[];
  assert.ok(result?.type === "tool-result" && result.output.type === "content");
  assert.deepEqual(result.output.value.slice(1), [image("low")]);
});

test("a file id in place of data counts as an address", async () => {
  const fit = fitter({ budget: 100_000 });
  const tokens = async (data: unknown) =>
    (await fit([{ role: "user", content: [{ type: "file", mediaType: "application/pdf", data }] } as Message])).tokens;
  const expected = await tokens(new URL("https://example.com/a.pdf"));
  for (const id of [
    "file-abc123def456ghi789jkl012",
    "file-6F2ksmvXxt4VdoqmHRw6kL",
    "assistant-6F2ksmvXxt4VdoqmHRw6kLa",
  ]) {
    assert.equal(await tokens(id), expected);
    assert.equal(await tokens({ type: "data", data: id }), expected); // As version 7 holds it.
  }
});

test("the notes join messages that keep their files and options", async () => {
  const file = { type: "file", mediaType: "image/png", data: Buffer.from(PIXEL, "base64"), filename: "a.png" } as const;
  const prompt: Message[] = [
    { role: "system", content: "Be brief.", providerOptions },
    { role: "user", content: [file], providerOptions },
  ];
  for (let turn = 0; turn < 9; turn++)
    prompt.push({ role: "assistant", content: [{ type: "text", text: LONG }] }, TASK);
  const fit = fitter({ budget: 6000, agentNotice: true, trimmedNote: "[Trimmed.]" });
  const { prompt: view, agentNotice } = await fit(prompt);
  const system = view.filter((message) => message.role === "system");
  assert.equal(system.map((message) => message.content).join("\n\n"), `Be brief.\n\n${agentNotice}`);
  assert.deepEqual(system[0]?.providerOptions, providerOptions);
  const first = view[system.length]!;
  assert.deepEqual([first.role, first.providerOptions], ["user", providerOptions]);
  assert.deepEqual(first.content.slice(0, 2), [file, { type: "text", text: "[Trimmed.]" }]);
  assert.deepEqual((await fit([TASK])).prompt, [{ role: "system", content: agentNotice }, TASK]);
});

test("reasoning that a cut made invalid goes, and its neighbours stay", async () => {
  const reasoning = { type: "reasoning", text: "Hmm.", providerOptions: { anthropic: { signature: "c2ln" } } } as const;
  const said = { type: "text", text: "So.", providerOptions } as const;
  const ending: Message[] = [{ role: "assistant", content: [reasoning, said] }, TASK];
  const { prompt } = await fitter({ budget: 8000, reasoningBound: true })([TASK, ...rounds("a", 8), ...ending]);
  assert.deepEqual(prompt.at(-2), { role: "assistant", content: [said] });
});

test("conversations that begin alike stay apart, and moved cache marks cost nothing", async (t) => {
  const relay = await startRelay(server.address);
  t.after(relay.stop);
  const fit = fitter({ budget: 50_000, maxConversations: 3 }, new Client(relay.address));
  const cursors = new Map([0, 1].map((side) => [side, ""]));
  const start = (await fit([TASK])).cursor;
  for (let size = 1; size <= 6; size++) {
    for (const side of cursors.keys()) {
      const prompt: Message[] = [{ ...TASK, providerOptions: { mark: { size } } }, ...rounds(`side${side}`, size)];
      const { cursor } = await fit(prompt);
      const { request } = relay.calls.at(-1)!;
      assert.deepEqual([bodiesIn(request), request.cursor], [2, cursors.get(side) || start]);
      cursors.set(side, cursor);
    }
  }
  for (const text of ["One.", "Two.", "Three."]) await fit([{ role: "user", content: [{ type: "text", text }] }]);
  assert.equal((await fit([TASK, ...rounds("side0", 7)])).cursorStatus, "ABSENT");
});

test("a server that is down is an error, and the model is not called", async (t) => {
  const [provider, gone] = [await startProvider(), await startRelay(server.address)];
  t.after(provider.stop);
  gone.stop();
  const model = wrapLanguageModel({
    model: createOpenAI({ baseURL: provider.address, apiKey: "none" }).chat("gpt-4o"),
    middleware: fitContext(new Client(gone.address, { retries: 0 }), { budget: 8000 }),
  });
  await assert.rejects(generateText({ model, prompt: "Hello." }), Unavailable);
  const errors: unknown[] = [];
  await streamText({ model, prompt: "Hello.", onError: ({ error }) => void errors.push(error) }).consumeStream();
  assert.ok(errors[0] instanceof Unavailable);
  assert.equal((await provider.stats()).answered, 0);
});

test("history that the provider holds is refused, and the model is not called", async (t) => {
  const provider = await startProvider();
  t.after(provider.stop);
  const model = wrapLanguageModel({
    model: createOpenAI({ baseURL: provider.address, apiKey: "none" }).chat("gpt-4o"),
    middleware: fitContext(client, { budget: 8000 }),
  });
  for (const [name, option] of Object.entries({ openai: "previousResponseId", azure: "conversation" })) {
    const reply = generateText({ model, prompt: "Go on.", providerOptions: { [name]: { [option]: "id_1" } } });
    await assert.rejects(reply, { reason: "HISTORY_ON_SERVER", message: new RegExp(`${name}.${option}`) });
  }
  await generateText({ model, prompt: "Hello.", providerOptions: { openai: { previousResponseId: null } } });
  assert.equal((await provider.stats()).answered, 1);
});

async function readBook(t: TestContext, streams: boolean, budget: number, flags: string[]) {
  const provider = await startProvider(["--chapters", "12", "--window", "9000", ...flags]);
  t.after(provider.stop);
  const model = wrapLanguageModel({
    model: createOpenAI({ baseURL: provider.address, apiKey: "none" }).chat("gpt-4o"),
    middleware: fitContext(client, { budget }),
  });
  const agent = async (length: number) => {
    const read = tool({ inputSchema: z.object({ chapter: z.number() }), execute: () => LONG.slice(-length) });
    const call = { model, prompt: "Read the book.", tools: { read }, stopWhen: stepCountIs(20) };
    return (streams ? streamText(call) : await generateText(call)).text;
  };
  assert.deepEqual(await Promise.all([agent(4000), agent(5000)]), ["Done.", "Done."]);
  const { answered, overflows, rejections } = await provider.stats();
  assert.deepEqual([answered, rejections], [26, []]);
  return overflows;
}

for (const streams of [false, true]) {
  const name = streams ? "streamText" : "generateText";

  test(`${name} learns from usage what the prompt does not show`, async (t) => {
    assert.equal(await readBook(t, streams, 8500, ["--hidden-tokens", "4000"]), 0);
  });

  test(`${name} fits tighter after an overflow`, async (t) => {
    assert.equal(await readBook(t, streams, 100_000, []), 2);
  });
}
