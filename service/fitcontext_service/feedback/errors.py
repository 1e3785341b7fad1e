"""Tells from a provider's status and error text what went wrong, and what to do about it.

Words outrank the status: an overflow comes as 400, 413, 422 or 500, an empty balance as 400, 402, 403 or 429.
"""

from dataclasses import dataclass
from enum import Enum, auto

from fitcontext_service.feedback import wording
from fitcontext_service.feedback.token_counts import TokenCounts, read_token_counts


class ErrorKind(Enum):
    CONTEXT_OVERFLOW = auto()
    INVALID_REQUEST = auto()
    RATE_LIMITED = auto()
    TRANSIENT = auto()
    AUTH = auto()
    QUOTA = auto()
    UNKNOWN = auto()


@dataclass(frozen=True)
class Diagnosis:
    """The four counts are in tokens, and are set only for an overflow whose text gives them."""

    kind: ErrorKind
    retryable: bool  # The same request may succeed after a short wait.
    alert: bool  # An outage that an operator should hear of.
    limit: int | None
    actual: int | None  # The input alone; None where the provider gives only a lower bound.
    reserved_output: int | None
    excess: int | None
    user_message: str


TOO_LONG_MESSAGE = (
    "This conversation has grown too long for the model to read at once. "
    "Please start a new chat for the next step. Everything made so far stays."
)
_LITTLE_ROOM_MESSAGE = (
    "The app sets aside so much room for the model's reply that little is left for the conversation. "
    "A new chat will fill up quickly too, until the reply length setting is lowered. Everything made so far stays."
)
_NO_ROOM_MESSAGE = (
    "The app sets aside so much room for the model's reply that none is left for the conversation. "
    "The reply length setting has to be lowered. Everything made so far stays."
)
_OVER_RATE_LIMIT_MESSAGE = (
    "This request is larger than the account may send at one time, so waiting will not help. "
    "It needs a shorter conversation or a higher rate limit."
)
_MESSAGES = {
    ErrorKind.INVALID_REQUEST: "The model's provider could not accept this request. Sending it again will not help.",
    ErrorKind.RATE_LIMITED: "The model is getting too many requests. Please try again in a moment.",
    ErrorKind.TRANSIENT: "The model is unavailable right now. Please try again in a moment.",
    ErrorKind.AUTH: "The model's provider refused access. The app's credentials or permissions need attention.",
    ErrorKind.QUOTA: "The account's allowance for this model is used up. It has to renew or be raised first.",
    ErrorKind.UNKNOWN: "Something went wrong while calling the model.",
}

_OUTAGES = {ErrorKind.TRANSIENT, ErrorKind.AUTH, ErrorKind.QUOTA, ErrorKind.UNKNOWN}
_KIND_BY_STATUS = {
    401: ErrorKind.AUTH,
    402: ErrorKind.QUOTA,
    403: ErrorKind.AUTH,
    407: ErrorKind.AUTH,
    408: ErrorKind.TRANSIENT,
    409: ErrorKind.TRANSIENT,  # A lock timeout: the providers' own SDKs retry it.
    424: ErrorKind.TRANSIENT,  # Bedrock: the model failed.
    498: ErrorKind.TRANSIENT,  # Groq: no spare capacity.
    499: ErrorKind.TRANSIENT,
    501: ErrorKind.INVALID_REQUEST,
}
_NEARLY_ALL = 0.9


def classify_error(status: int | None, text: str) -> Diagnosis:
    """`text` is a response body, a printed exception or a bare message. None of it is quoted in the result."""
    words = wording.normalize(text)
    kind = _kind(_error_status(status, words), words)
    counts, retryable = TokenCounts(), kind in (ErrorKind.RATE_LIMITED, ErrorKind.TRANSIENT)
    if kind is ErrorKind.CONTEXT_OVERFLOW:
        counts = read_token_counts(words)
        message = _overflow_message(counts)
    elif kind is ErrorKind.RATE_LIMITED and _larger_than_rate_limit(words):
        retryable, message = False, _OVER_RATE_LIMIT_MESSAGE
    else:
        message = _MESSAGES[kind]
    return Diagnosis(
        kind, retryable, kind in _OUTAGES, counts.limit, counts.actual, counts.reserved_output, counts.excess, message
    )


def _error_status(status: int | None, words: str) -> int | None:
    """An error inside a stream comes with status 200, and a printed exception with none; both may name one."""
    if status is not None and 400 <= status <= 599:
        return status
    named = wording.HTTP_STATUS.search(words)
    return int(named[1]) if named else None


def _kind(status: int | None, words: str) -> ErrorKind:
    if status != 429:
        if wording.MALFORMED.search(words):
            return ErrorKind.INVALID_REQUEST
        if wording.SIZE_LIMIT.search(words) and not wording.RATE_LIMIT.search(words):
            return ErrorKind.INVALID_REQUEST
        if wording.CERTAIN_OVERFLOW.search(words):
            return _overflow_kind(words)
    # Rate limits and quotas also speak of too many tokens, and advise a shorter prompt.
    if kind := _allowance_kind(status, words):
        return kind
    if wording.AUTH.search(words):
        return ErrorKind.AUTH
    if wording.OVERFLOW.search(words):
        return _overflow_kind(words)
    if status is None:
        return _kind_without_status(words)
    if status == 500 and wording.INVALID.search(words):
        return ErrorKind.INVALID_REQUEST  # Gateways report an upstream refusal as their own failure.
    if status == 400 and wording.SERVER_FAULT.search(words):
        return ErrorKind.TRANSIENT  # Cerebras reports its own failure as a bad request.
    return _KIND_BY_STATUS.get(status, ErrorKind.TRANSIENT if status >= 500 else ErrorKind.INVALID_REQUEST)


def _overflow_kind(words: str) -> ErrorKind:
    only_output = wording.OUTPUT_LIMIT.search(words) and not wording.INPUT_BLAMED.search(words)
    return ErrorKind.INVALID_REQUEST if only_output else ErrorKind.CONTEXT_OVERFLOW


def _allowance_kind(status: int | None, words: str) -> ErrorKind | None:
    if wording.SPENT.search(words):
        return ErrorKind.QUOTA
    if wording.QUOTA.search(words):
        # Google and others call a limit for each minute a quota too.
        return ErrorKind.RATE_LIMITED if wording.SHORT_PERIOD.search(words) else ErrorKind.QUOTA
    if wording.RATE_LIMIT.search(words):
        return ErrorKind.RATE_LIMITED
    if status == 429:
        return ErrorKind.TRANSIENT if wording.OVERLOADED.search(words) else ErrorKind.RATE_LIMITED
    return None


def _kind_without_status(words: str) -> ErrorKind:
    for pattern, kind in (
        (wording.OVERLOADED, ErrorKind.TRANSIENT),
        (wording.INVALID, ErrorKind.INVALID_REQUEST),
        (wording.OUTPUT_LIMIT, ErrorKind.INVALID_REQUEST),
        (wording.TRANSIENT, ErrorKind.TRANSIENT),
        (wording.COMPLAINT, ErrorKind.INVALID_REQUEST),
    ):
        if pattern.search(words):
            return kind
    return ErrorKind.UNKNOWN


def _larger_than_rate_limit(words: str) -> bool:
    if numbers := wording.LIMIT_AND_REQUESTED.search(words):
        return int(numbers[2]) > int(numbers[1])
    return bool(wording.LARGER_THAN_RATE_LIMIT.search(words))


def _overflow_message(counts: TokenCounts) -> str:
    if counts.limit and counts.reserved_output:
        if counts.reserved_output >= counts.limit:
            return _NO_ROOM_MESSAGE
        if counts.reserved_output >= _NEARLY_ALL * counts.limit:
            return _LITTLE_ROOM_MESSAGE
    return TOO_LONG_MESSAGE
