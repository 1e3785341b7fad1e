/** Middleware for the Vercel AI SDK. */

import type { LanguageModelMiddleware } from "ai";
import type { Client } from "../client.js";
import type { Conversation } from "../conversation.js";
import { FitContextError } from "../errors.js";
import type { FitOptions } from "../options.js";
import type { Fit } from "../results.js";
import { fromTyped } from "./from-typed.js";
import { RecentConversations } from "./recent.js";
import type { Params } from "./shapes.js";
import { toTyped } from "./to-typed.js";

export interface MiddlewareOptions extends Omit<FitOptions, "format" | "cursor"> {
  /** How many histories are remembered, 100 by default. One that was forgotten is sent and worked out afresh. */
  maxConversations?: number;
  /** Called with each view before it is sent. */
  onFit?: (fit: Fit<Params>) => void;
}

interface Step {
  conversation: Conversation;
  deliver<Reply>(call: (params: Params) => PromiseLike<Reply>): Promise<Reply>;
}

/** Fits every prompt of the wrapped model to the budget. */
export function fitContext(client: Client, options: MiddlewareOptions): LanguageModelMiddleware {
  const { maxConversations = 100, onFit, ...fitOptions } = options;
  const blank = client.conversation({ ...fitOptions, format: "typed" });
  const recent = new RecentConversations(maxConversations);
  const steps = new WeakMap<Params, Step>();

  return {
    specificationVersion: "v3",

    async transformParams({ params, model: { modelId } }) {
      refuseStoredHistory(params);
      const typed = toTyped(params, modelId);
      const conversation = recent.continuing(modelId, typed.messages) ?? blank.fork();
      const fit = await conversation.fit(typed, { signal: params.abortSignal });
      recent.keep(modelId, conversation);
      const restore = (view: typeof typed): Params => {
        const body = { ...params, prompt: fromTyped(view.messages, typed.messages, params.prompt) };
        onFit?.({ ...conversation.lastFit!, body });
        return body;
      };
      const fitted = restore(fit.body);
      steps.set(fitted, {
        conversation,
        deliver: (call) =>
          conversation.deliver(
            typed,
            fit,
            (view) => call(view === fit.body ? fitted : restore(view)),
            params.abortSignal,
          ),
      });
      return fitted;
    },

    async wrapGenerate({ params, model }) {
      const { conversation, deliver } = steps.get(params)!;
      const result = await deliver((fitted) => model.doGenerate(fitted));
      if (!result.content.some(ranAtProvider)) conversation.glean(result.usage.inputTokens.total);
      return result;
    },

    async wrapStream({ params, model }) {
      const { conversation, deliver } = steps.get(params)!;
      const result = await deliver((fitted) => model.doStream(fitted));
      let coversMore = false;
      const stream: typeof result.stream = result.stream.pipeThrough(
        new TransformStream({
          transform(part, controller) {
            coversMore ||= ranAtProvider(part);
            if (part.type === "finish" && !coversMore) conversation.glean(part.usage.inputTokens.total);
            controller.enqueue(part);
          },
        }),
      );
      return { ...result, stream };
    },
  };
}

/** With one of these options, usage covers messages that were never seen here. */
function refuseStoredHistory({ providerOptions = {} }: Params): void {
  for (const [provider, options] of Object.entries(providerOptions)) {
    const option = ["previousResponseId", "conversation"].find((name) => options?.[name]);
    if (!option) continue;
    const field = `providerOptions.${provider}.${option}`;
    const problem = `${field} leaves the history with the provider, where it cannot be fitted: send all of it`;
    throw new FitContextError(problem, "HISTORY_ON_SERVER", { field });
  }
}

/** The usage of a call in which the provider ran a tool covers more than the prompt. */
function ranAtProvider(part: { type: string; providerExecuted?: boolean }): boolean {
  return part.providerExecuted === true;
}
