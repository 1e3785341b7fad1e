import assert from "node:assert/strict";
import { test } from "node:test";
import { type LanguageModelMiddleware, stepCountIs, streamText, tool, wrapLanguageModel } from "ai-7";
import { createOpenAI } from "ai-7-openai";
import { z } from "zod";
import { fitContext } from "../src/ai-sdk/middleware.js";
import { Client } from "../src/index.js";
import { PIXEL } from "./support/histories.js";
import { startProvider, startServer } from "./support/processes.js";

test("version 7 of the AI SDK streams through a book, with files in the task and in the results", async (t) => {
  const [server, provider] = await Promise.all([startServer(), startProvider(["--chapters", "12"])]);
  const client = new Client(server.address);
  t.after(() => {
    client.close();
    return Promise.all([server.stop(), provider.stop()]);
  });
  const image = { type: "file", mediaType: "image/png", data: { type: "data", data: PIXEL } } as const;
  const text = "The story goes on. ".repeat(400);
  const page = { type: "file", mediaType: "text/plain", data: { type: "text", text } } as const;
  let results: string[] = [];
  const fitting = fitContext(client, {
    budget: 12_000,
    clearedNote: "[Gone from view.]",
    onFit: ({ body }) => {
      results = body.prompt.filter(({ role }) => role === "tool").map((message) => JSON.stringify(message));
    },
  });
  const reply = streamText({
    model: wrapLanguageModel({
      model: createOpenAI({ baseURL: provider.address, apiKey: "none" }).chat("gpt-4o"),
      middleware: fitting as unknown as LanguageModelMiddleware, // Here `ai`, which types it, is version 6.
    }),
    messages: [{ role: "user", content: [{ type: "text", text: "Read the book." }, image] }],
    tools: {
      read: tool({
        inputSchema: z.object({ chapter: z.number() }),
        execute: () => "",
        toModelOutput: () => ({ type: "content", value: [page, image] }),
      }),
    },
    stopWhen: stepCountIs(20),
  });

  assert.equal(await reply.text, "Done.");
  const { answered, overflows, rejections } = await provider.stats();
  assert.deepEqual([answered, overflows, rejections], [13, 0, []]);
  const holds = (result: string) => ["[Gone from view.]", text, PIXEL].map((piece) => result.includes(piece));
  assert.deepEqual(holds(results[0]!), [true, false, false]);
  assert.deepEqual(holds(results.at(-1)!), [false, true, true]);
});
