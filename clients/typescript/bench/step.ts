/** Replays one OpenAI Chat request call by call, and prints the median milliseconds of the last 100 steps. */

import { readFileSync } from "node:fs";
import { Client } from "../src/index.js";

type Request = { messages: { role: string; content?: unknown }[] };

const WARM_UP_STEPS = 6000; // As for Java: the compiler takes some thousands of calls to reach gRPC's code.
const [target, file, budget] = process.argv.slice(2);
if (!target || !file || !budget) throw new Error("usage: make bench TARGET=HOST:PORT RUN=FILE [BUDGET=TOKENS]");
const client = new Client(target);

async function replay({ messages, ...envelope }: Request): Promise<number[]> {
  const chat = client.conversation({ format: "openai_chat", budget: Number(budget) });
  const times = [];
  for (const [index, { role }] of messages.entries()) {
    if (role !== "assistant" || !["user", "tool"].includes(messages[index - 1]?.role ?? "")) continue;
    const body = { ...envelope, messages: messages.slice(0, index) };
    const start = performance.now();
    await chat.fit(body);
    times.push(performance.now() - start);
  }
  return times;
}

// The warm-up has other texts, so that the server has counted none of the timed run's messages.
const reword = (key: string, value: unknown) =>
  typeof value === "string" && (key === "content" || key === "text") ? `${value} (warm-up)` : value;
const json = readFileSync(file, "utf8");
const warmUp: Request = JSON.parse(json, reword);
warmUp.messages = warmUp.messages.map((message) => ({ ...message, content: message.content ?? "Warm-up." }));
for (let steps = 0; steps < WARM_UP_STEPS;) steps += (await replay(warmUp)).length || WARM_UP_STEPS;

const times = (await replay(JSON.parse(json))).slice(-100).sort((a, b) => a - b);
client.close();
if (times.length === 0) throw new Error("the request has no assistant message after a user or tool message");
console.log(((times[(times.length - 1) >> 1]! + times[times.length >> 1]!) / 2).toFixed(3));
