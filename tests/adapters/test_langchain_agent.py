"""Whole agents, with the real integrations, against the stand-in provider."""

import asyncio
import json
import re
import runpy
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from langchain.agents import create_agent
from langchain.chat_models import init_chat_model
from langchain_anthropic.middleware import AnthropicPromptCachingMiddleware
from langgraph.checkpoint.memory import InMemorySaver

from fitcontext import Client, ContextTooLong, Unavailable
from fitcontext.adapters.langchain import FitContextMiddleware
from tests.adapters.stand_in import CLEARED, chapter_text
from tests.support.server import running_server

GPT, CLAUDE = "openai:gpt-4o", "anthropic:claude-opus-5-5"
TASK = {"messages": [{"role": "user", "content": "Read the book."}]}


def read(chapter: int) -> str:
    """Returns one chapter."""
    return chapter_text(chapter)


def agent_for(client, model, budget=12_000, tool=read, before=(), checkpointer=None, **options):
    middleware = [*before, FitContextMiddleware(client, budget=budget, **options)]
    return create_agent(model, [tool], system_prompt="Be careful.", middleware=middleware, checkpointer=checkpointer)


def results(state):
    return [message.content for message in state["messages"] if message.type == "tool"]


@pytest.mark.parametrize("model", [GPT, CLAUDE])
def test_the_example(provider, server, model, capsys):
    provider.chapters = 30
    runpy.run_path("examples/python/langchain_agent.py")["main"](server.target, model)
    assert capsys.readouterr().out == "Done. The history holds 62 messages.\n"
    assert (provider.stats["answered"], provider.stats["overflows"]) == (31, 0)
    assert provider.stats["peak_tokens"] <= 12_000


def test_the_code_in_the_docs(provider, server):
    code = re.search(r"```python\n(.*?)```", Path("docs/adapters.md").read_text(), re.DOTALL)[1]
    names = {"read": read}
    provider.chapters = 2
    exec(code.replace("127.0.0.1:50051", server.target), names)
    assert names["agent"].invoke(TASK)["messages"][-1].text == "Done."


@pytest.mark.parametrize(
    ("model", "options"),
    [
        (GPT, {"stream_usage": True}),
        (CLAUDE, {}),
        (CLAUDE, {"output_version": "v1"}),
    ],
)
def test_concurrent_streams_that_start_alike(provider, remote, model, options):
    sizes = iter(range(100, 1000, 3))

    def read(chapter: int) -> str:
        """Returns one chapter, of another length each time, so that the runs part and are cut at different steps."""
        return chapter_text(chapter, next(sizes))

    agent = agent_for(remote, init_chat_model(model, **options), tool=read)

    async def run():
        chunks = [chunk async for chunk, _ in agent.astream(TASK, stream_mode="messages")]
        return "".join(chunk.text for chunk in chunks if chunk.type == "AIMessageChunk")

    async def run_all():
        return await asyncio.gather(run(), run(), run())

    assert asyncio.run(run_all()) == ["Done."] * 3
    assert [request["stream"] for request in provider.requests] == [True] * 51
    assert provider.stats["peak_tokens"] <= 12_000
    assert model == GPT or provider.thinking_after_a_cut() >= 2


def test_threads_keep_their_whole_history_and_their_thinking(provider, remote):
    agent = agent_for(remote, CLAUDE, before=[AnthropicPromptCachingMiddleware()], checkpointer=InMemorySaver())

    def run(thread):
        config = {"configurable": {"thread_id": thread}}
        agent.invoke(TASK, config)
        return agent.invoke({"messages": [{"role": "user", "content": "Is that all?"}]}, config)

    with ThreadPoolExecutor() as pool:
        for state in pool.map(run, "ab"):
            assert results(state) == [chapter_text(chapter) for chapter in range(1, 17)]
            assert [m.content[0]["type"] for m in state["messages"] if m.type == "ai"] == ["thinking"] * 18
    assert provider.thinking_after_a_cut() >= 2
    assert "cache_control" in json.dumps(provider.last_request)


@pytest.mark.parametrize("version", ["v0", "responses/v1", "v1"])
def test_reasoning_items_of_the_responses_api(provider, remote, version):
    model = init_chat_model("openai:gpt-6", use_responses_api=True, output_version=version)
    state = agent_for(remote, model).invoke(TASK)
    assert state["messages"][-1].text == "Done."
    assert CLEARED in json.dumps(provider.last_request["input"])


def test_it_learns_from_usage(provider, remote):
    provider.hidden_tokens, provider.window = 6_000, 12_000
    assert len(results(agent_for(remote, GPT).invoke(TASK))) == 16
    assert provider.stats["overflows"] == 0


@pytest.mark.parametrize("is_async", [False, True])
def test_an_overflow_is_fitted_tighter_and_sent_again(provider, remote, is_async):
    provider.window = 9_000
    agent = agent_for(remote, CLAUDE, budget=100_000)
    assert len(results(asyncio.run(agent.ainvoke(TASK)) if is_async else agent.invoke(TASK))) == 16
    assert provider.stats["overflows"] == 1


def test_too_long(provider, remote):
    with pytest.raises(ContextTooLong) as caught:
        agent_for(remote, GPT, budget=500).invoke({"messages": [{"role": "user", "content": chapter_text(1)}]})
    assert "new chat" in caught.value.user_message
    assert provider.requests == []


def test_a_server_that_is_down(provider):
    with running_server() as server:
        pass
    with Client(server.target, retries=0) as client, pytest.raises(Unavailable, match=server.target):
        agent_for(client, GPT).invoke(TASK)
    assert provider.requests == []
