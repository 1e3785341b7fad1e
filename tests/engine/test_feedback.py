"""What the provider reports corrects the count, and an overflow lowers the ceiling."""

import json

import pytest

from fitcontext import ContextTooLong, FitContextError, Stage
from tests.support.chats import SCRIPT, round_of, rounds, user
from tests.support.dialects import DIALECTS, Thought


def provider_count(client, view):
    return 30_000 + int(1.3 * client.estimate(view, **SCRIPT).tokens)


def test_offset_and_scale_are_learnt_and_hold_across_cuts(client):
    conversation, usage, errors = client.conversation(budget=45_000, **SCRIPT), None, []
    for count in range(1, 40):
        fit = conversation.fit(user("task") + rounds(count), usage=usage)
        usage = {"prompt_tokens": provider_count(client, fit.body)}
        errors.append(abs(fit.tokens / usage["prompt_tokens"] - 1))
    assert fit.stage is not Stage.NONE
    assert errors[0] > 0.9
    assert max(errors[1:]) < 0.02


@pytest.mark.parametrize(
    "usage",
    [
        9_000,
        {"prompt_tokens": 9_000, "prompt_tokens_details": {"cached_tokens": 8_000}},
        {"input_tokens": 9_000, "input_tokens_details": {"cached_tokens": 8_000}},
        {"input_tokens": 1_000, "cache_read_input_tokens": 5_000, "cache_creation_input_tokens": 3_000},
        {"promptTokenCount": 9_000, "cachedContentTokenCount": 8_000},
        {"inputTokens": 1_000, "cacheReadInputTokens": 5_000, "cacheWriteInputTokens": 3_000},
    ],
)
def test_each_providers_usage_object_gives_the_size_of_the_last_view(client, usage):
    cursor = client.fit(user("task"), budget=10_000, **SCRIPT).cursor
    assert client.fit(user("task"), budget=10_000, cursor=cursor, usage=usage, **SCRIPT).tokens == 9_000


def test_a_report_that_covers_a_server_tool_is_left_out(client):
    options, history = {"format": "openai_responses", "budget": 10**6}, DIALECTS["openai_responses"].user("Search.")
    cursor = client.fit(history, **options).cursor
    history = [*history, {"type": "web_search_call", "id": "ws_1", "action": {"query": "pears"}}, *history]
    assert client.fit(history, cursor=cursor, usage={"input_tokens": 50_000}, **options).tokens < 200


def test_a_correction_is_not_carried_to_another_model(client):
    conversation = client.conversation(budget=10_000, **SCRIPT)
    conversation.fit(user("task"))
    cursor = conversation.fit(user("task"), usage=9_000).cursor
    assert client.fit(user("task"), budget=10_000, cursor=cursor, **SCRIPT | {"model": "other"}).tokens < 100


def test_usage_with_no_count_is_refused_once_and_the_conversation_goes_on(client):
    conversation = client.conversation(budget=10_000, **SCRIPT)
    with pytest.raises(FitContextError, match="last_usage_json"):
        conversation.fit(user("task"), usage={"id": "not a usage object"})
    assert conversation.fit(user("task")).stage is Stage.NONE


@pytest.mark.parametrize(
    ("error", "ceiling"),
    [
        ("prompt is too long: 30000 tokens > 24000 maximum", 24_000),
        (
            "input length and `max_tokens` exceed context limit: 30000 + 8000 > 32000",
            24_000,
        ),
        ("Input is too long for requested model.", 15_500),
    ],
)
def test_an_overflow_sets_a_ceiling_that_the_cursor_keeps(client, error, ceiling):
    conversation = client.conversation(budget=100_000, **SCRIPT)
    assert conversation.fit(user("task") + rounds(20)).stage is Stage.NONE
    fits = [conversation.fit(user("task") + rounds(20), overflow=error)]
    fits += [conversation.fit(user("task") + rounds(count)) for count in range(21, 60)]
    assert fits[0].stage is not Stage.NONE
    assert 0.85 * ceiling < max(fit.tokens for fit in fits) <= ceiling


def test_what_cannot_go_under_the_ceiling_is_too_long(client):
    conversation = client.conversation(budget=100_000, **SCRIPT)
    conversation.fit(user("task", 5_000))
    with pytest.raises(ContextTooLong, match="the provider takes at most"):
        conversation.fit(user("task", 5_000), overflow="prompt is too long: 5000 tokens > 4000 maximum")


@pytest.mark.parametrize("last_result", [9_800, 15_000, 19_900, 22_000])
def test_usage_for_a_result_shortened_far_below_its_cap_lets_no_later_view_pass_the_budget(client, last_result):
    conversation, history = client.conversation(budget=20_000, **SCRIPT), user("task") + rounds(1)
    history[2]["content"] = "Ab1+" * 30_000  # Base64, which goes whole.
    for new in ([], rounds(1, start=1, result=9_000), rounds(1, start=2, result=last_result)):
        history += new
        real = client.estimate(conversation.fit(history).body, **SCRIPT).tokens
        assert real <= 20_000
        conversation.report(real)


def round_with(number, block):
    return [round_of(number)[0], round_of(number)[1] | {"content": [block]}]


def test_a_discount_on_media_that_cannot_be_sized_is_not_given_to_text(client):
    screenshot = {"type": "image_url", "image_url": {"url": "https://example.invalid/shot.png"}}
    conversation, history = client.conversation(budget=40_000, **SCRIPT), user("task")
    for number in range(21):
        history += round_with(number, screenshot) if number < 20 else round_of(number, result=50_000)
        view = conversation.fit(history).body
        real = client.estimate(view, **SCRIPT).tokens - 900 * json.dumps(view).count("shot.png")
        assert real <= conversation.last_fit.tokens <= 40_000
        conversation.report(real)


def test_new_text_gets_its_margin_even_when_a_cut_frees_as_much(client):
    options = {"format": "openai_chat", "model": "unknown"}
    conversation, history = client.conversation(budget=20_000, preset="classic", clear_batch_count=1, **options), []
    for number in range(30):
        history += round_of(number, result=9_000) if number else user("task")
        fit = conversation.fit(history)
        estimate = client.estimate(fit.body, **options)
        # The provider counts one result higher than we do, though within the margin.
        real = estimate.tokens + (estimate.message_tokens[-1] // 20 if number == 29 else 0)
        assert real <= fit.tokens
        conversation.report(real)
    assert fit.cleared


def test_a_discount_on_the_citation_prompt_is_not_lost_with_the_messages_that_a_cut_drops(client):
    options = {"format": "anthropic", "model": "claude-sonnet-4-5"}
    source = {"type": "text", "media_type": "text/plain", "data": "Pears ripen off the tree."}

    def asks(cited):
        document = {"type": "document", "source": source, "citations": {"enabled": cited}}
        return [{"role": "user", "content": [document]}]

    prompt = client.estimate(asks(True), **options).tokens - client.estimate(asks(False), **options).tokens
    conversation, history = client.conversation(budget=20_000, preset="classic", **options), asks(True)
    for number in range(21):
        history += DIALECTS["anthropic"].output("Noted.")
        history += asks(True) if number < 20 else DIALECTS["anthropic"].user("word " * 15_000)
        fit = conversation.fit(history)
        real = client.estimate(fit.body, **options).tokens - prompt * (json.dumps(fit.body).count("citations") - 1)
        assert real <= fit.tokens
        conversation.report(real)
    assert fit.dropped


THIS_TURN_ONLY = {"format": "openai_responses", "model": "gpt-5", "reasoning_bound": True}


def thoughtful_rounds(count, words):
    thought, dialect = Thought("word " * words, ""), DIALECTS["openai_responses"]
    return dialect.user("task") + rounds(count, dialect=dialect, thought=thought)


def test_a_report_on_a_view_without_this_turns_reasoning_frees_nothing_when_the_turn_ends(client):
    conversation, history = client.conversation(budget=8_000, **THIS_TURN_ONLY), thoughtful_rounds(30, 200)
    conversation.report(client.estimate(conversation.fit(history).body, **THIS_TURN_ONLY).tokens)
    fit = conversation.fit(history + DIALECTS["openai_responses"].user("next"))
    assert client.estimate(fit.body, **THIS_TURN_ONLY).tokens <= fit.tokens


def test_undoing_a_cut_removes_reasoning_and_stays_within_the_budget(client):
    history = thoughtful_rounds(30, 1) + DIALECTS["openai_responses"].user("next")
    cut = client.fit(history, budget=2_000, **THIS_TURN_ONLY)
    undone = client.fit(history, budget=cut.tokens_before, cursor=cut.cursor, **THIS_TURN_ONLY)
    assert undone.stage is Stage.NONE
    assert undone.tokens <= cut.tokens_before


def test_a_low_report_for_text_alone_is_believed(client):
    conversation = client.conversation(budget=40_000, **SCRIPT)
    conversation.fit(user("task", 10_000))
    assert conversation.fit(user("task", 10_000), usage=6_000).tokens == 6_000


@pytest.mark.parametrize("feedback", [{"overflow": "prompt is too long: 450000 tokens > 200000"}, {"usage": 190_000}])
def test_a_file_that_costs_more_than_the_whole_budget_is_cut_and_the_conversation_goes_on(client, feedback):
    conversation = client.conversation(budget=100_000, **SCRIPT)
    history = user("task") + round_with(0, {"type": "file", "file": {"file_id": "long-pdf"}})
    assert conversation.fit(history).stage is Stage.NONE
    assert "long-pdf" not in json.dumps(conversation.fit(history, **feedback).body)
    history += rounds(1, start=1)
    assert conversation.fit(history).body[-1] is history[-1]
