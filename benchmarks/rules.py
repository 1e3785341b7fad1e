"""The cutting rule of other tools, on sizes that are given, so that every rule has the same budget."""

from benchmarks.scoring import Size
from benchmarks.workloads.runs import Json


class DropOldest:
    """Once over the limit, drops the oldest rounds for good until a share of it is left.

    The system text, the first user message and the newest round stay. Agent Framework's truncation works so, and with
    a share of 1 this is the sliding window of most others.
    """

    def __init__(self, size: Size, fixed_tokens: int, budget: int, share: float) -> None:
        self._size, self._limit, self._goal = size, budget - fixed_tokens, budget * share - fixed_tokens
        self._dropped = 0

    def __call__(self, history: list[Json]) -> list[Json]:
        kept = next((index + 1 for index, message in enumerate(history) if message["role"] == "user"), 0)
        head, tail = history[:kept], history[kept + self._dropped :]
        tokens, cut = sum(map(self._size, head + tail)), 0
        if tokens > self._limit:
            for index in range(1, len(tail)):
                tokens -= self._size(tail[index - 1])
                if tail[index]["role"] != "tool":
                    cut = index
                    if tokens <= self._goal:
                        break
        self._dropped += cut
        return head + tail[cut:]
