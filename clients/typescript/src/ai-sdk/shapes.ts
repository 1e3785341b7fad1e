/** The AI SDK's types, which `ai` exports only as parts of its middleware's. */

import type { LanguageModelMiddleware } from "ai";

export type Params = Parameters<NonNullable<LanguageModelMiddleware["transformParams"]>>[0]["params"];
export type Message = Params["prompt"][number];
export type Part = Exclude<Message["content"], string>[number];
export type Output = Extract<Part, { type: "tool-result" }>["output"];
export type OutputItem = Extract<Output, { type: "content" }>["value"][number];

/** Version 7 says how a file is given, in messages and in results alike. */
export interface TaggedFile {
  type: "file" | "reasoning-file";
  mediaType: string;
  providerOptions?: Part["providerOptions"];
  data:
    | { type: "data"; data: Uint8Array | string }
    | { type: "url"; url: URL }
    | { type: "reference"; reference: object }
    | { type: "text"; text: string };
}
