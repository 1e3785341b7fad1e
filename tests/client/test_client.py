import asyncio
import itertools
import json
import pickle
import socket
import subprocess
import sys

import pytest
from openai.types import CompletionUsage
from openai.types.chat import ChatCompletionMessage

from fitcontext import AsyncClient, Client, ContextTooLong, FitContextError, Unavailable
from tests.support.chats import CHAT, SCRIPT, round_of, rounds, user


def recorded(client):
    """The requests that the client sends from now on."""
    sent, call = [], client._transport.call
    client._transport.call = lambda rpc: sent.append(rpc.request) or call(rpc)
    return sent


def test_a_warm_step_is_one_trip_that_carries_only_the_new_messages(server):
    with Client(server.target) as client:
        sent, conversation, history = recorded(client), client.conversation(budget=20_000, **SCRIPT), user("uploads")
        for number in range(100):
            history, trips = history + round_of(number), len(sent)
            fit = conversation.fit(CHAT.request("Be brief.", history))
            if number and not fit.prefix_changed:
                assert len(sent) == trips + 1
                assert [json.loads(entry.json) for entry in sent[-1].conversation.entries[1:]] == history[-2:]
                assert not sent[-1].conversation.envelope
    digests = sum(len(entry.sha256) for request in sent for entry in request.conversation.entries)
    bodies = sum(len(entry.json) for request in sent for entry in request.conversation.entries)
    assert bodies <= 2 * len(json.dumps(history))
    assert digests <= 32 * len(history) * len(sent)


def test_replicas_that_take_turns_and_share_nothing_give_the_same_views(client):
    spread, replicas = Client(), itertools.cycle([Client()._transport for _ in range(3)])
    spread._transport.call = lambda rpc: next(replicas).call(rpc)
    conversation = spread.conversation(budget=5_000, agent_notice=True, **SCRIPT)
    for count in range(1, 20):
        history = user("task") + rounds(count)
        assert conversation.fit(history).body == client.fit(history, budget=5_000, agent_notice=True, **SCRIPT).body


@pytest.mark.parametrize("calls_before", [1, 2, 3])
def test_a_change_in_place_is_noticed_at_any_depth(client, calls_before):
    reply = ChatCompletionMessage(role="assistant", content="Short.")
    history = [*user("task"), reply, *user("more"), *rounds(2, result=10)]
    request, conversation = CHAT.request("Be brief.", history), client.conversation(budget=10**5, **SCRIPT)
    for change in (
        lambda: setattr(reply, "content", "Longer. " * 100),
        lambda: history[3]["tool_calls"][0]["function"].update(arguments="x" * 400),
        lambda: request["tools"][0]["function"].update(description="x" * 400),
    ):
        before = [conversation.fit(request) for _ in range(calls_before)][-1].tokens
        change()
        assert conversation.fit(request).tokens >= before + 90


@pytest.mark.parametrize("is_remote", [True, False])
def test_a_change_far_back_is_noticed_though_the_call_had_already_left(server, client, is_remote):
    with Client(server.target if is_remote else None) as own:
        history, sent = user("far back") + rounds(100, result=10), recorded(own)
        conversation = own.conversation(budget=10**4, **SCRIPT)
        for _ in range(3):
            conversation.fit(history)
        trips = len(sent)
        history[4]["content"] = "Longer. " * 100
        assert conversation.fit(history).tokens == client.fit(history, budget=10**4, **SCRIPT).tokens
        assert len(sent) == trips + 2

        for length in range(5):  # A caller who keeps changing it pays no second trip.
            history[4]["content"] = "x" * length
            conversation.fit(history)
        assert len(sent) == trips + 7


def test_a_refusal_of_a_history_that_has_since_been_mended_is_not_raised(remote):
    history, conversation = user("task", 600) + rounds(100, result=10), remote.conversation(budget=1_000, **SCRIPT)
    for _ in range(3):
        conversation.fit(history)
    history[0]["content"] = "A short task."
    assert conversation.fit(history + user("next", 600)).body[0]["content"].startswith("A short task.")


def test_true_is_not_taken_for_one(client):
    conversation, history = client.conversation(budget=3_000, **SCRIPT), user("task") + rounds(5)
    history[2]["flag"] = 1
    assert [conversation.fit(history).body[2]["flag"] for _ in range(3)] == [1, 1, 1]
    history[2]["flag"] = True
    assert conversation.fit(history).body[2]["flag"] is True


def test_changing_an_edited_message_of_a_view_does_not_change_later_views(client):
    conversation, history = client.conversation(budget=3_000, **SCRIPT), user("task") + rounds(5)
    conversation.fit(history).body[2]["cache_control"] = {"type": "ephemeral"}
    assert "cache_control" not in conversation.fit(history).body[2]


@pytest.mark.parametrize(
    ("format", "request_"), [("openai_responses", {"input": "Hello."}), ("gemini", {"contents": "Hello."})]
)
def test_a_lone_string_is_one_message(client, format, request_):
    assert client.fit(request_, format=format, budget=100).body == request_
    assert len(client.estimate(request_, format=format).message_tokens) == 1


def test_a_value_that_is_not_json_is_named(client):
    with pytest.raises(FitContextError, match="message 1: holds a socket") as refusal, socket.socket() as value:
        client.fit([*user("task"), {"role": "user", "content": value}], budget=100, **SCRIPT)
    assert refusal.value.reason == "MALFORMED"


@pytest.mark.parametrize("depth", [300, 5_000, 300_000])
def test_a_value_nested_too_deeply_is_refused_wherever_it_is(client, depth):
    deep = []
    for _ in range(depth):
        deep = [deep]
    conversation = client.conversation(budget=1_000, **SCRIPT)
    conversation.fit(user("task"))
    for request in ({"messages": user("task"), "x": deep}, [user("task")[0] | {"x": deep}]):
        with pytest.raises(FitContextError, match=r"nesting|nested too deeply"):
            conversation.fit(request)
    assert conversation.fit(user("task")).body == user("task")


def test_a_field_that_was_deleted_from_an_sdk_object_is_left_out(client):
    usage = CompletionUsage(prompt_tokens=900, completion_tokens=1, total_tokens=901, prompt_tokens_details=None)
    del usage.prompt_tokens_details
    conversation = client.conversation(budget=1_000, **SCRIPT)
    conversation.fit(user("task"))
    assert conversation.fit(user("task"), usage=usage).tokens == 900


def test_a_misspelt_option_is_named(client):
    with pytest.raises(TypeError, match="unknown option 'budgets'"):
        client.conversation(format="anthropic", budgets=100)


def test_texts_may_hold_lone_surrogates(remote):
    assert remote.estimate_texts(["half \ud835 a pair", ""], tokenizer="script") == [4, 0]


def test_an_error_survives_pickling_as_task_queues_need(client):
    with pytest.raises(ContextTooLong) as refusal:
        client.fit(user("task", 500), budget=100, **SCRIPT)
    assert pickle.loads(pickle.dumps(refusal.value)).min_budget == refusal.value.min_budget


@pytest.mark.parametrize(("listens", "reason"), [(False, "UNAVAILABLE"), (True, "DEADLINE_EXCEEDED")])
def test_a_server_that_is_down_or_silent_is_an_error_and_the_provider_is_not_called(listens, reason):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        target, calls = f"127.0.0.1:{port.getsockname()[1]}", []
        with Client(target, timeout=1, retries=2) as client, pytest.raises(Unavailable, match=target) as failure:
            sent = recorded(client)
            client.conversation(budget=100, **SCRIPT).send(user("task"), calls.append)
    assert (failure.value.reason, calls) == (reason, [])
    assert 1 <= len(sent) <= 3


@pytest.mark.parametrize("is_remote", [True, False])
def test_async_conversations_run_side_by_side(server, client, is_remote):
    async def provider(messages):
        return {"usage": {"prompt_tokens": 4_000}, "view": messages}

    async def run(async_client, name):
        conversation = async_client.conversation(budget=5_000, **SCRIPT)
        reply = await conversation.send({"messages": user(name) + rounds(9)}, provider)
        return reply["view"], (await conversation.fit(user(name) + rounds(9))).tokens

    async def run_all():
        async with AsyncClient(server.target if is_remote else None) as async_client:
            return await asyncio.gather(*(run(async_client, name) for name in "abcd"))

    expected = [(client.fit(user(name) + rounds(9), budget=5_000, **SCRIPT).body, 4_000) for name in "abcd"]
    assert asyncio.run(run_all()) == expected


@pytest.mark.parametrize("usage", [{"total_tokens": 5}, {"candidatesTokenCount": 3}, {"prompt_tokens": -1}])
def test_usage_that_cannot_be_read_fails_one_call_only_if_the_caller_gave_it(remote, usage):
    conversation, history = remote.conversation(budget=5_000, **SCRIPT), user("task")
    for _ in range(2):
        conversation.send(history, lambda _: {"usage": usage})
    assert conversation.last_fit.cursor_status.name == "USED"
    with pytest.raises(FitContextError, match="last_usage_json"):
        conversation.fit(history, usage=usage)
    assert conversation.fit(history).body == history


def test_an_async_client_serves_one_event_loop_after_another(server):
    async_client, connections = AsyncClient(server.target), []

    async def count():
        assert await async_client.estimate_texts(["four"], tokenizer="script") == [1]
        connections.extend(async_client._transport._connections.values())

    for _ in range(3):
        asyncio.run(count())
    assert [connection.opened[0]._channel.closed() for connection in connections] == [True, True, False]
    asyncio.run(async_client.close())
    assert connections[-1].opened[0]._channel.closed()


def test_importing_the_client_loads_nothing_of_the_service():
    code = "import fitcontext, sys; print(*{name.partition('.')[0] for name in sys.modules})"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "fitcontext" in loaded
    assert not {"fitcontext_service", "toktok", "numpy", "pydantic", "grpc"}.intersection(loaded)


def test_tools_count_however_they_are_held(client):
    request = CHAT.request("Be brief.", user("task"))
    tools = request.pop("tools")
    registry = dict(enumerate(tools))
    holders = {"tools": tools}, {"tools": registry.values()}, {"extra_body": {"tools": tools}}
    assert len({client.estimate(request | holder, **SCRIPT).tokens for holder in holders}) == 1

    conversation, request = client.conversation(budget=10**5, **SCRIPT), request | holders[1]
    before = [conversation.fit(request) for _ in range(3)][-1].tokens
    registry["another"] = tools[0]
    assert conversation.fit(request).tokens > before
    with pytest.raises(FitContextError, match="holds an iterator"):
        conversation.fit(request | {"tools": iter(tools)})


def test_an_option_of_the_wrong_type_says_what_it_must_be(client):
    with pytest.raises(FitContextError, match="field budget: must be a whole number"):
        client.conversation(format="anthropic", budget=0.8 * 200_000)
    with pytest.raises(ValueError, match="timeout must be a number of seconds"):
        Client(timeout=None)
