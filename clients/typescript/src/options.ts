/** The options of a client and of a conversation. */

import { create, type DescMessage, fromJson, type JsonValue } from "@bufbuild/protobuf";
import { FitContextError } from "./errors.js";
import * as pb from "./generated/fitcontext/v1/context_service_pb.js";

export type Format = "openai_chat" | "openai_responses" | "anthropic" | "gemini" | "bedrock" | "typed";
type Pem = string | Buffer;

export interface ClientOptions {
  /** For one call, with its retries. 30,000 by default. */
  timeoutMs?: number;
  /** After a lost connection or an overloaded server. 5 by default. */
  retries?: number;
  token?: string;
  /** Read at each call, so that it can be rotated. */
  tokenFile?: string;
  /** With no `ca` the usual roots are trusted. `cert` and `key` are for mutual TLS. */
  tls?: { ca?: Pem; cert?: Pem; key?: Pem };
}

export interface CallOptions {
  signal?: AbortSignal;
}

export interface CountOptions {
  format: Format;
  /** Overrides the request's own model. Needed where the provider takes the model in the URL. */
  model?: string;
  tokenizer?: string;
  /** Whether the model rejects reasoning once anything before it has changed. Overrides the model table. */
  reasoningBound?: boolean;
}

/** Besides these, the fields of `Policy` in the contract. */
export interface FitOptions extends CountOptions, Partial<Omit<pb.Policy, "$typeName" | "$unknown" | "preset">> {
  /** The most input tokens that a view may have. */
  budget: number;
  /** From an earlier fit of the same conversation. */
  cursor?: string | null;
  preset?: "stable" | "classic";
}

/** @internal The part of a request that is the same at every step. */
export function requestTemplate(options: CountOptions & Partial<FitOptions>) {
  const { format, model, tokenizer, reasoningBound, budget, cursor: _, preset, ...policy } = options;
  const conversation = { format: member(pb.FormatSchema, "format", format), model, tokenizer, reasoningBound };
  return {
    ...create(pb.FitContextRequestSchema, checked(pb.FitContextRequestSchema, { budget })),
    conversation: create(pb.ConversationSchema, checked(pb.ConversationSchema, conversation)),
    policy: create(pb.PolicySchema, {
      ...checked(pb.PolicySchema, policy),
      preset: member(pb.PresetSchema, "preset", preset ?? "stable"),
    }),
  };
}

function member(kind: typeof pb.FormatSchema | typeof pb.PresetSchema, field: string, given: string): number {
  const members = new Map(kind.values.slice(1).map((value) => [value.localName.toLowerCase(), value.number]));
  const number = members.get(given);
  if (number !== undefined) return number;
  const reason = field === "format" ? "MALFORMED" : "INVALID_POLICY";
  throw new FitContextError(`field ${field}: must be one of ${[...members.keys()].join(", ")}`, reason, { field });
}

/** Without this a mistyped option would be ignored, and a wrong value would look like a fault in gRPC. */
function checked(schema: DescMessage, fields: object): object {
  const given = Object.entries(fields).filter(([, value]) => value != null);
  for (const [field, value] of given) {
    if (!Object.hasOwn(schema.field, field)) throw new TypeError(`unknown option ${field}`);
    try {
      fromJson(schema, { [field]: value as JsonValue });
    } catch {
      throw new FitContextError(`field ${field}: has the wrong type or is too large`, "INVALID_POLICY", { field });
    }
  }
  return structuredClone(Object.fromEntries(given));
}
