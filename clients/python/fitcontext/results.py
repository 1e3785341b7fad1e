"""What the calls return. The enums' values are those of the contract."""

from dataclasses import dataclass, field
from enum import Enum
from typing import Any

from fitcontext.v1 import context_service_pb2 as pb


class Stage(Enum):
    NONE = pb.STAGE_NONE
    CLEAR_TOOL_RESULTS = pb.STAGE_CLEAR_TOOL_RESULTS
    KEEP_TURNS = pb.STAGE_KEEP_TURNS
    KEEP_ROUNDS = pb.STAGE_KEEP_ROUNDS
    TRUNCATE = pb.STAGE_TRUNCATE


class CursorStatus(Enum):
    USED = pb.CURSOR_STATUS_USED
    ABSENT = pb.CURSOR_STATUS_ABSENT
    MISMATCH = pb.CURSOR_STATUS_MISMATCH


class ErrorKind(Enum):
    CONTEXT_OVERFLOW = pb.ERROR_KIND_CONTEXT_OVERFLOW
    INVALID_REQUEST = pb.ERROR_KIND_INVALID_REQUEST
    RATE_LIMITED = pb.ERROR_KIND_RATE_LIMITED
    TRANSIENT = pb.ERROR_KIND_TRANSIENT
    AUTH = pb.ERROR_KIND_AUTH
    QUOTA = pb.ERROR_KIND_QUOTA
    UNKNOWN = pb.ERROR_KIND_UNKNOWN


class Fit:
    """A view of a conversation. `body` is the request to send; its unchanged messages are your own objects."""

    def __init__(self, body: Any, answer: pb.Fit) -> None:
        self.body = body
        self.stage = Stage(answer.stage)
        self.tokens = answer.tokens
        self.tokens_before = answer.tokens_before
        self.prefix_changed = answer.prefix_changed
        self.cache_hits = answer.cache_hit_count
        self.cursor = answer.cursor
        self.cursor_status = CursorStatus(answer.cursor_status)
        self.agent_notice = answer.agent_notice
        self._answer = answer

    @property
    def cleared(self) -> list[int]:
        """The indexes, in your history, of messages with a cleared result."""
        return list(self._answer.cleared_indexes)

    @property
    def shortened(self) -> list[int]:
        return list(self._answer.shortened_indexes)

    @property
    def dropped(self) -> list[int]:
        return [index for run in self._answer.dropped_ranges for index in range(run.start, run.end)]

    def __repr__(self) -> str:
        return f"Fit(stage={self.stage.name}, tokens={self.tokens}, tokens_before={self.tokens_before})"


@dataclass(frozen=True)
class Estimate:
    """The best estimate of a request. Fitting adds `margin_tokens` to it."""

    tokens: int
    message_tokens: list[int] = field(repr=False)
    tokenizer: str
    exact: bool
    margin_tokens: int


@dataclass(frozen=True)
class Diagnosis:
    """What a provider's error means. `limit` and `actual` are tokens, or None where the provider gives none."""

    kind: ErrorKind
    retryable: bool
    alert: bool
    limit: int | None
    actual: int | None
    user_message: str
