"""What the middleware hands to the model, message by message."""

import gc
import weakref
from copy import deepcopy

import pytest
from langchain.agents.middleware import ModelRequest, ModelResponse
from langchain.agents.structured_output import AutoStrategy
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage, ToolMessage
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI

from fitcontext import ContextTooLong, FitContextError
from fitcontext.adapters.langchain import FitContextMiddleware
from fitcontext.adapters.langchain_reading import Converter, part_of, ran_server_tool
from tests.adapters.stand_in import CLEARED, chapter_text
from tests.support.dialects import PNG

MARK = {"type": "ephemeral"}
IMAGE = {"type": "image", "base64": PNG, "mime_type": "image/png", "extras": {"detail": "low"}}
URL = "https://example.com/a.png"
LONG = chapter_text(0)


def fitted(middleware, messages, model="gpt-4o", **fields):
    seen = []
    request = ModelRequest(model=ChatOpenAI(model=model, api_key="unused"), messages=messages, **fields)
    middleware.wrap_model_call(request, lambda given: seen.append(given) or ModelResponse([]))
    return seen[0]


def rounds(count, content=LONG, thought=""):
    for number in range(count):
        call = {"id": f"call_{number}", "name": "read", "args": {"chapter": number}}
        yield AIMessage(thought, tool_calls=[call], id=f"ai_{number}", additional_kwargs={"own": 1})
        yield ToolMessage(
            content, tool_call_id=call["id"], id=f"tool_{number}", name="read", artifact={"rows": 3}, status="error"
        )


def test_a_history_that_fits_is_the_callers_own(remote):
    system, history = SystemMessage("Be careful."), [HumanMessage(["Read \ud800.", IMAGE]), *rounds(2)]
    request = fitted(FitContextMiddleware(remote, budget=50_000), history, system_message=system)
    assert request.system_message is system
    assert list(map(id, request.messages)) == list(map(id, history))


def test_a_cleared_result_loses_only_its_content(remote):
    content = [{"type": "text", "text": LONG, "extras": {"own": 2}}, IMAGE | {"cache_control": MARK}]
    history = [HumanMessage("Read."), *rounds(8, content)]
    stored = deepcopy(history)
    view = fitted(FitContextMiddleware(remote, budget=8_000, cleared_note="Gone."), history).messages
    note = {"type": "text", "text": "Gone.", "extras": {"own": 2}, "cache_control": MARK}
    assert view[2].model_dump() == history[2].model_dump() | {"content": [note]}
    assert view[1] is history[1] and view[-1] is history[-1]
    assert history == stored


def test_a_shortened_result_keeps_its_image(remote):
    history = [HumanMessage("Read."), *rounds(1, [{"type": "text", "text": LONG * 20}, IMAGE])]
    text, image = fitted(FitContextMiddleware(remote, budget=8_000), history).messages[-1].content
    assert text["text"].startswith("Chapter 0.") and len(text["text"]) < len(LONG) * 4
    assert image == IMAGE


def test_notes_are_added_and_neighbours_joined(remote):
    system = SystemMessage([{"type": "text", "text": "Be careful.", "cache_control": MARK}], id="system")
    history = [HumanMessage("First.", id="task", additional_kwargs={"a": 1}), AIMessage(LONG * 3)]
    history.append(HumanMessage("Second.", additional_kwargs={"b": 2}))
    middleware = FitContextMiddleware(remote, budget=1_000, trimmed_note="Trimmed.", agent_notice=True)
    request = fitted(middleware, history, system_message=system)
    assert request.messages == [
        HumanMessage("First.\n\nTrimmed.\n\nSecond.", id="task", additional_kwargs={"a": 1, "b": 2})
    ]
    own, notice = request.system_message.content
    assert (own, request.system_message.id) == (system.content[0], "system")
    assert [message.content for message in fitted(middleware, history[:1]).messages] == [notice["text"], "First."]


@pytest.mark.parametrize(("model", "is_bound"), [("claude-opus-5-5", True), ("claude-sonnet-4-5", False)])
def test_the_models_name_decides_whether_old_thinking_goes(remote, model, is_bound):
    thought = [{"type": "thinking", "thinking": "Hm.", "signature": "c2ln"}, {"type": "text", "text": "On."}]
    history = [HumanMessage("Read."), *rounds(8, thought=thought)]
    view = fitted(FitContextMiddleware(remote, budget=12_000), history, model).messages
    assert CLEARED in view[2].content
    assert view[-2].model_dump() == history[-2].model_dump() | {"content": thought[is_bound:]}


@pytest.mark.parametrize(
    "fields",
    [
        {"system_message": SystemMessage(LONG)},
        {"tools": [StructuredTool.from_function(lambda: "", name="read", description=LONG)]},
        {"tools": [{"name": "read", "description": LONG, "input_schema": {}}]},
        {"tools": [{"type": "function", "function": {"name": "read", "description": LONG}}]},
        {"tools": [{"type": "unheard_of", "manual": LONG}]},
        {"response_format": AutoStrategy({"title": "Answer", "type": "object", "description": LONG})},
    ],
)
def test_all_of_the_request_counts(remote, fields):
    with pytest.raises(ContextTooLong) as caught:
        fitted(FitContextMiddleware(remote, budget=1_000), [HumanMessage("Read.")], **fields)
    assert 0 < caught.value.min_budget - remote.estimate_texts([LONG], model="gpt-4o")[0] < 300


@pytest.mark.parametrize(
    "block",
    [
        IMAGE | {"extras": {}, "detail": "low"},  # LangChain does not send a detail that stands here.
        {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": PNG}},
    ],
)
def test_images_are_sent_as_media(block):
    assert part_of(block) == {"media": {"mime_type": "image/png", "data": PNG}}


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image", "url": URL, "extras": {"detail": "low"}},
        {"type": "image", "source_type": "url", "url": URL, "detail": "low"},
        {"type": "image_url", "image_url": {"url": URL, "detail": "low"}},
        {"type": "input_image", "image_url": URL, "detail": "low"},
    ],
)
def test_images_in_low_detail_cost_little(remote, block):
    history = [HumanMessage([block] * 20)]
    assert fitted(FitContextMiddleware(remote, budget=3_000), history).messages == history


def test_a_shortened_result_keeps_the_image_of_the_detail_that_fits(remote):
    low, high = ({"type": "image", "url": URL, "extras": {"detail": detail}} for detail in ("low", "high"))
    history = [HumanMessage("Read."), *rounds(1, [{"type": "text", "text": LONG}, high, low])]
    assert fitted(FitContextMiddleware(remote, budget=1_000), history).messages[-1].content[1:] == [low]


@pytest.mark.parametrize(("kind", "ran"), [("server_tool_use", True), ("web_search_call", True), ("tool_use", False)])
def test_server_tools_are_noticed(kind, ran):
    assert ran_server_tool(AIMessage([{"type": kind}])) is ran


def test_a_message_is_converted_again_only_when_it_changes():
    converter, history = Converter(), [HumanMessage("Read."), HumanMessage([{"type": "text", "text": "Old."}])]
    before = list(converter.convert(history))
    history[1].content[0]["text"] = "New."
    after = list(converter.convert(history))
    assert after[0] is before[0]
    assert after[1].typed["parts"][1] == {"text": "New."}


def test_messages_are_not_kept_alive(remote):
    middleware, message = FitContextMiddleware(remote, budget=1_000), HumanMessage("Read.")
    fitted(middleware, [message])
    watcher = weakref.ref(message)
    del message
    gc.collect()
    assert watcher() is None
    assert middleware._converter._known == {}


@pytest.mark.parametrize(
    ("option", "fields", "bound", "settings"),
    [
        ("use_previous_response_id", {"use_previous_response_id": True}, {}, {}),
        ("previous_response_id", {"model_kwargs": {"previous_response_id": "resp_1"}}, {}, {}),
        ("conversation", {"extra_body": {"conversation": "conv_1"}}, {}, {}),
        ("conversation", {}, {"conversation": {"id": "conv_1"}}, {}),
        ("previous_response_id", {}, {}, {"previous_response_id": "resp_1"}),
        ("conversation", {}, {}, {"extra_body": {"conversation": "conv_1"}}),
    ],
)
def test_history_that_the_provider_holds_is_refused(remote, option, fields, bound, settings):
    model = ChatOpenAI(model="gpt-4o", api_key="unused", **fields).bind(**bound)
    request = ModelRequest(model=model, messages=[HumanMessage("Go on.")], model_settings=settings)
    with pytest.raises(FitContextError, match=f"^{option} ") as caught:
        FitContextMiddleware(remote, budget=1_000).wrap_model_call(request, lambda _: ModelResponse([]))
    assert (caught.value.reason, caught.value.details) == ("HISTORY_ON_SERVER", {"field": option})


def test_a_wrong_option_fails_at_once(remote):
    with pytest.raises(TypeError, match="unknown option 'presett'"):
        FitContextMiddleware(remote, budget=1_000, presett="classic")
