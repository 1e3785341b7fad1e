"""Keeps large calls from stalling warm steps, with which they share one interpreter lock.

Each kind has a lane, so that large calls cannot take every thread. And a large call pauses between its bouts of work
while steps are about, as a step takes the lock some ten times and would have to wait for it at each.
"""

import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

MAX_WAITING_STEPS = 512
MAX_WAITING_LARGE_CALLS = 128
_POLL_SECONDS = 0.001  # Polling leaves the steps nothing to signal.


class Lane:
    def __init__(self, name: str, threads: int, max_waiting: int) -> None:
        self.pool, self.max_waiting = ThreadPoolExecutor(threads, name), max_waiting
        self.arrivals = deque[float]()  # Of the calls that wait for a thread, in the pool's own order.
        self.running: set[object] = set()


def giving_way(steps: Lane, checkpoint: Callable[[], None]) -> Callable[[], None]:
    """A checkpoint for a large call. It pauses no longer than it has just worked, so steps cannot starve it."""
    bout_start = time.perf_counter()

    def pause_and_check() -> None:
        nonlocal bout_start
        now = time.perf_counter()
        deadline = now + (now - bout_start)
        while (steps.arrivals or steps.running) and time.perf_counter() + _POLL_SECONDS < deadline:
            time.sleep(_POLL_SECONDS)
        checkpoint()
        bout_start = time.perf_counter()

    return pause_and_check
