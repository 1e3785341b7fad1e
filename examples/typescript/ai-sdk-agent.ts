// An agent that reads a book far longer than its budget, streaming with the Vercel AI SDK.

import { openai } from "@ai-sdk/openai";
import { stepCountIs, streamText, tool, wrapLanguageModel } from "ai";
import { Client } from "fitcontext";
import { fitContext } from "fitcontext/ai-sdk";
import { z } from "zod";

const client = new Client(process.env.FITCONTEXT_TARGET ?? "127.0.0.1:50051");
const middleware = fitContext(client, {
  budget: 16_000,
  agentNotice: true,
  onFit: ({ stage, tokens, tokensBefore }) => console.log(`sent ${tokens} of ${tokensBefore} tokens: ${stage}`),
});
const model = wrapLanguageModel({ model: openai.chat("gpt-4o"), middleware });

const read = tool({
  inputSchema: z.object({ chapter: z.number().int() }),
  execute: ({ chapter }) => `Chapter ${chapter} goes on and on. `.repeat(300),
});
const result = streamText({
  model,
  prompt: "Read all 30 chapters, in turn.",
  tools: { read },
  stopWhen: stepCountIs(50),
});
console.log(await result.text);
client.close();
