import pytest

from fitcontext import ContextTooLong, FitContextError, Stage
from fitcontext_service.fitting.policy import AGENT_NOTICE
from tests.support.chats import CHAT, CLASSIC, SCRIPT, labels, results, round_of, rounds, user
from tests.support.dialects import DIALECTS, PNG, Call, Result
from tests.support.simulation import as_json


def test_a_tool_can_be_kept_from_clearing(client):
    history = user("task") + round_of(0, tool="plan") + rounds(10, start=1)
    assert results(client.fit(history, budget=10_000, never_clear_tools=["plan"], **CLASSIC))[:2] == [
        "result0",
        "cleared",
    ]


def test_a_pinned_result_stays_whole_with_its_call(client):
    history = user("task") + rounds(20, said=400)
    fit = client.fit(history, budget=4_000, pinned_indexes=[6], **CLASSIC)
    assert fit.stage is Stage.KEEP_ROUNDS
    assert fit.body[1:3] == history[5:7]


def test_both_notes_can_be_reworded(client):
    notes = {"cleared_note": "[gone]", "trimmed_note": "[shorter]"}
    fit = client.fit(user("task") + rounds(20, said=400), budget=4_000, **notes, **CLASSIC)
    assert (labels(fit)[:2], results(fit)[0]) == (["task", "[shorter]"], "[gone]")


def test_the_trim_note_is_never_added_twice(client):
    view = client.fit(user("task") + rounds(20, said=400), budget=6_000, **CLASSIC).body
    assert labels(client.fit(view, budget=3_000, **CLASSIC)).count("[Earlier") == 1


def test_extra_tokens_count_against_the_budget(client):
    history = user("task") + rounds(5)
    plain = client.fit(history, budget=10_000, **SCRIPT)
    assert client.fit(history, budget=10_000, extra_tokens=700, **SCRIPT).tokens == plain.tokens + 700
    assert client.fit(history, budget=10_000, extra_tokens=7_000, **SCRIPT).stage is not Stage.NONE


@pytest.mark.parametrize("format", DIALECTS)
def test_the_agent_notice_joins_the_system_text_once(client, format):
    dialect = DIALECTS[format]
    request = dialect.request("Be brief.", dialect.user("Hello."))
    fit = client.fit(request, format=format, budget=5_000, agent_notice=True)
    view = as_json(fit.body)
    assert str(view).count(AGENT_NOTICE) == 1 and "Be brief." in str(view) and AGENT_NOTICE not in str(request)
    assert (fit.agent_notice, view[dialect.key][-1]) == (AGENT_NOTICE, request[dialect.key][-1])
    assert client.fit(view, format=format, budget=fit.tokens, agent_notice=True).body == view


@pytest.mark.parametrize(
    ("format", "expected"),
    [
        ("openai_chat", {"messages": [{"role": "system", "content": AGENT_NOTICE}, {"role": "user", "content": "Hi"}]}),
        ("openai_responses", {"instructions": AGENT_NOTICE}),
        ("anthropic", {"system": AGENT_NOTICE}),
        ("gemini", {"systemInstruction": {"parts": [{"text": AGENT_NOTICE}]}}),
        ("bedrock", {"system": [{"text": AGENT_NOTICE}]}),
    ],
)
def test_the_agent_notice_is_the_system_text_where_there_is_none(client, format, expected):
    request = {DIALECTS[format].key: DIALECTS[format].user("Hi")}
    assert client.fit(request, format=format, budget=500, agent_notice=True).body == request | expected


@pytest.mark.parametrize("result_tokens", [1_000, 100_000])
def test_request_bytes_are_a_budget(client, result_tokens):
    fit = client.fit(user("task") + rounds(30, result=result_tokens), budget=10**7, max_request_bytes=50_000, **SCRIPT)
    assert 10_000 < len(str(fit.body)) <= 50_000


def test_media_count_is_a_budget(client):
    anthropic, history = DIALECTS["anthropic"], DIALECTS["anthropic"].user("Look.")
    for number in range(12):
        call = Call(f"call_{number}", "screenshot", {})
        history += anthropic.output("", [call]) + anthropic.results([Result(call, "Here.", [PNG])])
    fit = client.fit(history, format="anthropic", budget=10**6, max_media_count=5)
    assert 1 <= str(fit.body).count(PNG) <= 5
    assert fit.body[-1] is history[-1]


def test_a_refusal_names_the_limit_that_no_budget_would_help_with(client):
    with pytest.raises(ContextTooLong, match="3 media, and the limit is 2") as refusal:
        client.fit(CHAT.user("Compare.", [PNG] * 3), budget=10**6, max_media_count=2, **SCRIPT)
    assert refusal.value.details["exceeded"] == "media_count"


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("budget", 0),
        ("budget", 2**40),
        ("preset", "gentle"),
        ("free_share", 1.5),
        ("keep_results_share", float("nan")),
        ("clear_batch_count", 0),
        ("cleared_note", " "),
        ("pinned_indexes", [-1]),
        ("extra_tokens", "many"),
    ],
)
def test_a_bad_value_is_refused_by_name(client, field, value):
    with pytest.raises(FitContextError, match=field) as refusal:
        client.fit(user("task"), **SCRIPT | {"budget": 100, field: value})
    assert (refusal.value.reason, refusal.value.details["field"]) == ("INVALID_POLICY", field)
