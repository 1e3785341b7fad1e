"""An index of one history: its rounds and turns, and prefix sums that price any run of messages at once.

A *unit* is kept or dropped whole: a user message, or a round (a model output and its results), with any system
messages that trail it. Every column only grows at its end, so a step costs what its new messages cost, and the
answer for a prefix never depends on what follows it.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple

from fitcontext_service.fitting.item import Bond, Item, Role
from fitcontext_service.fitting.load import Load, has_media, tokens_of

FINGERPRINT_SIZE = 8
CHECKPOINT_MESSAGES = 1_000  # How often long work lets its caller pause or give up.


class Clearing(NamedTuple):
    """What a cleared result costs, and how many tokens a result must exceed to be worth clearing."""

    note: Load
    above_tokens: float


class Saving(NamedTuple):
    """What the cut that was last measured frees. It holds while the first `reach` messages stay."""

    made_for: Hashable
    reach: int
    load: Load


class Ledger:
    def __init__(self, clearing: Clearing) -> None:
        self.clearing = clearing
        self.items: list[Item] = []
        self.fingerprints = bytearray()
        # Sums over the messages before each index.
        self.load: list[Load] = [0]
        self.system_load: list[Load] = [0]
        self.turn_tokens = [0]
        self.bound_reasoning: list[Load] = [0]
        self.results_before = [0]
        # Sums over the results before each result.
        self.result_load: list[Load] = [0]
        self.clearable_before = [0]
        # For each result worth clearing: its message and its place there; and the sums of what clearing frees.
        self.clearable: list[tuple[int, int]] = []
        self.freed: list[Load] = [0]
        # Message indexes, in order.
        self.units: list[int] = []
        self.turns: list[int] = []
        self.tasks: list[int] = []  # The turns' openers, less those that only bring a tool's images.
        self.requests: list[int] = []  # Messages with words of the user's and no media.
        self.rounds: list[int] = []
        self.answers: list[int] = []
        self.systems: list[int] = []
        self.pinned: list[int] = []
        self.firm: list[int] = []
        self.thoughts: list[int] = []  # Messages that hold only reasoning.
        self.citers: list[int] = []
        self.compactions: list[int] = []
        # Messages that need an earlier unit, with that unit. Most answer its call: async and server tools, approvals.
        self.ties: list[tuple[int, int]] = []
        self.late_answers: dict[int, list[int]] = {}
        self.saving: Saving | None = None

    def __len__(self) -> int:
        return len(self.items)

    def replace_from(self, start: int, items: Sequence[Item], checkpoint: Callable[[], None]) -> int:
        """Puts `items` in place of the messages from `start` on. Returns how many kept their old sums."""
        compactions = [index for index in self.compactions if index < start]
        compactions += [index for index, item in enumerate(items, start) if item.compacts]
        if compactions[-1:] != self.compactions[-1:]:  # The tokens of all earlier messages change.
            start, items = 0, [*self.items[:start], *items]
        self.compactions = compactions
        if start < len(self.items):
            self._truncate(start)
        if self.saving and self.saving.reach > start:
            self.saving = None
        counted_from = compactions[-1] if compactions else 0
        self._extend(items, counted_from, checkpoint)
        return start

    def unit_of(self, index: int) -> int:
        return self.units[bisect_right(self.units, index) - 1]

    def unit_end(self, index: int, end: int) -> int:
        position = bisect_right(self.units, index)
        return min(self.units[position], end) if position < len(self.units) else end

    def turn_of(self, index: int) -> int:
        """The user message that opened the turn, or 0 for what comes before the first."""
        position = bisect_right(self.turns, index)
        return self.turns[position - 1] if position else 0

    def task(self, end: int) -> int | None:
        """The first user message."""
        return self.turns[0] if self.turns and self.turns[0] < end else None

    def newest_round(self, end: int) -> int:
        position = bisect_left(self.rounds, end)
        return self.rounds[position - 1] if position else 0

    def may_be_one_output(self, start: int) -> bool:
        """Whether the rounds from `start` on are reasoning and then only calls that can depend on it."""
        later = [self.items[unit] for unit in self.units[bisect_right(self.units, start) :]]
        return bool(later) and self.items[start].only_reasoning and all(item.bond and item.calls for item in later)

    def whole(self, end: int, start: int = 0) -> Load:
        """The load of the messages from `start` on, uncut, in a history of `end` messages."""
        reasoning = self.turn_tokens[end] - self.turn_tokens[max(self.turn_of(end - 1), start)]
        return self.load[end] - self.load[start] + reasoning

    def request_tokens(self, index: int, end: int) -> int:
        """What it takes to keep one of `requests`: its unit, with the results cleared."""
        start, stop = self.unit_of(index), self.unit_end(index, end)
        freed = self.freed[self.clearable_in(stop)] - self.freed[self.clearable_in(start)]
        return tokens_of(self.load[stop] - self.load[start] - freed)

    def clearable_in(self, end: int) -> int:
        """How many results of the first `end` messages are worth clearing."""
        return self.clearable_before[self.results_before[end]]

    def _extend(self, items: Sequence[Item], counted_from: int, checkpoint: Callable[[], None]) -> None:
        first = len(self.items)
        self.items += items
        self.fingerprints += b"".join([item.fingerprint for item in items])
        known_from = self.units[-1] if self.units else 0
        callers = self._callers(known_from, first)

        def caller_of(call: int) -> int | None:
            # The nearest earlier call, as ids repeat. Old rounds are read only for the rare answer that needs them.
            nonlocal callers, known_from
            if known_from and call not in callers:
                callers, known_from = self._callers(0, known_from) | callers, 0
            return callers.get(call)

        for index, item in enumerate(items, first):
            if index % CHECKPOINT_MESSAGES == CHECKPOINT_MESSAGES - 1:
                checkpoint()
            self._place(index, item)
            self._sum(item, counted=index >= counted_from)
            for call in item.calls:
                callers[call] = index
            if item.bond and item.calls:
                self._tie_to_reasoning(index)
            if item.answers:
                self._tie(index, item, caller_of)
                self._add_results(index, item, caller_of, counted=index >= counted_from)
            self.results_before.append(len(self.result_load) - 1)

    def _callers(self, start: int, end: int) -> dict[int, int]:
        return {call: index for index in range(start, end) for call in self.items[index].calls}

    def _place(self, index: int, item: Item) -> None:
        role = item.role
        if role is Role.USER and not (item.continues and self._role_before(index) is Role.USER):
            self.units.append(index)
            self.turns.append(index)
            if not has_media(item.load):
                self.requests.append(index)
            if not (has_media(item.load) and self._follows_results()):
                self.tasks.append(index)
        elif role is Role.MODEL and self._role_before(index) is not Role.MODEL:
            self.units.append(index)
            self.rounds.append(index)
        elif index == 0:
            self.units.append(index)
        if role is Role.RESULTS:
            self.answers.append(index)
            if item.steers:
                self.requests.append(index)
        if role is Role.SYSTEM:
            self.systems.append(index)
        elif item.pinned:
            self.pinned.append(index)
        if item.bond is Bond.FIRM:
            self.firm.append(index)
        if item.only_reasoning:
            self.thoughts.append(index)
        if item.cites_by_index:
            self.citers.append(index)

    def _follows_results(self) -> bool:
        """Whether nothing but a tool's images has come since the last results."""
        return bool(self.answers) and self.answers[-1] > max([*self.rounds[-1:], *self.tasks[-1:], -1])

    def _role_before(self, index: int) -> Role | None:
        index -= 1
        while index >= 0 and self.items[index].role is Role.SYSTEM:
            index -= 1
        return self.items[index].role if index >= 0 else None

    def _sum(self, item: Item, counted: bool) -> None:
        load = item.load if counted else _uncounted(item.load)
        self.load.append(self.load[-1] + load)
        self.system_load.append(self.system_load[-1] + load if item.role is Role.SYSTEM else self.system_load[-1])
        self.turn_tokens.append(self.turn_tokens[-1] + item.turn_tokens if counted else self.turn_tokens[-1])
        freed = self.bound_reasoning
        if self.firm and self.firm[-1] >= self.units[-1]:
            freed.append(freed[self.units[-1]])  # Takes back what this round had promised.
        else:
            freed.append(freed[-1] + item.bound_reasoning if counted and item.bound_reasoning else freed[-1])

    def _tie(self, index: int, item: Item, caller_of: Callable[[int], int | None]) -> None:
        for call in item.answers:
            caller = caller_of(call)
            if caller is not None and caller < self.units[-1]:
                unit = self.unit_of(caller)
                self.ties.append((index, unit))
                self.late_answers.setdefault(unit, []).append(index)

    def _tie_to_reasoning(self, index: int) -> None:
        """Some agents put each result straight after its call, so a call may share an earlier round's reasoning."""
        if self.thoughts and self.turn_of(index) < self.thoughts[-1] < self.units[-1]:
            self.ties.append((index, self.unit_of(self.thoughts[-1])))

    def _add_results(self, index: int, item: Item, caller_of: Callable[[int], int | None], counted: bool) -> None:
        for place, result in enumerate(item.results):
            load, cleared = result.load, self.clearing.note + result.stand_in
            tokens = tokens_of(load)
            self.result_load.append(self.result_load[-1] + load)
            if tokens > self.clearing.above_tokens + tokens_of(result.stand_in) and not result.stays_whole:
                caller = caller_of(result.call)
                if caller is None or result.call not in self.items[caller].protected_calls:
                    self.clearable.append((index, place))
                    freed = load - cleared if counted else _uncounted(load) - _uncounted(cleared)
                    self.freed.append(self.freed[-1] + freed)
            self.clearable_before.append(len(self.clearable))

    def _truncate(self, length: int) -> None:
        results = self.results_before[length]
        clearable = self.clearable_before[results]
        del self.items[length:], self.fingerprints[length * FINGERPRINT_SIZE :]
        del self.result_load[results + 1 :], self.clearable_before[results + 1 :]
        del self.clearable[clearable:], self.freed[clearable + 1 :]
        for sums in (self.load, self.system_load, self.turn_tokens, self.bound_reasoning, self.results_before):
            del sums[length + 1 :]
        places = self.units, self.turns, self.tasks, self.requests, self.rounds, self.answers
        for indexes in (*places, self.systems, self.pinned, self.firm, self.thoughts, self.citers):
            del indexes[bisect_left(indexes, length) :]
        while self.ties and self.ties[-1][0] >= length:
            late = self.late_answers.get(self.ties.pop()[1], [])
            del late[bisect_left(late, length) :]


def _uncounted(load: Load) -> Load:
    """A message that the provider ignores costs no tokens, yet its bytes and media are still sent."""
    return load - tokens_of(load)
