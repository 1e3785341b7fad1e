"""Turns a cut into the list of a view's messages: which come as they are, and how the others are rewritten."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import groupby, pairwise
from typing import NamedTuple

from fitcontext_service.fitting.cut import Cut, Spans, cleared_range, kept_spans, last_before
from fitcontext_service.fitting.item import Bond, Role
from fitcontext_service.fitting.ledger import Ledger
from fitcontext_service.fitting.shortening import Shortening, shortenings


class Stage(Enum):
    NONE = auto()
    CLEAR_TOOL_RESULTS = auto()
    KEEP_TURNS = auto()
    KEEP_ROUNDS = auto()
    TRUNCATE = auto()


class Change(NamedTuple):
    """What is done to one message. Results are named by their place in it."""

    cleared: tuple[int, ...] = ()
    shortened: tuple[tuple[int, Shortening], ...] = ()
    strip_reasoning: bool = False
    add_note: bool = False
    add_notice: bool = False
    moved: bool = False
    strip_citations: bool = False


UNCHANGED = Change()
# One message of the view: its sources, which are joined. With no source, it is a new system message with the notice.
type Piece = tuple[tuple[int, Change], ...]


@dataclass(frozen=True, slots=True)
class Layout:
    """The view of the first `length` messages. Later ones follow as they are."""

    length: int
    pieces: list[Piece]
    stage: Stage
    cleared: list[int]
    shortened: list[int]
    dropped: Spans
    # Where the view may cost less than the planner's size for it.
    seams: int  # Joins, notes, and messages left with nothing.
    stripped_turn_tokens: int  # The last turn's reasoning that is priced, yet gone.


def lay_out(ledger: Ledger, cut: Cut, *, system_needs_reply: bool = False, add_notice: bool = False) -> Layout:
    length = max(cut.made_at, cut.stale_until, int(add_notice))
    spans = kept_spans(ledger, cut, length)
    kept = list(_kept(ledger, spans))
    changes = _changes(ledger, cut, spans)
    if len(spans) > 1 and (task := ledger.task(cut.made_at)) is not None:
        changes[task] = changes[task]._replace(add_note=True)
    in_first_message = add_notice and ledger.items[0].role is Role.SYSTEM
    if in_first_message:
        changes[0] = changes[0]._replace(add_notice=True)

    stripped = [index for index, change in changes.items() if change.strip_reasoning]
    seams = (len(spans) > 1) + add_notice + sum(ledger.items[index].only_reasoning for index in stripped)
    turn = ledger.turn_of(length - 1)
    stripped_turn_tokens = sum(ledger.items[index].turn_tokens for index in stripped if index >= turn)

    moves_systems = system_needs_reply and bisect_left(ledger.systems, length) > 0
    kept = list(_without_emptied(ledger, kept, changes, may_join=not moves_systems))
    order = list(_systems_last(ledger, kept, changes)) if moves_systems else kept
    pieces = _joined(ledger, order, changes, (Role.USER, Role.SYSTEM) if system_needs_reply else (Role.USER,))
    seams += len(order) - len(pieces)
    if add_notice and not in_first_message:
        pieces.insert(0, ())

    cleared = [index for index in kept if changes[index].cleared]
    shortened = [index for index in kept if changes[index].shortened]
    dropped = [(before + 1, after) for before, after in pairwise([-1, *kept, length]) if after > before + 1]
    if shortened:
        stage = Stage.TRUNCATE
    elif len(spans) > 1:
        stage = Stage.KEEP_TURNS if ledger.items[spans[-1][0]].role is Role.USER else Stage.KEEP_ROUNDS
    else:
        stage = Stage.CLEAR_TOOL_RESULTS if cleared else Stage.NONE
    return Layout(length, pieces, stage, cleared, shortened, dropped, seams, stripped_turn_tokens)


def _kept(ledger: Ledger, spans: Spans) -> Iterator[int]:
    gap_start = 0
    for start, stop in spans:
        yield from ledger.systems[bisect_left(ledger.systems, gap_start) : bisect_left(ledger.systems, start)]
        yield from range(start, stop)
        gap_start = stop


def _changes(ledger: Ledger, cut: Cut, spans: Spans) -> defaultdict[int, Change]:
    changes = defaultdict[int, Change](lambda: UNCHANGED)
    for start, stop in spans:
        cleared = ledger.clearable[slice(*cleared_range(ledger, cut, start, stop))]
        for index, results in groupby(cleared, key=lambda result: result[0]):
            changes[index] = Change(cleared=tuple(place for _, place in results))
        start, stop = max(start, cut.stale_from), min(stop, cut.stale_until)
        for index in _stale(ledger, start, stop):
            changes[index] = Change(strip_reasoning=True)
        for index in ledger.citers[bisect_left(ledger.citers, start) : bisect_left(ledger.citers, stop)]:
            changes[index] = changes[index]._replace(strip_citations=True)
    for index, shortened in groupby(shortenings(ledger, cut), key=lambda result: result[0]):
        changes[index] = Change(shortened=tuple((place, how) for _, place, how, _ in shortened))
    return changes


def _stale(ledger: Ledger, start: int, stop: int) -> Iterator[int]:
    """The messages that hold bound reasoning, and those that must be freed of it, in rounds that can do without."""
    for unit in ledger.rounds[bisect_left(ledger.rounds, start) : bisect_left(ledger.rounds, stop)]:
        end = ledger.unit_end(unit, stop)
        if bisect_left(ledger.firm, unit) == bisect_left(ledger.firm, end):
            for index in range(unit, end):
                item = ledger.items[index]
                if item.bound_reasoning is not None or (item.bond is Bond.LOOSE and _follows_bound(ledger, index)):
                    yield index


def _follows_bound(ledger: Ledger, index: int) -> bool:
    """Whether the last reasoning of the turn is bound to its prefix."""
    thoughts = last_before(ledger.thoughts, index)
    return any(at >= ledger.turn_of(index) and ledger.items[at].bound_reasoning is not None for at in thoughts)


def _without_emptied(
    ledger: Ledger, kept: list[int], changes: defaultdict[int, Change], may_join: bool
) -> Iterator[int]:
    """A message that held only stale reasoning goes, unless its neighbours need a model output between them."""
    before = None
    for index, following in zip(kept, [*kept[1:], None], strict=False):
        if ledger.items[index].only_reasoning and changes[index].strip_reasoning and following is not None:
            after = ledger.items[following].role
            if Role.MODEL in (before, after) or (may_join and before is after is Role.USER):
                continue
        before = ledger.items[index].role
        yield index


def _systems_last(ledger: Ledger, kept: list[int], changes: defaultdict[int, Change]) -> Iterator[int]:
    """Moves the system messages that a gap left behind to just before the next model output."""
    for _, group in groupby(kept, key=lambda index: ledger.items[index].role is Role.MODEL):
        run = list(group)
        if run[-1] - run[0] < len(run):
            yield from run
            continue
        order = sorted(run, key=lambda index: ledger.items[index].role is Role.SYSTEM)
        for index in order:
            if order != run and ledger.items[index].role is Role.SYSTEM:
                changes[index] = changes[index]._replace(moved=True)
        yield from order


def _joined(
    ledger: Ledger, order: list[int], changes: defaultdict[int, Change], roles: tuple[Role, ...]
) -> list[Piece]:
    """Joins the messages of one role that an edit has made neighbours, as many providers demand alternation."""
    pieces: list[list[tuple[int, Change]]] = []
    for before, index in pairwise([-1, *order]):
        role = ledger.items[index].role
        if pieces and before + 1 != index and role in roles and role is ledger.items[before].role:
            pieces[-1].append((index, changes[index]))
        else:
            pieces.append([(index, changes[index])])
    return [tuple(piece) for piece in pieces]
