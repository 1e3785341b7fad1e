"""Plays a recording call by call, under each policy and budget."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal

from fitcontext import Client, ContextTooLong, Fit
from fitcontext_service.replay.provider_cache import ProviderCache, Ruler
from fitcontext_service.replay.recording import Recording

type Preset = Literal["classic", "stable"]
PRESETS: tuple[Preset, ...] = ("classic", "stable")
UNFITTED = "none"


@dataclass(frozen=True, slots=True)
class Sent:
    """A call that reached the provider."""

    tokens: int
    cached_tokens: int
    is_cut: bool = False
    stage: str = "NONE"
    # The messages whose fate is not what it was at the last call, by their new fate.
    changes: dict[str, list[int]] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class Refused:
    min_budget: int


@dataclass(frozen=True)
class Trial:
    policy: str
    budget: int
    calls: list[Sent | Refused]


@dataclass(frozen=True)
class Replay:
    recording: Recording
    trials: list[Trial]


def count_steps(recording: Recording, budgets: Sequence[int]) -> int:
    """How often `replay` calls `on_step`."""
    return len(recording.call_lengths) * (1 + len(PRESETS) * len(budgets))


def replay(client: Client, recording: Recording, budgets: Sequence[int], on_step: Callable[[], object]) -> Replay:
    def played(calls: Iterator[Sent | Refused]) -> list[Sent | Refused]:
        done = []
        for call in calls:
            done.append(call)
            on_step()
        return done

    unfitted, trials = played(_unfitted(client, recording)), []
    for budget in budgets:
        trials.append(Trial(UNFITTED, budget, unfitted))
        trials += [Trial(preset, budget, played(_fitted(client, recording, preset, budget))) for preset in PRESETS]
    return Replay(recording, trials)


def _unfitted(client: Client, recording: Recording) -> Iterator[Sent]:
    ruler, cache = Ruler(client, recording), ProviderCache(client, recording)
    for length in recording.call_lengths:
        history = recording.messages[:length]
        tokens = ruler.tokens(history)
        yield Sent(tokens, cache.send(history, tokens, length))


def _fitted(client: Client, recording: Recording, preset: Preset, budget: int) -> Iterator[Sent | Refused]:
    conversation = client.conversation(budget=budget, preset=preset, **recording.options)
    cache, fates = ProviderCache(client, recording), dict[int, str]()
    for length in recording.call_lengths:
        try:
            fit = conversation.fit(recording.request(recording.messages[:length]))
        except ContextTooLong as error:
            yield Refused(error.min_budget)
            continue
        view, before, fates = fit.body[recording.messages_key], fates, _fates(fit)
        changes = _changes(before, fates)
        is_cut = bool(changes) or not cache.extends_last(view)
        yield Sent(fit.tokens, cache.send(view, fit.tokens, length), is_cut, fit.stage.name, changes)


def _fates(fit: Fit) -> dict[int, str]:
    """Of the messages that are not whole."""
    return (
        dict.fromkeys(fit.dropped, "dropped")
        | dict.fromkeys(fit.cleared, "cleared")
        | dict.fromkeys(fit.shortened, "shortened")
    )


def _changes(before: dict[int, str], after: dict[int, str]) -> dict[str, list[int]]:
    changes: dict[str, list[int]] = {}
    if before != after:
        for index in sorted({index for index, _ in before.items() ^ after.items()}):
            changes.setdefault(after.get(index, "whole"), []).append(index)
    return changes
