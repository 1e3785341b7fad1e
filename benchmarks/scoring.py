"""What a rule's views cost and what they lose, for runs in OpenAI Chat.

The provider's cache is ideal: it holds the last view, and serves the messages that the next one starts with.

- Waste: the tokens that it did not serve, less those of the messages that are new since the last view.
- Bill: cached tokens at 0.1 and the others at 1.25.
- Recall: of the names in the arguments of the model's next calls that the history held, the share still in view.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from benchmarks.workloads.runs import Json, Run

CACHE_READ, CACHE_WRITE = 0.1, 1.25
_NAME = re.compile(r"[A-Za-z_][\w./-]{5,}")  # An identifier, a path or a long word.
type Size = Callable[[Json], int]
type Rule = Callable[[list[Json]], list[Json] | None]  # From one run's history to its view, or None if it cannot fit.


class ByMessage[T]:
    """Calls a function once for each message object."""

    def __init__(self, function: Callable[[Json], T]) -> None:
        self._function = function
        self._known: dict[int, tuple[T, Json]] = {}  # The message is held so that its id is not used again.

    def __call__(self, message: Json) -> T:
        if id(message) not in self._known:
            self._known[id(message)] = self._function(message), message
        return self._known[id(message)][0]


@dataclass
class Score:
    """Totals over the calls that were sent."""

    calls: int = 0
    refused: int = 0
    tokens: int = 0
    cached: int = 0
    wasted: int = 0
    names_needed: int = 0
    names_in_view: int = 0

    @property
    def view(self) -> float:
        return self.tokens / max(self.calls, 1)

    @property
    def waste(self) -> float:
        return self.wasted / max(self.calls, 1)

    @property
    def bill(self) -> float:
        return (CACHE_READ * self.cached + CACHE_WRITE * (self.tokens - self.cached)) / max(self.calls, 1)

    @property
    def recall(self) -> float:
        return 100 * self.names_in_view / self.names_needed if self.names_needed else 100.0


class Scorer:
    def __init__(self, run: Run, size: Size) -> None:
        self._run, self._size = run, size
        self._names = ByMessage(lambda message: {name for text in _strings(message) for name in _NAME.findall(text)})
        self._needed = dict(self._needed_names())

    def play(self, rule: Rule, score: Score) -> None:
        messages, size = self._run.messages, self._size
        last: list[Json] = []
        last_length = 0
        for length, needed in self._needed.items():
            view = rule(messages[:length])
            if view is None:
                score.refused += 1
                continue
            shared = 0
            while shared < min(len(last), len(view)) and last[shared] == view[shared]:
                shared += 1
            cached, fresh = sum(map(size, view[:shared])), sum(map(size, view[shared:]))
            score.calls += 1
            score.tokens += cached + fresh
            score.cached += cached
            score.wasted += max(fresh - sum(map(size, messages[last_length:length])), 0)
            score.names_needed += len(needed)
            score.names_in_view += len({name for message in view for name in needed & self._names(message)})
            last, last_length = view, length

    def _needed_names(self) -> Iterator[tuple[int, set[str]]]:
        shown: set[str] = set()
        call_lengths = set(self._run.call_lengths)
        for index, message in enumerate([*self._run.messages, dict[str, Json]()]):
            if index in call_lengths:
                arguments = [call["function"]["arguments"] for call in message.get("tool_calls") or []]
                yield index, shown.intersection(_NAME.findall(" ".join(arguments)))
            shown |= self._names(message)


def _strings(value: Json) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
