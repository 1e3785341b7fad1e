"""The stages under CLASSIC, one example each."""

import pytest

from fitcontext import ContextTooLong, Stage
from tests.support.chats import CLASSIC, labels, reply, results, round_of, rounds, user


def test_results_are_cleared_in_whole_batches_of_four(client):
    # A quarter of the budget holds the newest two results. Of the nine older ones, two batches go.
    fit = client.fit(user("task") + rounds(11), budget=10_000, **CLASSIC)
    assert fit.stage is Stage.CLEAR_TOOL_RESULTS
    assert results(fit) == ["cleared"] * 8 + ["result8", "result9", "result10"]
    assert fit.cleared == [2, 4, 6, 8, 10, 12, 14, 16]


def test_the_part_batch_goes_only_if_the_whole_ones_are_not_enough(client):
    fit = client.fit(user("task", 6000) + rounds(5), budget=9_000, **CLASSIC)
    assert results(fit) == ["cleared"] * 3 + ["result3", "result4"]


def test_the_newest_result_stays_even_above_its_share(client):
    fit = client.fit(user("task") + rounds(4, result=3000) + reply("done") + user("next"), budget=5_000, **CLASSIC)
    assert results(fit) == ["cleared"] * 3 + ["result3"]


def test_a_result_not_much_bigger_than_the_note_is_left_alone(client):
    fit = client.fit(user("task") + round_of(0, 60) + round_of(1, 90) + rounds(4, 2), budget=3_000, **CLASSIC)
    assert results(fit)[:2] == ["result0", "cleared"]


def test_whole_turns_go_when_clearing_is_not_enough(client):
    turns = [message for number in range(1, 6) for message in reply(f"answer{number - 1}", 500) + user(f"ask{number}")]
    fit = client.fit(user("task") + turns, budget=1_300, **CLASSIC)
    assert fit.stage is Stage.KEEP_TURNS
    assert labels(fit) == ["task", "[Earlier", "ask3", "answer3", "ask4", "answer4", "ask5"]
    assert [message["role"] for message in fit.body] == ["user", "assistant"] * 2 + ["user"]
    assert fit.dropped == [1, 2, 3, 4, 5]


def test_rounds_go_inside_one_long_turn(client):
    history = user("task") + reply("hello") + user("opener") + rounds(10, result=5, said=500)
    fit = client.fit(history, budget=1_800, **CLASSIC)
    assert fit.stage is Stage.KEEP_ROUNDS
    assert labels(fit) == ["task", "[Earlier", "opener", "said7", "said8", "said9"]


def test_it_refuses_rather_than_shorten(client):
    with pytest.raises(ContextTooLong) as refusal:
        client.fit(user("task") + round_of(0, 5000), budget=1_000, **CLASSIC)
    assert 5000 < refusal.value.min_budget < 5100
    assert "new chat" in refusal.value.user_message
