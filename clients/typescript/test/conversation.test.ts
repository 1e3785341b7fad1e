import assert from "node:assert/strict";
import { after, type TestContext, test } from "node:test";
import OpenAI from "openai";
import { Client, ContextTooLong } from "../src/index.js";
import { book, round } from "./support/histories.js";
import { startProvider, startServer } from "./support/processes.js";
import { bodiesIn, startRelay } from "./support/relay.js";

const server = await startServer();
const client = new Client(server.address);
const CHAT = { format: "openai_chat", budget: 3000 } as const;
after(() => {
  client.close();
  return server.stop();
});

async function watched(t: TestContext, ...targets: string[]) {
  const relay = await startRelay(...targets);
  t.after(relay.stop);
  return { calls: relay.calls, chat: new Client(relay.address).conversation(CHAT) };
}

async function provider(t: TestContext, ...flags: string[]) {
  const { address, stats, stop } = await startProvider(flags);
  t.after(stop);
  const openai = new OpenAI({ baseURL: address, apiKey: "none" });
  return { stats, call: (body: ReturnType<typeof book>) => openai.chat.completions.create(body) };
}

test("a step sends only what is new, even in a history that was built again", async (t) => {
  const { calls, chat } = await watched(t, server.address);
  const first = await chat.fit(book(12));
  const body = book(12);
  body.messages.push(...round(13, 1));
  const second = await chat.fit(body);
  assert.deepEqual(
    calls.map(({ request }) => [
      bodiesIn(request),
      request.conversation?.entries.length,
      request.conversation?.frame.case,
    ]),
    [
      [25, 25, "envelope"],
      [2, 3, "envelopeSha256"],
    ],
  );
  assert.equal(calls[1]?.request.heldEditIds.length, first.cleared.length);
  assert.equal(second.body.messages[2], first.body.messages[2]);
  assert.deepEqual([second.cursorStatus, second.prefixChanged], ["USED", false]);
});

test("an edited message that the caller changed is fetched anew", async () => {
  const chat = client.conversation(CHAT);
  const { body, cleared } = await chat.fit(book(12));
  const expected = structuredClone(body);
  body.messages[cleared[0]!]!.content = "Scribbled on.";
  assert.deepEqual((await chat.fit(book(12))).body, expected);
});

test("tools that change in place are counted", async () => {
  const chat = client.conversation(CHAT);
  const tool = { type: "function", function: { name: "read", description: "Reads." } };
  const body = { ...book(1), tools: [tool] };
  const before = await chat.fit(body);
  tool.function.description += " A chapter.".repeat(100);
  assert.ok((await chat.fit(body)).tokens > before.tokens + 100);
});

test("calls that overlap, fail or switch between text and values each get their own view", async () => {
  const chat = client.conversation({ ...CHAT, preset: "classic" });
  const alone = async (size: number) => (await client.fit(book(size), { ...CHAT, preset: "classic" })).body;
  await chat.fit(book(10));
  await assert.rejects(chat.fit({ messages: [...book(3).messages, { role: "narrator" }] }), { reason: "MALFORMED" });
  for (const sizes of [
    [14, 2, 9],
    [9, 15, 14],
  ]) {
    const fits = await Promise.all(sizes.map(async (size) => (await chat.fit(book(size))).body));
    assert.deepEqual(fits, await Promise.all(sizes.map(alone)));
  }
  assert.deepEqual(JSON.parse((await chat.fit(JSON.stringify(book(14)))).body), await alone(14));
  assert.deepEqual((await chat.fit(book(14))).body, await alone(14));
});

test("replicas that take turns give the views of one server", async (t) => {
  const others = await Promise.all([startServer(), startServer()]);
  for (const other of others) t.after(other.stop);
  const { calls, chat } = await watched(t, ...others.map((other) => other.address));
  const direct = client.conversation(CHAT);
  for (let size = 1; size <= 15; size++) {
    assert.deepEqual((await chat.fit(book(size))).body, (await direct.fit(book(size))).body);
  }
  assert.ok(calls.length > 15);
});

test("usage that the server cannot read fails one call only", async () => {
  const chat = client.conversation(CHAT);
  await chat.fit(book(1));
  await assert.rejects(chat.fit(book(1), { usage: { words: 7 } }), { reason: "MALFORMED" });
  assert.ok((await chat.fit(book(1))).tokens < 2000);
  assert.ok((await chat.fit(book(1), { usage: 2000 })).tokens >= 2000);
});

test("usage that send found and the server cannot read fails no call", async () => {
  const chat = client.conversation(CHAT);
  const send = () => chat.send(book(1), () => ({ usage: { total_tokens: 5 } }));
  await send();
  assert.equal((await chat.fork().fit(book(1))).cursorStatus, "USED");
  await send();
  await assert.rejects(chat.fit(book(1), { usage: { total_tokens: 5 } }), { reason: "MALFORMED" });
});

test("send learns from usage", async (t) => {
  const { call } = await provider(t, "--hidden-tokens", "1500");
  const chat = client.conversation(CHAT);
  const reply = await chat.send(book(1), call);
  assert.ok(chat.lastFit!.tokens < 1500);
  assert.ok((await chat.fit(book(1))).tokens >= reply.usage!.prompt_tokens);
});

test("send fits tighter once after an overflow, and passes other errors on", async (t) => {
  const { call, stats } = await provider(t, "--window", "3000");
  const chat = client.conversation({ ...CHAT, budget: 100_000 });
  await chat.send(book(12), call);
  const { answered, overflows, rejections } = await stats();
  assert.deepEqual([answered, overflows, rejections], [1, 1, []]);

  const unanswered = { ...book(0), messages: [...book(1).messages.slice(0, 2), ...book(0).messages] };
  await assert.rejects(client.conversation(CHAT).send(unanswered, call), OpenAI.BadRequestError);
});

test("send gives up after a second overflow", async () => {
  const refusal = Object.assign(new Error("Input is too long for requested model."), { status: 400 });
  let attempts = 0;
  const refuse = () => {
    attempts++;
    throw refusal;
  };
  const error = await client
    .conversation(CHAT)
    .send(book(3), refuse)
    .catch((thrown) => thrown);
  assert.ok(error instanceof ContextTooLong);
  assert.deepEqual([attempts, error.cause], [2, refusal]);
});
