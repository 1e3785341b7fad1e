import assert from "node:assert/strict";
import { after, test } from "node:test";
import { Client, ContextTooLong, type FitOptions, type TypedRequest } from "../src/index.js";
import { book } from "./support/histories.js";
import { startServer } from "./support/processes.js";

const server = await startServer();
const client = new Client(server.address);
const CHAT = { format: "openai_chat", budget: 3000 } as const;
after(() => {
  client.close();
  return server.stop();
});

test("unchanged messages are the caller's own, and the history is left alone", async () => {
  const body = book(12);
  const fit = await client.fit(body, CHAT);
  assert.equal(fit.stage, "CLEAR_TOOL_RESULTS");
  assert.deepEqual(
    fit.body.messages.flatMap((message, index) => (message === body.messages[index] ? [] : [index])),
    fit.cleared,
  );
  assert.deepEqual(body, book(12));
});

test("a list comes back as a list, and a lone value as itself", async () => {
  const { messages } = book(12);
  const expected = (await client.fit({ messages }, CHAT)).body.messages;
  assert.deepEqual((await client.fit(messages, CHAT)).body, expected);
  assert.deepEqual(JSON.parse((await client.fit(JSON.stringify(messages), CHAT)).body), expected);
  const responses = { format: "openai_responses", budget: 3000 } as const;
  assert.deepEqual((await client.fit({ input: "Hello." }, responses)).body, { input: "Hello." });
  await assert.rejects(client.fit([messages[0]], { ...CHAT, format: "anthropic", agentNotice: true }), {
    reason: "INVALID_POLICY",
  });
});

test("bytes in an edited Bedrock message are the caller's own", async () => {
  for (const bytes of [new Uint8Array([9, 1, 2, 3]).subarray(1), Buffer.from("notes")]) {
    const document = { format: "txt", name: "notes", source: { bytes } };
    const messages: { role: string; content: { text?: string; document?: typeof document }[] }[] = [
      { role: "user", content: [{ text: "Read this." }, { document }] },
    ];
    for (let turn = 0; turn < 30; turn++) {
      messages.push({ role: "assistant", content: [{ text: "More of it. ".repeat(400) }] });
      messages.push({ role: "user", content: [{ text: "Go on." }] });
    }
    const [first] = (await client.fit({ messages }, { format: "bedrock", budget: 20_000 })).body.messages;
    assert.notEqual(first, messages[0]);
    assert.equal(first?.content[1]?.document?.source.bytes, bytes);
  }
});

test("a typed request keeps its extra bytes through an edit", async () => {
  const extra = new Uint8Array([1, 2, 3]);
  const request: TypedRequest = {
    messages: [
      { role: "ROLE_USER", parts: [{ text: "Read half a pair: \ud835" }] },
      { role: "ROLE_ASSISTANT", parts: [{ tool_call: { id: "1", name: "read", arguments_json: "{}" } }] },
      {
        role: "ROLE_TOOL",
        parts: [{ tool_result: { call_id: "1", parts: [{ text: "On. ".repeat(5000) }] } }, { extra }],
      },
    ],
  };
  const fit = await client.fit(request, { format: "typed", budget: 1000 });
  assert.deepEqual(fit.shortened, [2]);
  assert.equal(fit.body.messages[0], request.messages[0]);
  assert.equal(fit.body.messages[2]?.parts?.[1]?.extra, extra);
});

test("JSON text keeps its digits, key order and lone surrogates", async () => {
  const odd = '{"2":1.50,"1":123456789012345678901234567890,"s":"],\\\\\\":{"}';
  const messages = JSON.stringify(book(12).messages)
    .replaceAll('{"role"', `{"x":${odd},"role"`)
    .replace("the book", "\ud835");
  const fit = await client.fit(` {\n"seed" : ${odd} , "m\\u0065ssages" : ${messages} }\n`, CHAT);
  assert.ok(fit.cleared.length > 0);
  assert.equal(fit.body.split(odd).length - 1, 26);
  assert.equal(JSON.parse(fit.body).messages[0].content, "Read \ud835.");
});

test("a nested value of the envelope is replaced without touching the caller's", async () => {
  const body = { model: "gemini-2.5-flash", contents: "Hello.", config: { temperature: 0 } };
  const options = { format: "gemini", budget: 3000, agentNotice: true } as const;
  const fit = await client.fit(body, options);
  assert.ok(JSON.stringify(fit.body.config).includes(fit.agentNotice));
  assert.deepEqual([fit.body.config.temperature, body.config], [0, { temperature: 0 }]);
  assert.deepEqual(JSON.parse((await client.fit(JSON.stringify(body), options)).body), fit.body);
});

test("what is not JSON is refused", async () => {
  const texts = ["", "7", "{", '{"messages":[],}', '{"messages"}', '{"a":"}', '{"messages":[{},]}', "[]]", '{"a":tru}'];
  for (const body of [...texts, '{"a":1}{"b":2}', '{"a":1:"b",2}', null as never, Buffer.from("{}")]) {
    await assert.rejects(client.fit(body, CHAT), { reason: "MALFORMED" }, String(body));
  }
  const loop: Record<string, unknown> = { role: "user", content: "Hello." };
  loop.self = loop;
  await assert.rejects(client.fit([...book(0).messages, loop], CHAT), { reason: "MALFORMED", details: { index: "1" } });
  await assert.rejects(client.fit({ ...book(0), seed: 1n }, CHAT), { reason: "MALFORMED" });
  await assert.rejects(client.fit(book(0), { ...CHAT, format: "typed" }), { details: { index: "0" } });
});

test("a wrong option is named", () => {
  const open = (options: object) => () => client.conversation({ ...CHAT, ...options } as FitOptions);
  assert.throws(open({ agent_notice: true }), /unknown option agent_notice/);
  assert.throws(open({ format: "openai" }), /must be one of typed, openai_chat/);
  assert.throws(open({ budget: 2 ** 40 }), { reason: "INVALID_POLICY", details: { field: "budget" } });
  assert.throws(open({ pinnedIndexes: 3 }), { details: { field: "pinnedIndexes" } });
  assert.throws(() => new Client(server.address, { timeout: 5 } as object), /unknown option timeout/);
});

test("too long a request says which budget would do", async () => {
  const body = [{ role: "user", content: "A long task. ".repeat(500) }];
  const error = await client.fit(body, { ...CHAT, budget: 100 }).catch((thrown) => thrown);
  assert.ok(error instanceof ContextTooLong);
  assert.match(error.userMessage, /new chat/);
  assert.equal((await client.fit(body, { ...CHAT, budget: error.minBudget })).tokens, error.minBudget);
});

test("texts are counted one by one", async () => {
  assert.deepEqual(await client.estimateTexts(["hello world", "", "\ud835"], { model: "gpt-4o" }), [2, 0, 1]);
  await assert.rejects(client.estimateTexts("hello" as never), TypeError);
});
