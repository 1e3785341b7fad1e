"""Pins are priced from sums, which must agree with reading each one."""

import random

import pytest

from fitcontext import Client, ContextTooLong
from fitcontext_service.fitting import sizes
from fitcontext_service.fitting.cut import kept_spans
from tests.support.chats import SCRIPT, reply, round_of, rounds, user
from tests.support.dialects import DIALECTS
from tests.support.simulation import Agent


def reading_each_pin(self, cut, end):
    spans = kept_spans(self._ledger, cut, end)
    return sizes.Kept(spans, [], len(spans) > 1)


def answers(request, options):
    client = Client()
    for budget in (4_000, 7_000, 12_000):
        for preset in ("stable", "classic"):
            try:
                fit = client.fit(request, budget=budget, preset=preset, **options)
                yield fit.tokens, fit.cursor, fit.dropped
            except ContextTooLong as error:
                yield error.min_budget, "", []


def untidy_run(format, seed):
    agent = Agent(format, seed, binds=seed % 2)
    for _ in range(60):
        agent.answer(agent.request())
    return agent.request(), {"format": format}


def run_with_late_results(seed):
    chance, history, waiting = random.Random(seed), user("task"), []
    for number in range(120):
        call, result = round_of(number, result=200, said=100)
        waiting.append(result)
        history += [call, *(waiting.pop() for _ in range(chance.randint(0, len(waiting))))]
        history += (reply("done") + user("next")) * (chance.random() < 0.2)
    return history, SCRIPT


@pytest.mark.parametrize("kind", [*DIALECTS, "late results"])
def test_the_sums_give_what_reading_each_pin_gives(kind, monkeypatch):
    drops = 0
    for seed in range(4):
        request, options = untidy_run(kind, seed) if kind in DIALECTS else run_with_late_results(seed)
        options = options | {"pinned_indexes": random.Random(seed).sample(range(120), 8)}
        from_sums = list(answers(request, options))
        with monkeypatch.context() as patch:
            patch.setattr(sizes.Sizes, "kept", reading_each_pin)
            assert from_sums == list(answers(request, options))
        drops += sum(bool(dropped) for *_, dropped in from_sums)
    assert drops > 3


def test_trying_a_cut_reads_no_pin(monkeypatch):
    lengths = []

    def counted(*arguments):
        spans = kept_spans(*arguments)
        lengths.append(len(spans))
        return spans

    monkeypatch.setattr(sizes, "kept_spans", counted)
    pins = list(range(2, 2_000, 20))
    fit = Client().fit(user("task") + rounds(1_000, result=100), budget=20_000, pinned_indexes=pins, **SCRIPT)
    assert fit.dropped and not set(pins) & set(fit.dropped)
    assert max(lengths) <= 2
