/** One conversation: its cursor, what the server has been sent, and what the provider last said. */

import type { Client } from "./client.js";
import { buildView, type Edits, usableEdits } from "./edits.js";
import { ContextTooLong, FitContextError } from "./errors.js";
import { ContextService, type FitContextRequest } from "./generated/fitcontext/v1/context_service_pb.js";
import { type CallOptions, type FitOptions, type Format, requestTemplate } from "./options.js";
import { errorReport, usageOf } from "./replies.js";
import { type Body, readRequest } from "./requests.js";
import { type Fit, toFit } from "./results.js";
import { Uploads } from "./uploads.js";
import { encode } from "./values.js";

/** What the provider said of the last view. */
export interface Feedback {
  /** Its usage object as it came, or its count of input tokens. */
  usage?: object | number | null;
  /** Its error's text, if it refused that view as too long. */
  overflow?: string;
}

// Behind a balancer each trip may reach a replica that lacks other bodies, so the last one sends them all.
const TRIPS = 4;
const NO_FEEDBACK = { case: undefined };

export class Conversation {
  readonly #client: Client;
  readonly #format: Format;
  readonly #template: ReturnType<typeof requestTemplate>;
  #cursor: string;
  #lastFit: Fit<unknown> | undefined;
  #uploads: Uploads | undefined;
  #edits: Edits = new Map();
  #feedback: FitContextRequest["feedback"] = NO_FEEDBACK;
  /** The usage was found in a reply, not given by the caller, so no call should fail over it. */
  #isGleaned = false;

  /** @internal */
  constructor(client: Client, options: FitOptions, template = requestTemplate(options)) {
    this.#client = client;
    this.#format = options.format;
    this.#template = template;
    this.#cursor = options.cursor ?? "";
  }

  /** Store this to go on in another process. */
  get cursor(): string {
    return this.#cursor;
  }

  get lastFit(): Fit<unknown> | undefined {
    return this.#lastFit;
  }

  /** Fits the provider's request, which holds the whole history and is not changed. JSON text comes back as text. */
  fit(body: string, options?: Feedback & CallOptions): Promise<Fit<string>>;
  fit<B extends Body>(body: B, options?: Feedback & CallOptions): Promise<Fit<B>>;
  async fit(body: Body, { signal, ...feedback }: Feedback & CallOptions = {}): Promise<Fit<Body>> {
    this.report(feedback);
    const deadline = this.#client.remote.newDeadline();
    const isGleaned = this.#isGleaned;
    try {
      return await this.#fit(body, deadline, signal);
    } catch (error) {
      if (!(error instanceof FitContextError && error.details.field?.startsWith("last_"))) throw error;
      this.#feedback = NO_FEEDBACK; // Or it would fail every later call.
      if (!isGleaned) throw error;
      return this.#fit(body, deadline, signal);
    }
  }

  async #fit(body: Body, deadline: number, signal?: AbortSignal): Promise<Fit<Body>> {
    const { remote } = this.#client;
    const given = readRequest(body, this.#format);
    const uploads = new Uploads(given, this.#uploads);
    const edits = usableEdits(this.#edits, given);
    const state = { cursor: this.#cursor, feedback: this.#feedback, heldEditIds: [...edits.keys()] };
    for (let trip = 1; trip <= TRIPS; trip++) {
      const conversation = { ...this.#template.conversation, ...uploads.write(given, this.#format === "typed") };
      const request = { ...this.#template, ...state, conversation };
      const { result, digests } = await remote.call(ContextService.method.fitContext, request, signal, deadline);
      if (digests) uploads.confirm(digests);
      if (result.case === "fit") {
        const fit = toFit(buildView(given, result.value, edits), result.value);
        [this.#cursor, this.#lastFit, this.#feedback] = [fit.cursor, fit, NO_FEEDBACK];
        [this.#uploads, this.#edits] = [uploads, edits];
        return fit;
      }
      const isNextLast = trip === TRIPS - 1;
      const asked = isNextLast ? given.messages.keys() : (result.value?.indexes ?? []);
      uploads.needed = [...new Set([...(trip > 1 ? uploads.needed : []), ...asked])].sort((a, b) => a - b);
      uploads.needsEnvelope = isNextLast || Boolean(result.value?.envelope) || (trip > 1 && uploads.needsEnvelope);
    }
    throw new FitContextError("the server asked for bodies that it had been sent", "INTERNAL");
  }

  /** Keeps what the provider said of the last view for the next fit, such as the usage at the end of a stream. */
  report({ usage, overflow }: Feedback): void {
    if (overflow !== undefined) {
      this.#feedback = { case: "lastOverflowText", value: overflow };
    } else if (usage != null) {
      const counts = typeof usage === "number" ? { input_tokens: usage } : usage;
      this.#feedback = { case: "lastUsageJson", value: encode(counts) };
      this.#isGleaned = false;
    }
  }

  /** @internal Reports usage that is dropped if the server cannot read it. */
  glean(usage: Feedback["usage"]): void {
    this.report({ usage });
    if (usage != null) this.#isGleaned = true;
  }

  /** Fits, calls the provider and learns from its usage. If it finds the request too long, fits tighter, once. */
  async send<B extends Body, Reply>(
    body: B,
    call: (fitted: B) => Reply | PromiseLike<Reply>,
    { signal }: CallOptions = {},
  ): Promise<Reply> {
    const reply = await this.deliver(body, await this.fit(body, { signal }), call, signal);
    this.glean(usageOf(reply));
    return reply;
  }

  /** @internal */
  async deliver<B extends Body, Reply>(
    body: B,
    fit: Fit<B>,
    call: (fitted: B) => Reply | PromiseLike<Reply>,
    signal?: AbortSignal,
    isRetry = false,
  ): Promise<Reply> {
    try {
      return await call(fit.body);
    } catch (error) {
      const { status, text } = errorReport(error);
      const diagnosis = await this.#client.classifyError(status, text, { signal }).catch(() => undefined);
      if (diagnosis?.kind !== "CONTEXT_OVERFLOW") throw error;
      this.report({ overflow: text });
      if (!isRetry) return this.deliver(body, await this.fit(body, { signal }), call, signal, true);
      const message = "the provider refused the request as too long, and again once it was fitted tighter";
      const details = { userMessage: diagnosis.userMessage, minBudget: String(fit.tokens), exceeded: "ceiling" };
      throw new ContextTooLong(message, "CONTEXT_TOO_LONG", details, { cause: error });
    }
  }

  /** @internal What was last fitted. */
  get history(): Pick<Uploads, "length" | "isPrefixOf"> | undefined {
    return this.#uploads;
  }

  /** @internal A conversation that goes on from here and leaves this one as it is. */
  fork(): Conversation {
    const options = { format: this.#format, budget: this.#template.budget, cursor: this.#cursor };
    const fork = new Conversation(this.#client, options, this.#template);
    [fork.#uploads, fork.#edits, fork.#feedback] = [this.#uploads, this.#edits, this.#feedback];
    fork.#isGleaned = this.#isGleaned;
    return fork;
  }
}
