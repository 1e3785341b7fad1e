import { create } from "@bufbuild/protobuf";
import { Conversation } from "./conversation.js";
import { FitContextError } from "./errors.js";
import * as pb from "./generated/fitcontext/v1/context_service_pb.js";
import {
  type CallOptions,
  type ClientOptions,
  type CountOptions,
  type FitOptions,
  requestTemplate,
} from "./options.js";
import { Remote } from "./remote.js";
import { type Body, readRequest } from "./requests.js";
import { type Diagnosis, type Estimate, type Fit, toDiagnosis, toEstimate } from "./results.js";
import { Uploads } from "./uploads.js";

const { classifyError, estimateTokens } = pb.ContextService.method;

/** A connection to a fitcontext server. One serves any number of conversations. */
export class Client {
  /** @internal */
  readonly remote: Remote;

  /** `target` is HOST:PORT. The connection is made on first use. */
  constructor(target: string, options: ClientOptions = {}) {
    this.remote = new Remote(target, options);
  }

  /** Holds the cursor, and sends each message only once. */
  conversation(options: FitOptions): Conversation {
    return new Conversation(this, options);
  }

  /** Fits one request, keeping nothing. */
  fit(body: string, options: FitOptions & CallOptions): Promise<Fit<string>>;
  fit<B extends Body>(body: B, options: FitOptions & CallOptions): Promise<Fit<B>>;
  async fit(body: Body, { signal, ...options }: FitOptions & CallOptions): Promise<Fit<Body>> {
    return this.conversation(options).fit(body, { signal });
  }

  async estimate(body: Body, { signal, ...options }: CountOptions & CallOptions): Promise<Estimate> {
    const template = requestTemplate(options).conversation;
    const given = readRequest(body, options.format);
    const value = { ...template, ...new Uploads(given).write(given, options.format === "typed") };
    return this.#estimate({ case: "conversation", value }, signal);
  }

  /** The tokens of each text, with no overhead. */
  async estimateTexts(
    texts: readonly string[],
    { model, tokenizer, signal }: Pick<CountOptions, "model" | "tokenizer"> & CallOptions = {},
  ): Promise<number[]> {
    if (!Array.isArray(texts)) throw new TypeError("texts must be an array of strings");
    const value = create(pb.TextsSchema, { texts, model, tokenizer });
    return (await this.#estimate({ case: "texts", value }, signal)).messageTokens;
  }

  /** What a provider's error means. An error in a stream has no status. */
  async classifyError(status: number | null | undefined, text: string, options: CallOptions = {}): Promise<Diagnosis> {
    const request = create(classifyError.input, { httpStatus: status ?? 0, text });
    return toDiagnosis(await this.remote.call(classifyError, request, options.signal));
  }

  close(): void {
    this.remote.close();
  }

  async #estimate(input: pb.EstimateTokensRequest["input"], signal?: AbortSignal): Promise<Estimate> {
    const { result } = await this.remote.call(estimateTokens, create(estimateTokens.input, { input }), signal);
    if (result.case === "estimate") return toEstimate(result.value);
    throw new FitContextError("the server asked for bodies that it had been sent", "INTERNAL");
  }
}
