type Details = Readonly<Record<string, string>>;

/** Branch on the class or on `reason`, such as "MALFORMED". `details` may hold the message's `index` and the `field`. */
export class FitContextError extends Error {
  override name = "FitContextError";

  constructor(
    message: string,
    readonly reason: string,
    readonly details: Details = {},
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

/** What must stay in the conversation does not fit. */
export class ContextTooLong extends FitContextError {
  override name = "ContextTooLong";

  /** Words to show the end user. */
  get userMessage(): string {
    return this.details.userMessage ?? "";
  }

  /** The smallest budget that would do. */
  get minBudget(): number {
    return Number(this.details.minBudget);
  }
}

/** The server gave no answer within the deadline and the retries. */
export class Unavailable extends FitContextError {
  override name = "Unavailable";
}

export function errorFor(reason: string, message: string, details?: Details): FitContextError {
  if (["UNAVAILABLE", "OVERLOADED", "DEADLINE_EXCEEDED"].includes(reason)) {
    return new Unavailable(message, reason, details);
  }
  return new (reason === "CONTEXT_TOO_LONG" ? ContextTooLong : FitContextError)(message, reason, details);
}
