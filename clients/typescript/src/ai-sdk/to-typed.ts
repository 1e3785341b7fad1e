/** From the AI SDK's call to the typed format. */

import type { TypedMessage, TypedPart } from "../typed.js";
import { JsonString } from "../values.js";
import { mark, partsOf } from "./marks.js";
import type { Message, Output, OutputItem, Params, Part, TaggedFile } from "./shapes.js";

type Text = string | JsonString;
const ROLES = { system: "ROLE_SYSTEM", user: "ROLE_USER", assistant: "ROLE_ASSISTANT", tool: "ROLE_TOOL" } as const;

export function toTyped({ prompt, tools = [], responseFormat }: Params, model: string) {
  const definitions = tools.map((tool) =>
    tool.type === "function"
      ? { name: tool.name, description: tool.description, parameters_json: new JsonString(tool.inputSchema) }
      : { name: tool.name, parameters_json: new JsonString(tool.args) },
  );
  // The model reads an answer's schema as it reads a tool's.
  if (responseFormat?.type === "json" && responseFormat.schema) {
    const { name = "json", description, schema } = responseFormat;
    definitions.push({ name, description, parameters_json: new JsonString(schema) });
  }
  return { model, tools: definitions, messages: prompt.map(typedMessage) };
}

function typedMessage(message: Message, index: number): TypedMessage<Text> {
  const parts: TypedPart<Text>[] = [mark(index)];
  for (const [place, part] of partsOf(message).entries()) parts.push(typedPart(part), mark(index, place));
  return { role: ROLES[message.role], parts };
}

function typedPart(part: Part | TaggedFile): TypedPart<Text> {
  if (isTagged(part)) return typedFile(part);
  switch (part.type) {
    case "text":
      return { text: part.text };
    case "reasoning":
      return { reasoning: { text: part.text, signature: signatureIn(part.providerOptions) } };
    case "file":
      return { media: { mime_type: part.mediaType, ...sourceOf(part.data), detail: detailOf(part) } };
    case "tool-call":
      return { tool_call: { id: part.toolCallId, name: part.toolName, arguments_json: new JsonString(part.input) } };
    case "tool-result": {
      const is_error = part.output.type.startsWith("error");
      return { tool_result: { call_id: part.toolCallId, parts: typedOutput(part.output), is_error } };
    }
    default:
      return { text: new JsonString(part) };
  }
}

export function typedOutput(output: Output): TypedPart<Text>[] {
  switch (output.type) {
    case "text":
    case "error-text":
      return [{ text: output.value }];
    case "content":
      return output.value.flatMap((item) => typedItem(item) ?? []);
    case "execution-denied":
      return [{ text: output.reason ?? "Tool execution denied." }];
    default:
      return [{ text: new JsonString(output.value) }];
  }
}

/** Undefined for a provider's own kind of item, which is never edited. */
export function typedItem(item: OutputItem | TaggedFile): TypedPart | undefined {
  if (isTagged(item)) return typedFile(item);
  if (item.type === "text") return { text: item.text };
  const mime_type = ("mediaType" in item && item.mediaType) || (item.type.startsWith("image") ? "image/*" : "");
  const media = { mime_type, detail: detailOf(item) };
  if ("data" in item) return { media: { ...media, data: item.data } };
  if ("url" in item) return { media: { ...media, uri: item.url } };
  return "fileId" in item ? { media: { ...media, uri: JSON.stringify(item.fileId) } } : undefined;
}

function isTagged(part: object): part is TaggedFile {
  return "data" in part && typeof part.data === "object" && part.data !== null && "type" in part.data;
}

function typedFile(file: TaggedFile): TypedPart {
  const { mediaType, data } = file;
  const media = { mime_type: mediaType.includes("/") ? mediaType : `${mediaType}/*`, detail: detailOf(file) };
  switch (data.type) {
    case "data":
      return { media: { ...media, ...sourceOf(data.data) } };
    case "url":
      return { media: { ...media, uri: String(data.url) } };
    case "reference":
      return { media: { ...media, uri: JSON.stringify(data.reference) } };
    case "text":
      return { text: data.text };
  }
}

/** OpenAI and Azure take a file's id in place of its base64. */
function sourceOf(data: URL | Uint8Array | string) {
  const isAddress = data instanceof URL || (typeof data === "string" && /^(file|assistant)-/.test(data));
  return isAddress ? { uri: String(data) } : { data };
}

/** OpenAI's option, which stands under the name of whichever provider serves its models. */
function detailOf({ providerOptions = {} }: Pick<Part, "providerOptions">): string | undefined {
  return Object.values(providerOptions)
    .map((options) => options?.imageDetail)
    .find((detail) => typeof detail === "string");
}

/** Each provider has its own name for the signature or encrypted content, and it dwarfs the other options. */
function signatureIn(options: Part["providerOptions"]): Buffer {
  const values = Object.values(options ?? {}).flatMap((fields) => Object.values(fields));
  const texts = values.filter((value) => typeof value === "string").sort((a, b) => b.length - a.length);
  return Buffer.from(texts[0] ?? "", "base64");
}
