/** Requests as programs hold them: JSON values, with bytes among them. */

/** Stands for the string that holds `value` as JSON, which is then written only if its message has to be sent. */
export class JsonString {
  constructor(readonly value: unknown) {}
}

export function base64(bytes: Uint8Array): string {
  return Buffer.from(bytes.buffer, bytes.byteOffset, bytes.length).toString("base64");
}

/** The JSON that an SDK would send. */
export function encode(value: unknown): string {
  return JSON.stringify(value, replace) ?? "null";
}

function replace(this: Record<string, unknown>, key: string, value: unknown): unknown {
  const original = this[key]; // `value` has been through toJSON, which spoils a Buffer.
  if (original instanceof Uint8Array) return base64(original);
  return original instanceof JsonString ? encode(original.value) : value;
}

/** Puts the sources' bytes back where an edit has their base64, which an SDK would encode a second time. */
export function decode(json: string, sources: unknown[]): unknown {
  const originals = new Map(bytesIn(sources).map((bytes) => [base64(bytes), bytes]));
  if (originals.size === 0) return JSON.parse(json);
  return JSON.parse(json, (key, value) => (key === "text" ? value : (originals.get(value) ?? value)));
}

function bytesIn(value: unknown): Uint8Array[] {
  if (value instanceof Uint8Array) return value.length > 0 ? [value] : [];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(bytesIn) : [];
}

/** A copy of `owner` with a new value at that path. */
export function withValue(owner: unknown, [key, ...rest]: readonly string[], value: unknown): unknown {
  if (key === undefined) return value;
  const fields = (owner ?? {}) as Record<string, unknown>;
  return { ...fields, [key]: withValue(fields[key], rest, value) };
}
