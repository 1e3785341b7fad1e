/** What the calls return. */

import * as pb from "./generated/fitcontext/v1/context_service_pb.js";

type NameIn<Enum> = Exclude<keyof Enum, "UNSPECIFIED">;
export type Stage = NameIn<typeof pb.Stage>;
export type CursorStatus = NameIn<typeof pb.CursorStatus>;
export type ErrorKind = NameIn<typeof pb.ErrorKind>;

/** A view of a conversation. Indexes count the messages of your history. */
export interface Fit<Body> {
  /** The request to send. Its unchanged messages are your own objects. */
  body: Body;
  /** The deepest stage that shapes the view. */
  stage: Stage;
  tokens: number;
  tokensBefore: number;
  /** The view does not extend the last one, so the provider reads some of it again. */
  prefixChanged: boolean;
  cleared: number[];
  shortened: number[];
  /** `end` is one past the last index. */
  dropped: { start: number; end: number }[];
  cacheHits: number;
  cursor: string;
  cursorStatus: CursorStatus;
  /** The text that the option of that name added. */
  agentNotice: string;
}

/** The best estimate of a request. Fitting adds `marginTokens` to it. */
export interface Estimate {
  tokens: number;
  messageTokens: number[];
  tokenizer: string;
  exact: boolean;
  marginTokens: number;
}

/** What a provider's error means. `limit` and `actual` are tokens, where the provider gives them. */
export interface Diagnosis {
  kind: ErrorKind;
  retryable: boolean;
  /** Whether it is an outage worth alerting on. */
  alert: boolean;
  limit: number | undefined;
  actual: number | undefined;
  userMessage: string;
}

/** @internal */
export function toFit<Body>(body: Body, answer: pb.Fit): Fit<Body> {
  return {
    body,
    stage: pb.Stage[answer.stage] as Stage,
    tokens: answer.tokens,
    tokensBefore: answer.tokensBefore,
    prefixChanged: answer.prefixChanged,
    cleared: answer.clearedIndexes,
    shortened: answer.shortenedIndexes,
    dropped: answer.droppedRanges.map(({ start, end }) => ({ start, end })),
    cacheHits: answer.cacheHitCount,
    cursor: answer.cursor,
    cursorStatus: pb.CursorStatus[answer.cursorStatus] as CursorStatus,
    agentNotice: answer.agentNotice,
  };
}

/** @internal */
export function toEstimate({ tokens, entryTokens, tokenizer, exact, marginTokens }: pb.Estimate): Estimate {
  return { tokens, messageTokens: entryTokens, tokenizer, exact, marginTokens };
}

/** @internal */
export function toDiagnosis(answer: pb.ClassifyErrorResponse): Diagnosis {
  const { retryable, alert, limit, actual, userMessage } = answer;
  return { kind: pb.ErrorKind[answer.kind] as ErrorKind, retryable, alert, limit, actual, userMessage };
}
