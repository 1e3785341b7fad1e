/** Reading what any provider's SDK returns or throws, without importing one. */

/** Undefined if there is no count yet, as with a stream. */
export function usageOf(reply: unknown): object | undefined {
  const hasCount = (usage: unknown): usage is object => Object.values(usage ?? {}).some(Number.isInteger);
  return [get(reply, "usage"), get(reply, "usageMetadata")].find(hasCount);
}

/** The HTTP status, if the error has one, and its text. */
export function errorReport(error: unknown): { status: number | undefined; text: string } {
  const statuses = [get(error, "status"), get(error, "statusCode"), get(get(error, "$metadata"), "httpStatusCode")];
  const body = get(error, "responseBody"); // The AI SDK leaves the body out of the message.
  return {
    status: statuses.find((status): status is number => Number.isInteger(status)),
    text: typeof body === "string" ? `${error} ${body}` : String(error),
  };
}

function get(owner: unknown, name: string): unknown {
  return (owner as Record<string, unknown> | null | undefined)?.[name];
}
