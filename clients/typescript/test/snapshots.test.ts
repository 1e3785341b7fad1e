import assert from "node:assert/strict";
import { test } from "node:test";
import { matches, snapshot } from "../src/snapshots.js";

test("a snapshot matches its own value and no other", () => {
  const values = () => [
    ...[null, true, 1, "1", "", [], {}, [[]], [{}], [1], [1, 1], [[1], 1], [[1, 1]], ["a", 1]],
    ...[{ a: 1 }, { b: 1 }, { a: 1, b: 1 }, { b: 1, a: 1 }, { a: { b: 1 } }, { a: {}, b: 1 }, { a: "b" }],
    ...[new Uint8Array([1]), new Uint8Array([2]), { 0: 1 }, new Date(0), new Date(1), new URL("file:///a")],
  ];
  for (const [row, value] of values().entries()) {
    const matching = values().flatMap((other, column) => (matches(snapshot(value), other) ? [column] : []));
    assert.deepEqual(matching, [row]);
  }
});

test("bytes that change in place are noticed", () => {
  const message = { bytes: Buffer.from("abc") };
  const taken = snapshot(message);
  message.bytes[1] = 0;
  assert.equal(matches(taken, message), false);
});
