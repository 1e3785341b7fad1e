"""Times contenders in turns, so that a busy moment hurts them all alike."""

import random
import time
from collections.abc import Callable, Hashable, Iterable, Mapping
from itertools import zip_longest
from statistics import median, quantiles

# One call a turn, or None to sit the turn out. What a generator does between its calls is not timed.
type Contender = Iterable[Callable[[], object] | None]
type Times = dict[int, float]  # Milliseconds by turn.


def race[Name: Hashable](
    contenders: Mapping[Name, Contender], clock: Callable[[], float] = time.perf_counter
) -> dict[Name, Times]:
    times: dict[Name, Times] = {name: {} for name in contenders}
    rng = random.Random(0)
    for turn, calls in enumerate(zip_longest(*contenders.values())):
        # Shuffled, as each call leaves the processor's caches in a state that helps or hurts the next.
        for name, call in rng.sample([*zip(contenders, calls, strict=True)], len(calls)):
            if call:
                began = clock()
                call()
                times[name][turn] = (clock() - began) * 1000
    return times


def p50(times: Times) -> float:
    return median(times.values())


def p99(times: Times) -> float:
    return quantiles(times.values(), n=100, method="inclusive")[-1] if len(times) > 1 else p50(times)


def within(times: Times, turns: Iterable[int]) -> Times:
    return {turn: times[turn] for turn in turns if turn in times}


def ratio(times: Times, baseline: Times) -> float:
    """Of the medians, over the turns that both took."""
    return p50(within(times, baseline)) / p50(within(baseline, times))
