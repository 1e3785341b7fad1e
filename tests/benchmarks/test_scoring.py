"""Waste, bill, recall and the baseline rule, on histories small enough to work out by hand."""

import pytest

from benchmarks.rules import DropOldest
from benchmarks.scoring import Score, Scorer
from benchmarks.sections.policy import BASELINE, OURS, scores_of
from benchmarks.workloads.generated import generate
from benchmarks.workloads.runs import Ask, Output, Transcript
from tests.support.dialects import Call, Result


def size(message):
    return 100 if message["role"] == "tool" else 10


def run_of(*rounds):
    """System text and a task, then for each round the name that its call uses and the text of its result."""
    events = [Ask("Go.")]
    for number, (name, result) in enumerate(rounds):
        call = Call(f"c{number}", "read", {"of": name})
        events += [Output("", [call]), [Result(call, result)]]
    return Transcript("Hi.", {}, events).written()


# Its calls hold 20, 130, 240, 350 and 460 tokens.
RUN = run_of(("a", "first_name"), ("first_name", "b"), ("never_shown", "later_name"), ("later_name first_name", "c"))


def play(rule):
    score = Score()
    Scorer(RUN, size).play(rule, score)
    return score


def test_keeping_everything_wastes_and_forgets_nothing():
    score = play(lambda history: history)
    assert (score.calls, score.view, score.waste, score.recall) == (5, 240, 0, 100)
    assert score.bill == pytest.approx((0.1 * (20 + 130 + 240 + 350) + 1.25 * 460) / 5)


def test_a_window_wastes_the_round_that_it_keeps_at_each_move():
    score = play(lambda history: history[:2] + history[2:][-4:])
    assert (score.wasted, score.cached) == (110 + 110, 20 + 130 + 20 + 20)


def test_recall_asks_only_for_names_that_the_history_held():
    score = play(lambda history: history[:2] + history[2:][-2:])
    assert (score.names_needed, score.names_in_view, score.waste) == (3, 2, 0)
    assert score.recall == pytest.approx(200 / 3)


def test_a_refused_call_is_counted_and_its_messages_are_still_new():
    score = play(lambda history: None if len(history) == 6 else history)
    assert (score.calls, score.refused, score.wasted) == (4, 1, 0)


@pytest.mark.parametrize(
    ("budget", "share", "tokens"),
    [
        (400, 1, [20, 130, 240, 350, 350]),
        (400, 0.75, [20, 130, 240, 350, 240]),
        (300, 0.6, [20, 130, 240, 130, 240]),
        (60, 1, [20, 130, 130, 130, 130]),
    ],
)
def test_the_baseline_drops_whole_rounds_and_holds_its_cut(budget, share, tokens):
    rule = DropOldest(size, fixed_tokens=50, budget=budget, share=share)
    views = [rule(RUN.messages[:length]) for length in RUN.call_lengths]
    assert [sum(map(size, view)) for view in views] == tokens
    assert all(view[:2] == RUN.messages[:2] and view[2]["role"] == "assistant" for view in views[1:])


def test_every_rule_is_scored_on_the_same_calls_at_the_budgets_that_a_run_outgrows():
    run = generate("policy", 200).written()
    scores = scores_of([run], (12_000, 1_000_000))
    assert {budget for budget, _ in scores} == {12_000}
    assert {score.calls + score.refused for score in scores.values()} == {len(run.call_lengths)}
    assert scores[12_000, OURS].view < 12_000
    assert 0 < scores[12_000, BASELINE].waste < scores[12_000, "Sliding window"].waste
