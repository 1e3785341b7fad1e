"""A message as the planner sees it: its place in the conversation, and what it costs with one model."""

from enum import IntEnum

from msgspec import Struct

from fitcontext_service.fitting.load import Load, pack

NO_CALLS = frozenset[int]()


class Role(IntEnum):
    SYSTEM = 0  # Instructions, and other state that stands alone. Always kept.
    USER = 1  # A real user message, which opens a turn.
    MODEL = 2
    RESULTS = 3  # What answers a model output, whichever role the provider gives it.


class Bond(IntEnum):
    """How a model output depends on the reasoning that came before it in its round."""

    NONE = 0
    LOOSE = 1  # It must be rewritten if the reasoning goes.
    FIRM = 2  # The reasoning cannot go.


class Result(Struct, frozen=True, gc=False):
    """A tool result's payload, which may be cleared or shortened."""

    call: int
    text_tokens: int
    text_bytes: int
    media: tuple[Load, ...] = ()
    stand_in: Load = 0  # What replaces the media, in a result that may hold nothing else.
    stays_whole: bool = False

    @property
    def load(self) -> Load:
        return pack(self.text_tokens, self.text_bytes) + sum(self.media)


class Item(Struct, frozen=True, gc=False):
    role: Role
    load: Load
    fingerprint: bytes  # Eight bytes. Blind to key order and cache marks.
    calls: tuple[int, ...] = ()
    protected_calls: frozenset[int] = NO_CALLS  # Their results are never cleared.
    answers: tuple[int, ...] = ()  # The calls that it cannot be parted from.
    results: tuple[Result, ...] = ()
    turn_tokens: int = 0  # Reasoning that the provider reads only until the next turn opens. Not in `load`.
    bound_reasoning: Load | None = None  # What is freed by removing reasoning that an edit has made invalid.
    only_reasoning: bool = False
    bond: Bond = Bond.NONE
    pinned: bool = False
    compacts: bool = False  # The provider ignores all that comes before it.
    continues: bool = False  # Straight after a user message, it is one more part of that.
    steers: bool = False  # Beside its results it holds words of the user's.
    ends_message: bool = False  # No later user message may be joined to it, as a limit for one message might be passed.
    cites_by_index: bool = False  # It names sources by their place in the request, which an edit may shift.
