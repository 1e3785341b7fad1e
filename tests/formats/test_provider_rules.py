"""The shapes that only one provider has, each under a cut."""

import json

import pytest

from fitcontext import Stage
from fitcontext_service.formats.openai_responses import BLANK_IMAGE
from tests.support import rules
from tests.support.chats import round_of, rounds, text
from tests.support.dialects import DIALECTS, PNG, Call, Result, Thought

ANTHROPIC, RESPONSES, BEDROCK, GEMINI = (
    DIALECTS[name] for name in ("anthropic", "openai_responses", "bedrock", "gemini")
)
TIGHT = {"tokenizer": "script", "budget": 3_000, "keep_earliest_share": 0}
MARK = {"cache_control": {"type": "ephemeral"}}


def talk(dialect, count=12, start=0):
    return rounds(count, start, result=5, said=400, dialect=dialect)


def test_a_late_async_result_brings_its_call_back(client):
    call = Call("slow", "build", {})
    history = RESPONSES.user("task") + RESPONSES.output("", [call]) + talk(RESPONSES)
    conversation = client.conversation(format="openai_responses", **TIGHT)
    assert history[1] not in conversation.fit(history).body
    fit = conversation.fit(history + RESPONSES.results([Result(call, "Built.")]))
    assert (fit.body[1], fit.prefix_changed) == (history[1], True)


def test_an_async_call_goes_only_with_all_its_results_and_keeps_its_status(client):
    call = Call("slow", "build", {})
    running = ANTHROPIC.results([Result(call, text("running", 900))])
    running[0]["content"][0]["status"] = "running"
    history = ANTHROPIC.user("task") + ANTHROPIC.output("", [call]) + running + talk(ANTHROPIC)
    history[-1]["content"] += ANTHROPIC.results([Result(call, "Built.")])[0]["content"]
    view = client.fit(history, format="anthropic", **TIGHT).body
    assert view[1] is history[1]
    assert (view[2]["content"][0]["status"], "cleared" in view[2]["content"][0]["content"]) == ("running", True)


def test_a_server_tool_answered_in_the_next_output_ties_two_rounds(client):
    history = ANTHROPIC.user("task") + talk(ANTHROPIC)
    history[-4]["content"].append({"type": "server_tool_use", "id": "srv", "name": "web_search", "input": {}})
    history[-2]["content"].insert(0, {"type": "web_search_tool_result", "tool_use_id": "srv", "content": []})
    assert client.fit(history, format="anthropic", **TIGHT | {"budget": 1_100}).body[1:] == history[-4:]


def test_an_approval_stays_with_the_call_that_it_allowed(client):
    asked = {"type": "mcp_approval_request", "id": "ask", "name": "pay", "arguments": "{}", "server_label": "bank"}
    allowed = {"type": "mcp_approval_response", "approval_request_id": "ask", "approve": True}
    done = {"type": "mcp_call", "id": "mcp", "approval_request_id": "ask", "name": "pay", "output": "Paid."}
    history = [*RESPONSES.user("task"), asked, allowed, *talk(RESPONSES), done, *RESPONSES.user("Thanks.")]
    assert client.fit(history, format="openai_responses", **TIGHT).body[1:3] == [asked, allowed]


@pytest.mark.parametrize(
    "item",
    [
        {"type": "compaction", "encrypted_content": "opaque"},
        {"type": "configuration_update", "reasoning": {"effort": "low"}},
        {"type": "additional_tools", "role": "developer", "tools": []},
    ],
)
def test_items_that_carry_state_stay(client, item):
    history = [*RESPONSES.user("task"), *talk(RESPONSES, 2), item, *talk(RESPONSES, start=2)]
    assert client.fit(history, format="openai_responses", **TIGHT).body[1] is item


def test_what_precedes_a_compaction_block_is_not_counted_and_the_block_stays(client):
    block = {"type": "compaction", "content": "The story so far."}
    history = [
        *ANTHROPIC.user("task"),
        *talk(ANTHROPIC),
        {"role": "assistant", "content": [block]},
        *ANTHROPIC.user("Go on."),
    ]
    assert client.fit(history, format="anthropic", **TIGHT).body == history
    assert history[-2] in client.fit(history + talk(ANTHROPIC, start=20), format="anthropic", **TIGHT).body


def test_nothing_is_put_ahead_of_a_leading_compaction_block(client):
    first = {"role": "assistant", "content": [{"type": "compaction", "content": "So far.", "signature": "signed"}]}
    history = [first, *ANTHROPIC.user("task"), *talk(ANTHROPIC)]
    assert client.fit(history, format="anthropic", **TIGHT).body[0] is first


def test_a_result_that_loads_a_tool_stays(client):
    history = ANTHROPIC.user("task") + talk(ANTHROPIC)
    history[2]["content"][0]["content"] = [{"type": "tool_reference", "tool_name": "pay"}]
    assert client.fit(history, format="anthropic", **TIGHT).body[1:3] == history[1:3]


@pytest.mark.parametrize("dialect", [ANTHROPIC, BEDROCK], ids=lambda dialect: dialect.name)
def test_system_messages_left_by_a_cut_are_joined_just_before_a_model_output(client, dialect):
    history = []
    for number in range(8):
        history += dialect.user(f"ask{number}") + dialect.system(f"rule{number}") + dialect.output(text("answer", 600))
    request = {"messages": history + dialect.user("latest")}
    view = client.fit(request, format=dialect.name, **TIGHT).body
    assert not rules.violations(dialect.name, view)
    assert all(f"rule{number}" in str(view) for number in range(8))
    assert view["messages"][-1] is request["messages"][-1]


def test_a_cleared_result_keeps_its_flags_and_cache_mark(client):
    history = ANTHROPIC.user("task") + rounds(4, dialect=ANTHROPIC)
    history[2]["content"][0] |= {"is_error": True, "content": [{"type": "text", "text": text("long", 900)} | MARK]}
    result = client.fit(history, format="anthropic", **TIGHT).body[2]["content"][0]
    assert (result["is_error"], result["content"][0]["cache_control"]) == (True, MARK["cache_control"])
    assert "cleared" in result["content"][0]["text"]


def test_a_joined_message_keeps_its_speaker(client):
    history = [
        {"role": "user", "name": "planner", "content": "task"},
        {"role": "assistant", "content": text("long", 4_000)},
    ]
    view = client.fit(
        [*history, {"role": "user", "name": "critic", "content": "Too long."}], format="openai_chat", **TIGHT
    ).body
    assert view[0]["name"] == "planner"
    assert view[0]["content"].endswith("critic:\n\nToo long.")


def test_a_cleared_screenshot_is_a_blank_image_and_cleared_shell_output_keeps_its_outcome(client):
    outcome = {"type": "exit", "exit_code": 2}
    history = [
        *RESPONSES.user("task"),
        {"type": "computer_call", "call_id": "look", "action": {"type": "screenshot"}},
        {
            "type": "computer_call_output",
            "call_id": "look",
            "output": {"type": "computer_screenshot", "file_id": "file-1"},
        },
        {"type": "shell_call", "call_id": "run", "action": {"commands": ["make"]}},
        {
            "type": "shell_call_output",
            "call_id": "run",
            "output": [{"stdout": text("log", 3_000), "stderr": "", "outcome": outcome}],
        },
        *round_of(0, 10, dialect=RESPONSES),
    ]
    view = client.fit(history, format="openai_responses", model="gpt-5", preset="classic", **TIGHT).body
    assert view[2]["output"] == {"type": "computer_screenshot", "image_url": BLANK_IMAGE}
    assert (view[4]["output"][0]["outcome"], "cleared" in view[4]["output"][0]["stdout"]) == (outcome, True)


@pytest.mark.parametrize("dialect", [GEMINI, BEDROCK], ids=lambda dialect: dialect.name)
def test_a_shortened_object_is_still_that_object(client, dialect):
    call, value = Call("1", "query", {}), {"total": 5_000, "rows": [{"id": number} for number in range(5_000)]}
    view = client.fit(
        dialect.user("task") + dialect.output("", [call]) + dialect.results([Result(call, value)]),
        format=dialect.name,
        **TIGHT,
    ).body
    short = (
        view[2]["parts"][0]["functionResponse"]["response"]
        if dialect is GEMINI
        else view[2]["content"][0]["toolResult"]["content"][0]["json"]
    )
    assert (short["total"], short["rows"][0], short["rows"][-1]) == (5_000, {"id": 0}, {"id": 4_999})


def test_the_largest_media_goes_first(client):
    call, remote = (
        Call("1", "look", {}),
        {"type": "image", "source": {"type": "url", "url": "https://example.com/a.png"}},
    )
    history = (
        ANTHROPIC.user("task") + ANTHROPIC.output("", [call]) + ANTHROPIC.results([Result(call, "Two images.", [PNG])])
    )
    history[2]["content"][0]["content"].insert(1, remote)
    fit = client.fit(history, format="anthropic", model="claude-opus-4-8", budget=1_000)
    remark, image = fit.body[2]["content"][0]["content"]
    assert (fit.stage, image["source"]["data"]) == (Stage.TRUNCATE, PNG)
    assert remark["text"] == "Two images.\n[1 of 2 attachments cut to fit the context]"


def thinking_run(dialect, count=6):
    thoughts = [Thought(f"thought{number}", f"signature{number}") for number in range(count)]
    return dialect.user("task") + [m for n in range(count) for m in round_of(n, dialect=dialect, thought=thoughts[n])]


@pytest.mark.parametrize(
    ("format", "model"),
    [("anthropic", "claude-sonnet-4-5"), ("gemini", "gemini-3-pro"), ("openai_chat", "deepseek-v4-pro")],
)
def test_reasoning_that_is_not_bound_is_never_removed(client, format, model):
    view = client.fit(thinking_run(DIALECTS[format]), format=format, model=model, preset="classic", **TIGHT).body
    assert all(f"thought{number}" in str(view) and f"signature{number}" in str(view) for number in range(6))


def test_without_a_cursor_bound_reasoning_stays_only_before_the_first_edit(client):
    view = client.fit(
        thinking_run(ANTHROPIC), format="anthropic", model="claude-opus-5-5", preset="classic", **TIGHT
    ).body
    assert [number for number in range(6) if f"signature{number}" in str(view)] == [0]


def test_undoing_a_cut_or_adding_the_notice_removes_the_reasoning_made_under_the_old_prefix(client):
    options, history = (
        {"format": "anthropic", "model": "claude-opus-5-5", "tokenizer": "script"},
        thinking_run(ANTHROPIC),
    )
    cut, whole = client.fit(history, budget=5_000, **options), client.fit(history, budget=10**5, **options)
    undone = client.fit(history, budget=10**5, cursor=cut.cursor, **options)
    assert (undone.stage, "cleared" in str(undone.body), "signature5" in str(undone.body)) == (Stage.NONE, False, False)
    noticed = client.fit({"messages": history}, budget=10**5, cursor=whole.cursor, agent_notice=True, **options)
    assert "signature" not in str(noticed.body)


def test_a_message_left_empty_goes_and_its_neighbours_are_joined(client):
    only_thinking = ANTHROPIC.output("", (), Thought("Hm.", "signed"))
    history = (
        thinking_run(ANTHROPIC)
        + ANTHROPIC.output("Done.")
        + ANTHROPIC.user("first")
        + only_thinking
        + ANTHROPIC.user("second")
    )
    view = client.fit(history, format="anthropic", model="claude-opus-5-5", **TIGHT).body
    assert view[-1] == {"role": "user", "content": "first\n\nsecond"}


def test_removing_reasoning_strands_no_cache_point(client):
    history = thinking_run(BEDROCK)
    history[-2]["content"].insert(1, {"cachePoint": {"type": "default"}})
    view = client.fit(history, format="bedrock", model="us.anthropic.claude-opus-5-5", **TIGHT).body
    assert [next(iter(block)) for block in view[-2]["content"]] == ["toolUse"]


def test_an_encrypted_item_goes_with_its_followers_ids_unless_one_needs_its_id(client):
    history = thinking_run(RESPONSES)
    history.insert(-2, {"type": "web_search_call", "id": "ws_1", "action": {"query": "pears"}})
    view = client.fit(history, format="openai_responses", model="gpt-6", preset="classic", **TIGHT).body
    assert [item["encrypted_content"] for item in view if item.get("type") == "reasoning"] == [
        "signature0",
        "signature5",
    ]
    assert ["id" in item for item in view if item.get("type") == "function_call"] == [
        True,
        False,
        False,
        False,
        False,
        True,
    ]


def test_gemini_in_snake_case_is_edited_in_snake_case(client):
    spelled = (
        json.dumps(thinking_run(GEMINI))
        .replace("functionResponse", "function_response")
        .replace("functionCall", "function_call")
    )
    view = client.fit(json.loads(spelled), format="gemini", preset="classic", **TIGHT).body
    assert "cleared" in view[2]["parts"][0]["function_response"]["response"]["output"]
