/** From a fitted view back to the AI SDK's prompt, with the original's own objects wherever nothing changed. */

import type { TypedMessage, TypedPart } from "../typed.js";
import { base64, JsonString } from "../values.js";
import { marked } from "./marks.js";
import type { Message, Output, OutputItem, Part } from "./shapes.js";
import { typedItem, typedOutput } from "./to-typed.js";

// An edit is the same object from step to step, and comparing it may mean encoding a large result.
const rewritten = new WeakMap<TypedPart[], boolean>();

/** `history` is `prompt` in the typed format. */
export function fromTyped(view: readonly object[], history: readonly object[], prompt: Message[]): Message[] {
  const originals = new Map(history.map((message, index) => [message, prompt[index]]));
  return view.map((message) => originals.get(message) ?? editedMessage(message as TypedMessage, prompt));
}

function editedMessage({ parts = [] }: TypedMessage, prompt: Message[]): Message {
  let whole: Message | undefined;
  const content: Part[] = [];
  for (const [place, part] of parts.entries()) {
    const { message } = marked(prompt, part);
    if (message) whole = whole ? joined(whole, message) : message;
    if (part.extra === undefined) content.push(editedPart(part, marked(prompt, parts[place + 1]).part));
  }
  // The only message that the server writes from nothing is the agent's notice.
  if (whole && whole.role !== "system") return { ...whole, content } as Message;
  const texts = content.map((part) => (part.type === "text" ? part.text : ""));
  return { ...whole, role: "system", content: texts.join("\n\n") };
}

function joined(first: Message, second: Message): Message {
  const merged = { ...first.providerOptions };
  for (const [name, options] of Object.entries(second.providerOptions ?? {})) {
    merged[name] = { ...merged[name], ...options };
  }
  return second.providerOptions ? { ...first, providerOptions: merged } : first;
}

function editedPart(part: TypedPart, original: Part | undefined): Part {
  // The mark of removed reasoning stays behind, and may follow a text of the server's.
  if (!original || (original.type === "reasoning" && !part.reasoning)) return { type: "text", text: part.text ?? "" };
  if (original.type !== "tool-result") return original;
  const parts = part.tool_result?.parts ?? [];
  if (!rewritten.has(parts)) rewritten.set(parts, !isSame(parts, typedOutput(original.output)));
  return rewritten.get(parts) ? { ...original, output: editedOutput(parts, original.output) } : original;
}

function editedOutput(parts: TypedPart[], original: Output): Output {
  const text = parts.map((part) => part.text ?? "").join("");
  if (original.type !== "content") {
    const { reason: _, ...rest } = { reason: undefined, ...original };
    return { ...rest, type: original.type.startsWith("error") ? "error-text" : "text", value: text };
  }
  const keptMedia = parts.filter((part) => part.media).map(identity);
  const stays = (item: OutputItem) => {
    const typed = typedItem(item);
    const place = typed?.media ? keptMedia.indexOf(identity(typed)) : -1;
    if (place >= 0) keptMedia.splice(place, 1); // One of two equal images may have gone.
    return !typed || place >= 0;
  };
  const lastText = original.value.findLast((item) => item.type === "text");
  return { ...original, value: [{ ...lastText, type: "text", text }, ...original.value.filter(stays)] };
}

function isSame(edited: TypedPart[], original: TypedPart<string | JsonString>[]): boolean {
  return edited.length === original.length && original.every((part, at) => identity(part) === identity(edited[at]!));
}

/** The same for a part of a result before and after its trip through protobuf. */
function identity({ text, media }: TypedPart<string | JsonString>): string {
  if (!media) return `text ${(text instanceof JsonString ? JSON.stringify(text.value ?? null) : text)?.toWellFormed()}`;
  const bytes = typeof media.data === "string" ? Buffer.from(media.data, "base64") : media.data;
  return `media ${media.mime_type ?? ""} ${media.detail ?? ""} ${bytes ? base64(bytes) : media.uri?.toWellFormed()}`;
}
