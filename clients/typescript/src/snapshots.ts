/**
 * Noticing that a value has changed, even in place, much faster than by encoding it again.
 *
 * A snapshot lists a value's keys and leaves in order. It shares their strings, so comparing it with an unchanged
 * value reads no text.
 */

export type Snapshot = readonly unknown[];
type Fields = Record<string, unknown>;

const ARRAY = Symbol("array");
const OBJECT = Symbol("object");
const END = Symbol("end");
const DIFFERENT = -1;

export function snapshot(value: unknown, list: unknown[] = []): Snapshot {
  if (typeof value !== "object" || value === null) {
    list.push(value);
  } else if (Array.isArray(value)) {
    list.push(ARRAY, value.length);
    for (const item of value) snapshot(item, list);
  } else if (value instanceof Uint8Array) {
    list.push(Buffer.from(value));
  } else if (hasToJson(value)) {
    list.push(JSON.stringify(value));
  } else {
    list.push(OBJECT);
    for (const [key, item] of Object.entries(value)) {
      list.push(key);
      snapshot(item, list);
    }
    list.push(END);
  }
  return list;
}

export function matches(list: Snapshot | undefined, value: unknown): boolean {
  return list !== undefined && compare(list, 0, value) !== DIFFERENT;
}

/** Where the value that starts at `start` ends. */
function compare(list: Snapshot, start: number, value: unknown): number {
  const first = list[start];
  let at = start + 1;
  if (typeof value !== "object" || value === null) return first === value ? at : DIFFERENT;
  if (Array.isArray(value)) {
    if (first !== ARRAY || list[at++] !== value.length) return DIFFERENT;
    for (let index = 0; index < value.length && at !== DIFFERENT; index++) at = compare(list, at, value[index]);
    return at;
  }
  if (value instanceof Uint8Array) {
    return first instanceof Buffer && first.equals(value) ? at : DIFFERENT;
  }
  if (hasToJson(value)) return first === JSON.stringify(value) ? at : DIFFERENT;
  if (first !== OBJECT) return DIFFERENT;
  for (const key in value) {
    // biome-ignore lint/suspicious/noPrototypeBuiltins: V8 makes this form free inside for-in, but not Object.hasOwn.
    if (!Object.prototype.hasOwnProperty.call(value, key)) continue;
    if (list[at] !== key) return DIFFERENT;
    const item = (value as Fields)[key];
    at = typeof item === "string" && item === list[at + 1] ? at + 2 : compare(list, at + 1, item);
    if (at === DIFFERENT) return at;
  }
  return list[at] === END ? at + 1 : DIFFERENT;
}

function hasToJson(value: object): boolean {
  return typeof (value as Fields).toJSON === "function";
}
