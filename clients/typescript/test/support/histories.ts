import type OpenAI from "openai";

export const PIXEL = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";

export function round(chapter: number, lines = 100): OpenAI.ChatCompletionMessageParam[] {
  const id = `call_${chapter}`;
  const call = { id, type: "function", function: { name: "read", arguments: JSON.stringify({ chapter }) } } as const;
  return [
    { role: "assistant", tool_calls: [call] },
    { role: "tool", tool_call_id: id, content: `A line of chapter ${chapter}.\n`.repeat(lines) },
  ];
}

export function book(chapters: number) {
  const messages: OpenAI.ChatCompletionMessageParam[] = [{ role: "user", content: "Read the book." }];
  for (let chapter = 1; chapter <= chapters; chapter++) messages.push(...round(chapter));
  return { model: "gpt-4o", messages };
}
