/** A caller's request, split into its messages and the rest, and put together again around a view. */

import { FitContextError } from "./errors.js";
import { isArray, isNull, joinArray, joinObject, splitArray, splitObject, toUtf8, withJsonValue } from "./json-text.js";
import type { Format } from "./options.js";
import { decode, encode, withValue } from "./values.js";

/** A provider's request or a list of its messages, as a value or as JSON text. */
export type Body = object | string;
type EnvelopeEdit<Value> = { path: readonly string[]; value: Value };

export interface Request<Value = unknown> {
  readonly isText: boolean;
  readonly messages: readonly Value[];
  readonly envelope: Value;
  encode(value: Value): Buffer;
  decode(json: string, sources: Value[]): Value;
  /** With no `view`, the messages stay as they are. */
  assemble(view: Value[] | undefined, edit: EnvelopeEdit<Value> | undefined): Body;
}

const MESSAGES_KEYS: Partial<Record<Format, string>> = { openai_responses: "input", gemini: "contents" };

export function readRequest(body: Body, format: Format): Request {
  const key = MESSAGES_KEYS[format] ?? "messages";
  if (typeof body === "object" && body !== null && !ArrayBuffer.isView(body)) return fromValue(body, key);
  try {
    return fromText(body as string, key);
  } catch {
    throw new FitContextError("the request must be an object or a list of messages, or the JSON of one", "MALFORMED");
  }
}

function fromValue(body: object, key: string): Request {
  const fields: Record<string, unknown> = Array.isArray(body) ? { [key]: body } : { ...body };
  const { [key]: given, ...envelope } = fields;
  return {
    isText: false,
    messages: Array.isArray(given) ? given.slice() : given == null ? [] : [given],
    envelope,
    encode: (value) => Buffer.from(encode(value)),
    decode,
    assemble(view, edit) {
      const messages = view ?? (Array.isArray(given) ? this.messages : given);
      if (Array.isArray(body)) return alone(messages as object, edit);
      const whole = messages == null ? fields : { ...fields, [key]: messages };
      return edit ? (withValue(whole, edit.path, edit.value) as object) : whole;
    },
  };
}

function fromText(body: string, key: string): Request<Buffer> {
  const json = toUtf8(body);
  const fields = isArray(json) ? new Map([[key, json]]) : splitObject(json);
  const given = fields.get(key);
  return {
    isText: true,
    messages: !given || isNull(given) ? [] : isArray(given) ? splitArray(given) : [given],
    envelope: Buffer.from(joinObject([...fields].filter(([name]) => name !== key))),
    encode: (value) => value,
    decode: (edited) => Buffer.from(edited),
    assemble(view, edit) {
      if (isArray(json)) return alone(view ? joinArray(view) : body, edit);
      const whole = view ? joinObject(new Map<string, Buffer | string>(fields).set(key, joinArray(view))) : body;
      return edit ? withJsonValue(toUtf8(whole), edit.path, edit.value).toString() : whole;
    },
  };
}

function alone(messages: Body, edit: unknown): Body {
  if (edit) throw new FitContextError("agentNotice needs a whole request in this format", "INVALID_POLICY");
  return messages;
}
