"""A cut: a few numbers that say what a view leaves out, and the messages that those numbers keep."""

from bisect import bisect_left, bisect_right
from typing import Annotated

from msgspec import Meta, Struct

from fitcontext_service.fitting.item import Role
from fitcontext_service.fitting.ledger import Ledger

type Count = Annotated[int, Meta(ge=0, le=1 << 46)]
type Spans = list[tuple[int, int]]
MAX_KEPT_REQUESTS = 64


class Cut(Struct, frozen=True, array_like=True):
    """Stored in cursors: a field's place and meaning never change."""

    made_at: Count = 0  # The length of the history then. Later messages are in the view as they came.
    cleared_from: Count = 0  # Of the results worth clearing, those in this range are cleared.
    cleared_until: Count = 0
    keep_from: Count = 0  # Every message from here on is kept.
    keep_until: Count = 0  # And every message before this: the earliest rounds.
    requests_from: Count = 0  # From this one on, the user's requests of up to `request_tokens` are kept too.
    request_tokens: Count = 0
    shorten_from: Count = 0  # Results from this message up to `made_at` are shortened to `shorten_tokens`, if set.
    shorten_tokens: Count = 0
    stale_from: Count = 0  # Bound reasoning in this range is older than an edit before it, and is gone for good.
    stale_until: Count = 0


UNCUT = Cut()


def cleared_range(ledger: Ledger, cut: Cut, start: int, stop: int) -> tuple[int, int]:
    """The results that the cut clears in a run of messages, as a range of `ledger.clearable`."""
    until = min(ledger.clearable_in(stop), cut.cleared_until)
    return min(max(ledger.clearable_in(start), cut.cleared_from), until), until


def kept_spans(ledger: Ledger, cut: Cut, end: int, pinned: list[int] | None = None) -> Spans:
    """The runs of messages that the cut keeps, in order. System messages between them stay as well.

    A caller that accounts for most pins itself gives the others as `pinned`.
    """
    if cut.keep_from <= cut.keep_until:
        return [(0, end)]
    spans = [(0, cut.keep_until)]
    units = _kept_in_gap(ledger, cut, ledger.pinned if pinned is None else pinned)
    pieces = [(unit, ledger.unit_end(unit, end)) for unit in sorted(units)]
    for start, stop in [*pieces, (cut.keep_from, end)]:
        if start == spans[-1][1]:
            spans[-1] = spans[-1][0], stop
        else:
            spans.append((start, stop))
    return spans


def _kept_in_gap(ledger: Ledger, cut: Cut, pinned: list[int]) -> set[int]:
    """The units that stay between the earliest and the newest, closed under what each one needs."""
    wanted = pinned[: bisect_left(pinned, cut.keep_from)]
    wanted += ledger.turns[:1]
    wanted += last_before(ledger.turns, cut.keep_from + 1)
    wanted += last_before(ledger.tasks, cut.keep_from + 1)
    if ledger.items[0].role is Role.SYSTEM:
        wanted.append(0)
    if cut.keep_until:
        wanted += turn_frame(ledger, ledger.unit_of(cut.keep_until - 1), cut.made_at)
    if cut.request_tokens:
        until = min(cut.requests_from + MAX_KEPT_REQUESTS, bisect_left(ledger.requests, cut.keep_from))
        requests = ledger.requests[cut.requests_from : until]
        wanted += [index for index in requests if ledger.request_tokens(index, cut.made_at) <= cut.request_tokens]
        # Words beside a result open no turn, yet the newest may be the task now.
        wanted += [index for index in last_before(ledger.requests, cut.keep_from) if ledger.items[index].steers]
    if ledger.ties:
        wanted += callers_of(ledger, cut.keep_from, cut.made_at)
        for unit in ledger.units[: bisect_left(ledger.units, cut.keep_until)]:
            wanted += ledger.late_answers.get(unit, ())

    kept: set[int] = set()
    while wanted:
        index = wanted.pop()
        if cut.keep_until <= index < cut.keep_from and (unit := ledger.unit_of(index)) not in kept:
            kept.add(unit)
            wanted += turn_frame(ledger, unit, cut.made_at)
            if ledger.ties:
                wanted += callers_of(ledger, unit, ledger.unit_end(unit, cut.made_at))
                wanted += ledger.late_answers.get(unit, ())
    return kept


def turn_frame(ledger: Ledger, unit: int, end: int) -> list[int]:
    """A kept round brings its turn's opening message and closing round.

    So a gap never puts a user message after a result or a model output after a finished one, which strict providers
    reject. The only new neighbours are user messages, and those are joined. One that may not be brings that round too.
    """
    if ledger.items[unit].role is not Role.MODEL and not ledger.items[unit].ends_message:
        return []
    following = bisect_right(ledger.turns, unit)
    frame = last_before(ledger.turns, unit + 1)
    if following < len(ledger.turns) and ledger.turns[following] < end:
        frame.append(ledger.turns[following] - 1)
    return frame


def last_before(indexes: list[int], end: int) -> list[int]:
    position = bisect_left(indexes, end)
    return indexes[max(position - 1, 0) : position]


def callers_of(ledger: Ledger, start: int, end: int) -> list[int]:
    ties = ledger.ties
    return [unit for _, unit in ties[bisect_left(ties, (start,)) : bisect_left(ties, (end,))]]


def strands_an_answer(ledger: Ledger, cut: Cut, start: int, end: int) -> bool:
    """Whether a message from `start` to `end` answers a call that the cut dropped."""
    callers = [unit for unit in callers_of(ledger, start, end) if cut.keep_until <= unit < cut.keep_from]
    return bool(callers) and not _kept_in_gap(ledger, cut, ledger.pinned).issuperset(callers)
