"""The load of the messages that a cut keeps, from prefix sums."""

from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

from fitcontext_service.fitting.cut import Cut, Spans, cleared_range, kept_spans
from fitcontext_service.fitting.ledger import Ledger
from fitcontext_service.fitting.load import Load
from fitcontext_service.fitting.pins import Pins
from fitcontext_service.fitting.shortening import shortenings


class Kept(NamedTuple):
    spans: Spans
    pinned_gaps: Spans  # The gaps between the spans, where pins may keep units. Empty if there are no pins.
    drops: bool


class Sizes:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @cached_property
    def _pins(self) -> Pins:
        return Pins(self._ledger)

    def kept(self, cut: Cut, end: int) -> Kept:
        if not self._ledger.pinned or cut.keep_from <= cut.keep_until:
            spans = kept_spans(self._ledger, cut, end)
            return Kept(spans, [], len(spans) > 1)
        spans, pinned = kept_spans(self._ledger, cut, end, self._pins.tied), self._pins.messages
        gaps = [(start, stop) for (_, start), (stop, _) in pairwise(spans)]
        return Kept(spans, gaps, any(pinned[stop] - pinned[start] < stop - start for start, stop in gaps))

    def load(self, cut: Cut, kept: Kept) -> Load:
        ledger, end = self._ledger, kept.spans[-1][1]
        turn = ledger.turn_of(end - 1)
        total = ledger.system_load[end] + self._sum(ledger, cut, kept.spans, turn)
        if kept.pinned_gaps:
            total += self._sum(self._pins, cut, kept.pinned_gaps, turn)
        return total - sum(freed for *_, freed in shortenings(ledger, cut))

    def _sum(self, sums: Ledger | Pins, cut: Cut, spans: Spans, turn: int) -> Load:
        """Of all but the system messages."""
        total = 0
        for start, stop in spans:
            total += sums.load[stop] - sums.load[start] - sums.system_load[stop] + sums.system_load[start]
            cleared_from, cleared_until = cleared_range(self._ledger, cut, start, stop)
            total -= sums.freed[cleared_until] - sums.freed[cleared_from]
            if stop > turn:
                total += sums.turn_tokens[stop] - sums.turn_tokens[max(start, turn)]
            stale_from, stale_until = max(start, cut.stale_from), min(stop, cut.stale_until)
            if stale_from < stale_until:
                total -= sums.bound_reasoning[stale_until] - sums.bound_reasoning[stale_from]
        return total
