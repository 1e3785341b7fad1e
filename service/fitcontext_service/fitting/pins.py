"""Sums over the units that pins keep, so that trying a cut reads only those that are tied to another unit."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate

from fitcontext_service.fitting.cut import Spans, callers_of, turn_frame
from fitcontext_service.fitting.ledger import Ledger


class _Masked:
    """A column of prefix sums in which only the given spans count."""

    def __init__(self, sums: Sequence[int], spans: Spans) -> None:
        self._sums, self._spans = sums, [(0, 0), *spans]
        self._starts = [start for start, _ in self._spans]
        self._before = [0, *accumulate(sums[stop] - sums[start] for start, stop in self._spans)]

    def __getitem__(self, index: int) -> int:
        place = bisect_right(self._starts, index) - 1
        start, stop = self._spans[place]
        return self._before[place] + self._sums[min(index, stop)] - self._sums[start]


class Pins:
    """Its columns are the ledger's, for these units alone."""

    def __init__(self, ledger: Ledger) -> None:
        end = len(ledger)
        units = {ledger.unit_of(index) for index in ledger.pinned}
        units |= {ledger.unit_of(index) for unit in units for index in turn_frame(ledger, unit, end)}
        spans = [(unit, ledger.unit_end(unit, end)) for unit in sorted(units)]
        # What these bring with them depends on the cut.
        self.tied = [start for start, stop in spans if start in ledger.late_answers or callers_of(ledger, start, stop)]
        self.messages = _Masked(range(end + 1), spans)
        self.load = _Masked(ledger.load, spans)
        self.system_load = _Masked(ledger.system_load, spans)
        self.turn_tokens = _Masked(ledger.turn_tokens, spans)
        self.bound_reasoning = _Masked(ledger.bound_reasoning, spans)
        self.freed = _Masked(ledger.freed, [(ledger.clearable_in(a), ledger.clearable_in(b)) for a, b in spans])
