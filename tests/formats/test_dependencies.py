"""Messages that depend on others which a cut may remove."""

import json

import pytest

from fitcontext import Stage
from tests.support import rules
from tests.support.chats import round_of, rounds, text
from tests.support.dialects import DIALECTS

ANTHROPIC, RESPONSES, GEMINI = (DIALECTS[name] for name in ("anthropic", "openai_responses", "gemini"))
SCRIPT = {"tokenizer": "script"}


def interleaved_output(number, size):
    """One output of three calls, each with its result straight after it."""
    items = [{"type": "reasoning", "id": f"rs_{number}", "summary": [], "encrypted_content": "x" * 900}]
    for call in (f"{place}_{number}" for place in range(3)):
        items.append({"type": "function_call", "id": f"fc{call}", "call_id": call, "name": "read", "arguments": "{}"})
        items.append({"type": "function_call_output", "call_id": call, "output": text(call, size)})
    return items


@pytest.mark.parametrize("bound", [False, True])
@pytest.mark.parametrize("preset", ["stable", "classic"])
def test_interleaved_calls_keep_their_reasoning_and_their_unseen_results(client, bound, preset):
    options = {"format": "openai_responses", "budget": 6_000, "reasoning_bound": bound, "preset": preset, **SCRIPT}
    conversation, history = client.conversation(**options), RESPONSES.user("task")
    for number in range(40):
        history = history + interleaved_output(number, 1_000)
        fit = conversation.fit({"input": history})
        assert all(result in fit.body["input"] for result in history[-5::2])
        for view in (fit.body, client.fit({"input": history}, **options).body):
            assert not rules.violations("openai_responses", view, "x")
    assert fit.dropped


def test_a_long_run_of_calls_after_one_piece_of_reasoning_can_still_be_cut(client):
    history = RESPONSES.user("task") + interleaved_output(0, 50)
    history += [item for number in range(1, 200) for item in interleaved_output(number, 50)[1:]]
    fit = client.fit(history, format="openai_responses", budget=3_000, keep_earliest_share=0, **SCRIPT)
    assert fit.stage is Stage.KEEP_ROUNDS
    assert fit.body[1:3] == history[1:3]


def test_going_back_past_a_cut_does_not_restore_reasoning_from_an_earlier_one(client):
    history, cursor = ANTHROPIC.user("task"), ""

    def step(budget):
        nonlocal cursor
        request = {"model": "claude-opus-5-5", "messages": [*history]}
        fit = client.fit(request, format="anthropic", budget=budget, cursor=cursor, **SCRIPT)
        assert not rules.violations("anthropic", fit.body)
        output, results = round_of(len(history), dialect=ANTHROPIC)
        output["content"].insert(
            0, {"type": "thinking", "thinking": "hm", "signature": rules.sign("anthropic", fit.body)}
        )
        history.extend([output, results])
        cursor = fit.cursor
        return fit.stage

    assert [step(5_000) for _ in range(8)][-1] is not Stage.NONE
    while step(12_000) is Stage.NONE:
        pass
    del history[-4:]
    assert step(12_000) is Stage.NONE


def test_an_unknown_block_beside_stale_thinking_stays(client):
    history, unknown = ANTHROPIC.user("task") + rounds(9, dialect=ANTHROPIC), {"type": "new", "text": None}
    for output in history[1::2]:
        output["content"][:0] = [{"type": "thinking", "thinking": "hm", "signature": "s"}, unknown]
    view = client.fit(history, format="anthropic", budget=5_000, reasoning_bound=True, **SCRIPT).body
    assert view[-2]["content"][0] == unknown


def test_only_the_result_that_loads_tools_stays_whole(client):
    (output, results), (search, found) = (round_of(number, 30_000, dialect=ANTHROPIC) for number in range(2))
    found["content"][0]["content"] = [
        {"type": "tool_reference", "tool_name": "pay"},
        {"type": "text", "text": text("a", 200)},
    ]
    output["content"] += search["content"]
    results["content"] += found["content"]
    history = [*ANTHROPIC.user("task"), output, results]
    for later in ([], rounds(30, start=2, said=500, dialect=ANTHROPIC)):
        view = client.fit(history + later, format="anthropic", budget=5_000, **SCRIPT).body
        assert view[2]["content"][1] == found["content"][0]


def cited_turn(format, index):
    if format == "anthropic":
        document = {"type": "document", "source": {"type": "text", "data": text("terms", 2_000)}}
        answer = {
            "type": "text",
            "text": "So it says.",
            "citations": [{"type": "char_location", "document_index": index}],
        }
    else:
        document = {"document": {"name": f"terms{index}", "source": {"text": text("terms", 2_000)}}}
        citations = [{"location": {"documentChar": {"documentIndex": index}}}]
        answer = {"citationsContent": {"content": [{"text": "So it says."}], "citations": citations}}
    return [{"role": "user", "content": [document]}, {"role": "assistant", "content": [answer]}]


@pytest.mark.parametrize("format", ["anthropic", "bedrock"])
def test_citations_by_place_go_at_a_cut_and_later_ones_stay(client, format):
    dialect, conversation = DIALECTS[format], client.conversation(format=format, budget=14_000, **SCRIPT)
    history = [message for index in range(8) for message in cited_turn(format, index)] + dialect.user("And?")
    fit = conversation.fit(history)
    assert fit.dropped
    assert "So it says." in json.dumps(fit.body) and "citations" not in json.dumps(fit.body)
    later = cited_turn(format, 0)[1:] + dialect.user("Thanks.")
    assert conversation.fit(history + later).body == fit.body + later


def test_a_gemini_response_without_an_id_answers_a_call_that_has_one(client):
    history = GEMINI.user("task")
    for number in range(100):
        call = {"name": "read", "args": {}} | ({"id": f"call_{number}"} if number else {})
        response = {"name": "read", "response": {"output": text("chapter", 500)}}
        history.append({"role": "model", "parts": [{"functionCall": call}]})
        history.append({"role": "user", "parts": [{"functionResponse": response}]})
    fit = client.fit(history, format="gemini", budget=4_000, never_clear_tools=["read"], **SCRIPT)
    assert fit.dropped and not fit.cleared


def test_a_document_block_in_a_chat_request_counts(client):
    document = {"type": "document", "source": {"type": "text", "media_type": "text/plain", "data": text("terms", 900)}}
    assert 900 < client.estimate([{"role": "user", "content": [document]}], format="openai_chat", **SCRIPT).tokens < 950
