/**
 * Each typed message opens with a mark, and each of its parts is followed by one. Marks say where in the prompt the
 * original is, so what the typed format has no field for never travels, and is taken from there after an edit.
 */

import type { TypedPart } from "../typed.js";
import type { Message, Part } from "./shapes.js";

const WIDTH = 8; // Digits in groups of four are base64 as they stand.

export function mark(message: number, part?: number): { extra: string } {
  return { extra: digits(message) + (part === undefined ? "" : digits(part)) };
}

export function marked(prompt: Message[], part: TypedPart | undefined): { message?: Message; part?: Part } {
  if (typeof part?.extra !== "string") return {};
  const message = prompt[Number(part.extra.slice(0, WIDTH))]!;
  return part.extra.length === WIDTH ? { message } : { part: partsOf(message)[Number(part.extra.slice(WIDTH))] };
}

export function partsOf({ content }: Message): Part[] {
  return typeof content === "string" ? [{ type: "text", text: content }] : content;
}

function digits(index: number): string {
  return String(index).padStart(WIDTH, "0");
}
