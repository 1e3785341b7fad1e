export { Client } from "./client.js";
export type { Conversation, Feedback } from "./conversation.js";
export { ContextTooLong, FitContextError, Unavailable } from "./errors.js";
export type { CallOptions, ClientOptions, CountOptions, FitOptions, Format } from "./options.js";
export type { Body } from "./requests.js";
export type { CursorStatus, Diagnosis, ErrorKind, Estimate, Fit, Stage } from "./results.js";
export type { TypedMessage, TypedPart, TypedRequest } from "./typed.js";
