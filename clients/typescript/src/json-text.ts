/**
 * Splitting and joining JSON without parsing its values, as `JSON.parse` rounds big numbers and reorders numeric keys.
 * Only the outermost punctuation is checked here: the server reads every piece.
 */

const [QUOTE, BACKSLASH, COMMA, COLON, OPEN_ARRAY, CLOSE_ARRAY, OPEN_OBJECT, CLOSE_OBJECT] = Buffer.from('"\\,:[]{}');
const SPACE = new Set(Buffer.from(" \t\r\n"));

export function toUtf8(json: string): Buffer {
  // UTF-8 cannot hold a lone surrogate, but a JSON escape can.
  const escaped = (half: string) => JSON.stringify(half).slice(1, -1);
  return trim(Buffer.from(json.isWellFormed() ? json : json.replace(/\p{Surrogate}/gu, escaped)));
}

export function isArray(json: Buffer): boolean {
  return json[0] === OPEN_ARRAY;
}

export function isNull(json: Buffer): boolean {
  return json.length === 4 && json.toString() === "null";
}

export function splitArray(json: Buffer): Buffer[] {
  if (json.at(-1) !== CLOSE_ARRAY) throw new SyntaxError("not an array");
  return split(json, [COMMA]);
}

export function splitObject(json: Buffer): Map<string, Buffer> {
  if (json[0] !== OPEN_OBJECT || json.at(-1) !== CLOSE_OBJECT) throw new SyntaxError("not an object");
  const pieces = split(json, [COLON, COMMA]);
  const fields = new Map<string, Buffer>();
  for (let index = 0; index < pieces.length; index += 2) {
    const [key, value] = [JSON.parse(String(pieces[index])), pieces[index + 1]];
    if (typeof key !== "string" || !value) throw new SyntaxError("not a field");
    fields.set(key, value);
  }
  return fields;
}

export function joinArray(items: readonly (Buffer | string)[]): string {
  return `[${items.join(",")}]`;
}

export function joinObject(fields: Iterable<[string, Buffer | string]>): string {
  return `{${Array.from(fields, ([key, value]) => `${JSON.stringify(key)}:${value}`).join(",")}}`;
}

/** The object `owner` with a new value at that path. */
export function withJsonValue(owner: Buffer | undefined, [key, ...rest]: readonly string[], value: Buffer): Buffer {
  if (key === undefined) return value;
  const fields = owner && !isNull(owner) ? splitObject(owner) : new Map<string, Buffer>();
  return Buffer.from(joinObject(fields.set(key, withJsonValue(fields.get(key), rest, value))));
}

/** The pieces between the outer brackets. The separators must come in turn. */
function split(json: Buffer, separators: readonly (number | undefined)[]): Buffer[] {
  const pieces: Buffer[] = [];
  const end = json.length - 1;
  let [start, depth, at] = [1, 0, 1];
  for (; at < end && depth >= 0; at++) {
    const byte = json[at];
    if (byte === QUOTE) {
      for (at++; at < end && json[at] !== QUOTE; at++) if (json[at] === BACKSLASH) at++;
    } else if (byte === OPEN_ARRAY || byte === OPEN_OBJECT) {
      depth++;
    } else if (byte === CLOSE_ARRAY || byte === CLOSE_OBJECT) {
      depth--;
    } else if (depth === 0 && (byte === COMMA || byte === COLON)) {
      if (byte !== separators[pieces.length % separators.length]) throw new SyntaxError("a stray separator");
      pieces.push(trim(json.subarray(start, at)));
      start = at + 1;
    }
  }
  const last = trim(json.subarray(start, end));
  if (last.length > 0 || pieces.length > 0) pieces.push(last);
  if (depth !== 0 || at !== end || pieces.some((piece) => piece.length === 0)) throw new SyntaxError("incomplete");
  return pieces;
}

function trim(json: Buffer): Buffer {
  let [start, end] = [0, json.length];
  while (start < end && SPACE.has(json[start]!)) start++;
  while (start < end && SPACE.has(json[end - 1]!)) end--;
  return end - start === json.length ? json : json.subarray(start, end);
}
