"""Finds the conversation that a request continues, for hooks that see many conversations mixed.

A thread id is not enough: it may be missing, sub-agents share their parent's, and users go back and branch. So each
fitted history leaves its cursor under a hash of that history, and a request goes on from the longest one that it
starts with. Resuming takes nothing away but the record of what the server was sent, so branches and twins do not
disturb each other.
"""

from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate
from threading import Lock
from typing import Any, NamedTuple

from fitcontext.exchanges import SessionHolder

MAX_CONVERSATIONS = 256
_CURSORS_PER_CONVERSATION = 200
# Agents move cache marks on every call, and turn a string into a text block to carry one.
_UNSTABLE_KEYS = frozenset({"cache_control", "prompt_cache_breakpoint", "type"})


class Step(NamedTuple):
    """One fitted request, to which the provider's answer can be credited."""

    key: int
    cursor: str


class Trail(NamedTuple):
    """The keys of a history."""

    prefixes: list[int]  # Shortest first.
    thread: int | None  # Of its thread's latest step, where there is a thread.


@dataclass(slots=True)
class _Record:
    key: int
    cursor: str
    usage: Mapping[str, Any] | None = None
    overflow: str | None = None


def fingerprint(message: Any) -> int:
    """Only finds a cursor: the server checks the cursor against the history itself."""
    leaves, pending = [], [message]
    for value in pending:
        if type(value) is str:
            leaves.append(value)
        elif isinstance(value, dict):
            pending += [item for key, item in value.items() if key not in _UNSTABLE_KEYS]
        elif isinstance(value, list | tuple):
            pending += value
        elif value is not None:
            leaves.append(repr(value))
    return hash(tuple(sorted(map(hash, leaves))))


def trail_of(owner: Hashable, thread: str | None, fingerprints: Iterable[int]) -> Trail:
    """Leave system messages out of `fingerprints`, as many agents write them afresh for each call."""
    seed, *prefixes = accumulate(fingerprints, lambda *pair: hash(pair), initial=hash((owner, thread)))
    prefixes = prefixes or [seed]
    return Trail(prefixes, hash((prefixes[0],)) if thread else None)


class Steps[C: SessionHolder]:
    """Forgets the least recently used. Threads may share it."""

    def __init__(self, max_conversations: int = MAX_CONVERSATIONS) -> None:
        if max_conversations < 1:
            raise ValueError("max_conversations must be at least 1")
        self._max_conversations = max_conversations
        self._records: OrderedDict[int, _Record] = OrderedDict()
        self._idle: OrderedDict[int, C] = OrderedDict()  # These hold text, so far fewer are kept.
        self._lock = Lock()

    def resume(self, trail: Trail, start: Callable[[str | None], C]) -> C:
        """A conversation for the caller alone, until `keep`. `start` makes one from a cursor."""
        with self._lock:
            # The thread's latest step serves agents that end each request with a message that they do not store.
            keys = (*reversed(trail.prefixes), trail.thread)
            record = next((self._records[key] for key in keys if key and key in self._records), None)
            idle = self._idle.pop(record.key, None) if record else None
        if record is None:
            return start(None)
        conversation = idle if idle and idle.cursor == record.cursor else start(record.cursor)
        # A repeated request must get the same view, as either reply's reasoning may come back bound to it.
        is_repeat = record.key == trail.prefixes[-1]
        conversation._glean(None if is_repeat else record.usage, record.overflow)
        return conversation

    def keep(self, trail: Trail, conversation: C) -> Step:
        step = Step(trail.prefixes[-1], conversation.cursor)
        with self._lock:
            record = self._find(step) or _Record(*step)
            for key in (step.key, trail.thread):
                if key is not None:
                    _put(self._records, key, record, self._max_conversations * _CURSORS_PER_CONVERSATION)
            _put(self._idle, step.key, conversation, self._max_conversations)
        return step

    def report(self, step: Step, usage: Mapping[str, Any] | None = None, *, overflow: str | None = None) -> None:
        with self._lock:
            if record := self._find(step):
                record.usage, record.overflow = usage, overflow

    def _find(self, step: Step) -> _Record | None:
        record = self._records.get(step.key)
        return record if record and record.cursor == step.cursor else None


def _put(entries: OrderedDict[int, Any], key: int, value: Any, limit: int) -> None:
    entries[key] = value
    entries.move_to_end(key)
    if len(entries) > limit:
        entries.popitem(last=False)
