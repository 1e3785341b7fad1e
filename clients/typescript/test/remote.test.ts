import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, beforeEach, test } from "node:test";
import { setImmediate } from "node:timers/promises";
import { status } from "@grpc/grpc-js";
import { trace } from "@opentelemetry/api";
import { NodeTracerProvider } from "@opentelemetry/sdk-trace-node";
import { Client, type ClientOptions } from "../src/index.js";
import { book } from "./support/histories.js";
import { startServer, TOP, temporaryFolder } from "./support/processes.js";
import { startRelay } from "./support/relay.js";

const server = await startServer(["--max-request-size", "100KB"]);
const relay = await startRelay(server.address);
const CHAT = { format: "openai_chat", budget: 3000 } as const;
beforeEach(() => {
  relay.calls.length = 0;
});
after(() => {
  relay.stop();
  return server.stop();
});

function fit(target: string, options: ClientOptions = {}, signal?: AbortSignal, body = book(1)) {
  const client = new Client(target, options);
  return client.fit(body, { ...CHAT, signal }).finally(() => client.close());
}

test("a server that is down is an error, and the provider is not called", async () => {
  const gone = await startRelay(server.address);
  gone.stop();
  const chat = new Client(gone.address, { timeoutMs: 500, retries: 1_000_000 }).conversation(CHAT);
  await assert.rejects(
    chat.send(book(1), () => assert.fail("the request was sent on")),
    { name: "Unavailable", message: new RegExp(`no answer from fitcontext at ${gone.address}`) },
  );
});

test("a lost connection is retried as often as allowed, and a refusal never", async () => {
  relay.faults.push(status.UNAVAILABLE, status.UNAVAILABLE);
  assert.equal((await fit(relay.address, { retries: 2 })).stage, "NONE");
  relay.faults.push(status.UNAVAILABLE, status.UNAVAILABLE);
  await assert.rejects(fit(relay.address, { retries: 1 }), { name: "Unavailable", reason: "UNAVAILABLE" });
  relay.faults.push(status.PERMISSION_DENIED);
  await assert.rejects(fit(relay.address), { name: "FitContextError", reason: "PERMISSION_DENIED" });
  assert.equal(relay.calls.length, 3 + 2 + 1);
});

test("a signal ends a call with its own reason", async () => {
  const [controller, reason] = [new AbortController(), new Error("The user left.")];
  relay.faults.push("hang");
  const call = fit(relay.address, {}, controller.signal);
  while (relay.calls.length === 0) await setImmediate();
  controller.abort(reason);
  await assert.rejects(call, reason);
  await assert.rejects(fit(relay.address, {}, controller.signal), reason);
  assert.equal(relay.calls.length, 1);
});

test("a server that hangs runs into the deadline", async (t) => {
  const silent = await startRelay(server.address);
  t.after(silent.stop);
  silent.faults.push("hang");
  await assert.rejects(fit(silent.address, { timeoutMs: 200 }), { name: "Unavailable", reason: "DEADLINE_EXCEEDED" });
});

test("too large a request and a closed client say so", async () => {
  await assert.rejects(fit(server.address, {}, undefined, book(100)), { reason: "LIMIT_EXCEEDED" });
  const client = new Client(server.address);
  client.close();
  await assert.rejects(client.fit(book(1), CHAT), { reason: "CLOSED" });
});

test("a request declares its size", async () => {
  await fit(relay.address);
  const { headers, size } = relay.calls[0]!;
  assert.deepEqual(headers.get("fitcontext-request-bytes"), [String(size)]);
});

test("the active trace goes with the call", async () => {
  new NodeTracerProvider().register();
  await trace.getTracer("agent").startActiveSpan("step", async (span) => {
    await fit(relay.address);
    const { traceId, spanId } = span.spanContext();
    assert.deepEqual(relay.calls[0]?.headers.get("traceparent"), [`00-${traceId}-${spanId}-01`]);
  });
});

test("mutual TLS and a token that is rotated", async (t) => {
  const folder = temporaryFolder();
  execFileSync(join(TOP, ".venv/bin/python"), ["-m", "trustme", "--quiet", "--dir", folder]);
  const [caFile, certFile, keyFile, tokens, tokenFile] = [
    join(folder, "client.pem"),
    join(folder, "server.pem"),
    join(folder, "server.key"),
    join(folder, "tokens"),
    join(folder, "token"),
  ];
  const token = "a-token-that-is-long-enough-to-be-safe";
  writeFileSync(tokens, `${token}\n`);
  const flags = ["--tls-cert-file", certFile, "--tls-key-file", keyFile, "--tls-client-ca-file", caFile];
  const secure = await startServer([...flags, "--token-file", tokens]);
  t.after(secure.stop);
  const target = secure.address.replace("127.0.0.1", "localhost");
  const tls = { ca: readFileSync(caFile), cert: readFileSync(certFile, "utf8"), key: readFileSync(keyFile) };

  assert.equal((await fit(target, { tls, token })).stage, "NONE");
  await assert.rejects(fit(target, { tls: { ca: tls.ca }, token, retries: 0 }), { name: "Unavailable" });
  await assert.rejects(fit(target, { tls: { ...tls, ca: undefined }, token, retries: 0 }), /unable to verify/);
  await assert.rejects(fit(target, { tls, token: "two\nlines" }), { message: "the token must be one line of ASCII" });

  const client = new Client(target, { tls, tokenFile });
  t.after(() => client.close());
  writeFileSync(tokenFile, "an-old-token\n");
  await assert.rejects(client.fit(book(1), CHAT), { reason: "UNAUTHENTICATED" });
  writeFileSync(tokenFile, `${token}\n`);
  assert.equal((await client.fit(book(1), CHAT)).stage, "NONE");
});
