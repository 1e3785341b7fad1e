"""Every metric, and one worker's running totals. Each label's values come from a fixed set that no caller can grow."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable
from threading import Lock
from typing import Literal, NamedTuple

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.errors import Reason


class Metric(NamedTuple):
    kind: Literal["counter", "gauge", "histogram"]
    unit: Literal["s", "By", ""]
    description: str
    labels: tuple[str, ...] = ()


DURATION = "rpc.server.call.duration"
METRICS = {
    DURATION: Metric("histogram", "s", "From a call's arrival to its answer.", ("rpc.method", "rpc.status_code")),
    "fitcontext.fits": Metric("counter", "", "Views returned.", ("format", "stage")),
    "fitcontext.tokens.saved": Metric("counter", "", "Tokens that views left out."),
    "fitcontext.prefix.changes": Metric("counter", "", "Views that do not extend the last one."),
    "fitcontext.refusals": Metric("counter", "", "Calls refused.", ("reason",)),
    "fitcontext.cache.hits": Metric("counter", "", "Messages that were not counted again."),
    "fitcontext.bodies.needed": Metric("counter", "", "Answers that asked for bodies in place of digests."),
    "fitcontext.cache.size": Metric("gauge", "By", "Memory that the caches hold."),
    "fitcontext.in_flight.size": Metric("gauge", "By", "Bytes of large requests being worked on."),
    "fitcontext.calls.waiting": Metric("gauge", "", "Calls that wait for a thread."),
    "fitcontext.credentials.stale": Metric("gauge", "", "Broken credential files whose last good content stands."),
    "fitcontext.valkey.entries": Metric("counter", "", "Entries read from and written to Valkey.", ("outcome",)),
    "fitcontext.valkey.down": Metric("gauge", "", "Workers that are doing without Valkey."),
}
BUCKET_SECONDS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30)
SUM = "sum"
FORMAT_NAMES = {number: name.removeprefix("FORMAT_").lower() for name, number in pb.Format.items()}
STAGE_NAMES = {number: name.removeprefix("STAGE_") for name, number in pb.Stage.items()}

# A metric's name, then its label values. A histogram's goes on with a bucket's index, or SUM.
type Series = tuple[str | int, ...]
type Totals = dict[Series, float]

_SAVED, _CHANGES = ("fitcontext.tokens.saved",), ("fitcontext.prefix.changes",)
_HITS, _NEEDED = ("fitcontext.cache.hits",), ("fitcontext.bodies.needed",)


class Metrics:
    """Plain sums, which cost a call next to nothing and add up across workers. Exporters read them when they like."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._sources: list[Callable[[], Totals]] = []
        # A series that starts at 1 shows no increase, so an alert on it would miss the first failure.
        known = [_SAVED, _CHANGES, _HITS, _NEEDED, *(("fitcontext.refusals", reason.name) for reason in Reason)]
        self._totals = defaultdict[Series, float](int, dict.fromkeys(known, 0))

    def add_source(self, source: Callable[[], Totals]) -> None:
        """For what another part already keeps count of."""
        self._sources.append(source)

    def count_call(self, method: str, status: str, seconds: float, reason: Reason | None) -> None:
        with self._lock:
            self._totals[DURATION, method, status, bisect_left(BUCKET_SECONDS, seconds)] += 1
            self._totals[DURATION, method, status, SUM] += seconds
            if reason:
                self._totals["fitcontext.refusals", reason.name] += 1

    def count_fit(self, format_name: str, fit: pb.Fit) -> None:
        totals = self._totals
        with self._lock:
            totals["fitcontext.fits", format_name, STAGE_NAMES[fit.stage]] += 1
            totals[_SAVED] += max(fit.tokens_before - fit.tokens, 0)
            totals[_CHANGES] += fit.prefix_changed
            totals[_HITS] += fit.cache_hit_count

    def count_bodies_needed(self) -> None:
        with self._lock:
            self._totals[_NEEDED] += 1

    def totals(self) -> Totals:
        with self._lock:
            totals = dict(self._totals)
        for source in self._sources:
            totals |= source()
        return totals
