"""How STABLE differs, one example each."""

from fitcontext import CursorStatus, Stage
from tests.support.chats import CHAT, SCRIPT, labels, reply, results, round_of, rounds, user

BARE = SCRIPT | {"keep_earliest_share": 0, "keep_requests_share": 0}


def test_a_cut_leaves_half_the_room_free_and_is_then_held(client):
    conversation = client.conversation(budget=10_000, **SCRIPT)
    fits = [conversation.fit(user("task") + rounds(count)) for count in range(1, 30)]
    cuts = [index for index, fit in enumerate(fits) if fit.prefix_changed]
    assert cuts[0] == 9
    assert len(cuts) <= 4
    assert all(fits[index].tokens < 1_100 + 9_000 / 2 for index in cuts)


def test_a_cut_is_held_when_the_budget_moves_a_little_but_not_when_it_rises_by_a_quarter(client):
    history = user("task") + rounds(17)
    first = client.fit(history, budget=10_000, **SCRIPT)
    for budget in (9_500, 12_400):
        assert client.fit(history, budget=budget, cursor=first.cursor, **SCRIPT).body == first.body
    risen = client.fit(history, budget=12_500, cursor=first.cursor, **SCRIPT)
    assert risen.body == client.fit(history, budget=12_500, **SCRIPT).body != first.body


def test_a_history_that_fits_again_is_untouched_whatever_the_cursor_holds(client):
    history = user("task") + rounds(10)
    cut = client.fit(history, budget=10_000, **SCRIPT)
    whole = client.fit(history, budget=10_500, cursor=cut.cursor, **SCRIPT)
    assert (whole.body, whole.prefix_changed, whole.cursor_status) == (history, True, CursorStatus.USED)


def test_shares_are_of_the_room_so_a_large_system_prompt_does_not_throw_the_history_away(client):
    fit = client.fit(CHAT.system("rule" * 20_000) + user("task") + rounds(20, result=500), budget=30_000, **SCRIPT)
    assert fit.stage is Stage.CLEAR_TOOL_RESULTS
    assert results(fit)[-4:] == ["result16", "result17", "result18", "result19"]


def test_a_seen_result_above_its_share_is_not_spared(client):
    history = user("task") + round_of(0, 9_000) + reply("done") + user("next", 2_000)
    assert results(client.fit(history, budget=10_000, **SCRIPT)) == ["cleared"]


def test_continue_after_a_long_turn_keeps_that_turns_last_rounds(client):
    history = user("task") + reply("hello") + user("opener") + rounds(9, result=5, said=500) + reply("paused")
    fit = client.fit(history + user("continue", 400), budget=5_000, **BARE)
    assert fit.stage is Stage.KEEP_ROUNDS
    assert labels(fit) == ["task", "[Earlier", "opener", "said5", "said6", "said7", "said8", "paused", "continue"]


def test_the_earliest_rounds_stay_as_a_prefix_that_later_cuts_leave_alone(client):
    conversation = client.conversation(budget=10_000, **SCRIPT)
    fits = [conversation.fit(user("task") + rounds(count, result=5, said=500)) for count in range(1, 60)]
    first, *later = [fit for fit in fits if fit.prefix_changed]
    assert labels(first)[:4] == ["task", "[Earlier", "said0", "said1"]
    assert len(later) > 1
    assert all(fit.body[:5] == first.body[:5] for fit in later)


def test_the_earliest_results_stay_whole_while_later_ones_are_cleared(client):
    conversation = client.conversation(budget=20_000, **SCRIPT)
    fits = [conversation.fit(user("task") + rounds(count)) for count in range(1, 60)]
    first, *later = [fit for fit in fits if fit.prefix_changed]
    assert (first.stage, results(first)[:3]) == (Stage.CLEAR_TOOL_RESULTS, ["result0", "result1", "cleared"])
    assert len(later) > 1
    assert all(fit.body[1:5] == first.body[1:5] for fit in later)


def test_short_requests_outlive_their_answers_but_a_long_paste_does_not(client):
    history = user("task") + reply("answer0", 600) + user("paste", 900) + reply("answer1", 600)
    history += user("wish") + reply("answer2", 2_800) + user("latest")
    fit = client.fit(history, budget=2_500, keep_earliest_share=0, **SCRIPT)
    assert labels(fit) == ["task", "[Earlier", "wish", "latest"]


def test_unseen_results_are_shortened_to_one_cap_that_leaves_half_the_room(client):
    calls = rounds(3)
    output = calls[0] | {"tool_calls": [message["tool_calls"][0] for message in calls[::2]]}
    sizes = {0: 50_000, 1: 200, 2: 9_000}
    history = [*user("task"), output, *(round_of(number, size)[1] for number, size in sizes.items())]
    fit = client.fit(history, budget=4_000, **SCRIPT)

    first, small, third = (message["content"] for message in fit.body[2:])
    assert (fit.stage, fit.shortened, small) == (Stage.TRUNCATE, [2, 4], history[3]["content"])
    assert first.startswith("result0 ...") and first.endswith("....") and "characters cut to fit" in first
    assert abs(len(first) - len(third)) < 200
    assert 1_900 < fit.tokens < 2_200


def test_results_stay_unseen_when_a_user_message_follows_them(client):
    history = user("task") + rounds(5) + user("here-is-the-image")
    assert results(client.fit(history, budget=1_500, **SCRIPT))[-1] == "result4"


def test_a_moved_cache_mark_and_another_key_order_leave_the_cut_and_the_prefix_alone(client):
    conversation, history = client.conversation(budget=10_000, **SCRIPT), user("task") + rounds(10)
    marked = [{"type": "text", "text": history[-1]["content"], "cache_control": {"type": "ephemeral"}}]
    conversation.fit([*history[:-1], history[-1] | {"content": marked}])
    fit = conversation.fit([dict(reversed(message.items())) for message in history] + round_of(10))
    assert (fit.cursor_status, fit.prefix_changed) == (CursorStatus.USED, False)


def test_a_regenerated_message_or_a_new_tool_changes_the_prefix_but_not_the_cut(client):
    history = user("task") + rounds(11)
    request = CHAT.request("Be brief.", history)
    last = client.fit(request, budget=10_000, **SCRIPT)
    for changed in (
        CHAT.request("Be brief.", history[:-2] + round_of(99)),
        CHAT.request("Be brief.", history, ["other"]),
    ):
        fit = client.fit(changed, budget=10_000, cursor=last.cursor, **SCRIPT)
        assert (fit.cursor_status, fit.prefix_changed, fit.cleared) == (CursorStatus.USED, True, last.cleared)


def test_a_limit_on_media_is_met_by_clearing(client):
    history = user("task") + rounds(12, result=200)
    image = {"type": "image_url", "image_url": {"url": "https://example.invalid/shot.png", "detail": "low"}}
    for result in history[2::2]:
        result["content"] = [{"type": "text", "text": result["content"]}, image]
    fit = client.fit(history, budget=100_000, max_media_count=11, **SCRIPT)
    assert (fit.stage, fit.dropped) == (Stage.CLEAR_TOOL_RESULTS, [])
