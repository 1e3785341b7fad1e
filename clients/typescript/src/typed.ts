/** The typed format, for frameworks with no provider's JSON: the contract's messages in protobuf's JSON form. */

import { fromJson, toJsonString } from "@bufbuild/protobuf";
import { type Message, MessageSchema } from "./generated/fitcontext/v1/context_service_pb.js";

/** A string is base64. */
type Bytes = Uint8Array | string;

export interface TypedRequest {
  model?: string;
  tools?: { name: string; description?: string; parameters_json?: string }[];
  messages: TypedMessage[];
}

export interface TypedMessage<Text = string> {
  role: "ROLE_SYSTEM" | "ROLE_USER" | "ROLE_ASSISTANT" | "ROLE_TOOL";
  parts?: TypedPart<Text>[];
  /** Keeps the message in every view, whole. */
  pinned?: boolean;
}

/** Exactly one field is set. */
export interface TypedPart<Text = string> {
  text?: Text;
  tool_call?: { id?: string; name?: string; arguments_json?: Text };
  tool_result?: { call_id?: string; parts?: TypedPart<Text>[]; is_error?: boolean };
  media?: { mime_type?: string; data?: Bytes; uri?: string; tokens?: number; detail?: string };
  reasoning?: { text?: string; signature?: Bytes };
  /** Your own data: not counted, and returned as it came. */
  extra?: Bytes;
}

/** @internal */
export function toProtobuf(json: string): Message {
  // Protobuf strings cannot hold lone surrogates. They become U+FFFD, as they do in tokenizers.
  const fields = JSON.parse(json, (_, value) => (typeof value === "string" ? value.toWellFormed() : value));
  return fromJson(MessageSchema, fields);
}

/** @internal */
export function fromProtobuf(message: Message): string {
  return toJsonString(MessageSchema, message, { useProtoFieldName: true });
}
