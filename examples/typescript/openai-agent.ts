// An agent that reads a book far longer than its budget, with the OpenAI SDK.

import { Client } from "fitcontext";
import OpenAI from "openai";

const openai = new OpenAI();
const client = new Client(process.env.FITCONTEXT_TARGET ?? "127.0.0.1:50051");
const chat = client.conversation({ format: "openai_chat", budget: 16_000, agentNotice: true });

const parameters = { type: "object", properties: { chapter: { type: "integer" } }, required: ["chapter"] };
const tools: OpenAI.ChatCompletionTool[] = [{ type: "function", function: { name: "read", parameters } }];
const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "user", content: "Read all 30 chapters, in turn." }];

for (let step = 0; step < 50; step++) {
  const reply = await chat.send({ model: "gpt-4o", tools, messages }, (body) => openai.chat.completions.create(body));
  const { stage, tokens, tokensBefore } = chat.lastFit!;
  console.log(`sent ${tokens} of ${tokensBefore} tokens: ${stage}`);

  const { message } = reply.choices[0]!;
  messages.push(message);
  if (!message.tool_calls?.length) break;
  for (const call of message.tool_calls.filter((call) => call.type === "function")) {
    const { chapter } = JSON.parse(call.function.arguments);
    messages.push({ role: "tool", tool_call_id: call.id, content: `Chapter ${chapter} goes on and on. `.repeat(300) });
  }
}
console.log(messages.at(-1)?.content);
client.close();
