/** Calls to a server: the channel, its credentials, retries, and gRPC's errors as ours. */

import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { type DescMessage, type DescMethod, fromBinary, type MessageShape, toBinary } from "@bufbuild/protobuf";
import { Client, credentials, Metadata, type ServiceError, status } from "@grpc/grpc-js";
import { errorFor, FitContextError, Unavailable } from "./errors.js";
import type { ClientOptions } from "./options.js";

// The default balancing, pick_first, keeps one connection, so that one replica's cache stays warm.
const CHANNEL_OPTIONS = {
  "grpc.max_receive_message_length": -1,
  "grpc.enable_retries": 0,
  "grpc.enable_channelz": 0,
  "grpc.initial_reconnect_backoff_ms": 100,
  "grpc.max_reconnect_backoff_ms": 1000,
  "grpc.use_local_subchannel_pool": 1,
};
const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 2000;

type Method<In, Out> = Pick<DescMethod, "name" | "parent"> & { input: In; output: Out };

export class Remote {
  readonly #channel: Client;
  readonly #target: string;
  readonly #options: ClientOptions;
  readonly #tracing = import("@opentelemetry/api").catch(() => undefined);
  #isClosed = false;

  constructor(target: string, options: ClientOptions) {
    if (!target) throw new TypeError("the target is empty: give HOST:PORT");
    const { timeoutMs, retries, token, tokenFile, tls, ...others } = options;
    for (const name in others) throw new TypeError(`unknown option ${name}`);
    const pems = tls && [tls.ca, tls.key, tls.cert].map((pem) => (pem === undefined ? null : Buffer.from(pem)));
    const security = pems ? credentials.createSsl(pems[0], pems[1], pems[2]) : credentials.createInsecure();
    this.#channel = new Client(target, security, CHANNEL_OPTIONS);
    this.#target = target;
    this.#options = { timeoutMs, retries, token, tokenFile };
  }

  newDeadline(): number {
    return Date.now() + (this.#options.timeoutMs ?? 30_000);
  }

  async call<In extends DescMessage, Out extends DescMessage>(
    method: Method<In, Out>,
    request: MessageShape<In>,
    signal: AbortSignal | undefined,
    deadline = this.newDeadline(),
  ): Promise<MessageShape<Out>> {
    const path = `/${method.parent.typeName}/${method.name}`;
    const { buffer, byteOffset, length } = toBinary(method.input, request);
    const tracing = await this.#tracing;
    for (let attempt = 0; ; attempt++) {
      signal?.throwIfAborted();
      const headers = this.#headers(length);
      tracing?.propagation.inject(tracing.context.active(), headers, { set: (_, key, text) => headers.set(key, text) });
      try {
        const answer = await this.#once(path, Buffer.from(buffer, byteOffset, length), headers, deadline, signal);
        return fromBinary(method.output, answer);
      } catch (error) {
        signal?.throwIfAborted();
        const pause = Math.min(FIRST_PAUSE_MS * 2 ** attempt, LONGEST_PAUSE_MS) * (0.8 + 0.4 * Math.random());
        const mayRetry = attempt < (this.#options.retries ?? 5) && Date.now() + pause < deadline;
        if (!(error instanceof Unavailable && mayRetry)) throw error;
        await sleep(pause, undefined, { signal }).catch(() => signal?.throwIfAborted());
      }
    }
  }

  close(): void {
    this.#isClosed = true;
    this.#channel.close();
  }

  #once(path: string, request: Buffer, headers: Metadata, deadline: number, signal?: AbortSignal): Promise<Buffer> {
    if (this.#isClosed) throw new FitContextError("the client is closed", "CLOSED");
    return new Promise((resolve, reject) => {
      const cancel = () => call.cancel();
      const same = (bytes: Buffer) => bytes;
      const call = this.#channel.makeUnaryRequest(path, same, same, request, headers, { deadline }, (error, answer) => {
        signal?.removeEventListener("abort", cancel);
        if (error) reject(this.#explain(error));
        else resolve(answer!);
      });
      signal?.addEventListener("abort", cancel);
    });
  }

  #headers(requestBytes: number): Metadata {
    const headers = new Metadata();
    headers.set("fitcontext-request-bytes", String(requestBytes)); // A server with no room says so before the upload.
    const { token, tokenFile } = this.#options;
    const bearer = (tokenFile ? readFileSync(tokenFile, "utf8") : token)?.trim();
    // gRPC's own complaint would quote the token.
    if (bearer && /[^ -~]/.test(bearer)) throw new TypeError("the token must be one line of ASCII");
    if (bearer) headers.set("authorization", `Bearer ${bearer}`);
    return headers;
  }

  #explain({ code, details, metadata }: ServiceError): FitContextError {
    const [reason] = metadata.get("fitcontext-reason");
    if (reason) {
      const [fields = "{}"] = metadata.get("fitcontext-details");
      return errorFor(String(reason), details, JSON.parse(String(fields)));
    }
    if (code === status.RESOURCE_EXHAUSTED) {
      return errorFor("LIMIT_EXCEEDED", `the request is too large for the server: ${details}`);
    }
    // grpc-js reports some broken connections as INTERNAL. The server's own faults carry a reason.
    const isLost = code === status.CANCELLED || code === status.INTERNAL;
    return errorFor(isLost ? "UNAVAILABLE" : status[code], `no answer from fitcontext at ${this.#target}: ${details}`);
  }
}
