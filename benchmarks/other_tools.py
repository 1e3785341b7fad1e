"""The other trimmers, each at the quickest settings that do the job. They take runs in OpenAI Chat."""

import asyncio
import os
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib import import_module
from typing import Any

import agent_framework as framework
from langchain.agents.middleware import ClearToolUsesEdit
from langchain_core.messages import convert_to_messages, convert_to_openai_messages, trim_messages
from langchain_core.messages.utils import count_tokens_approximately

from benchmarks.calls import Calls
from benchmarks.workloads.runs import Json, Run
from tests.support.dialects import text_of


def langchain_trim(runs: Iterable[Run], budget: int) -> Calls:
    for run in runs:
        objects = convert_to_messages(_with_content(run))
        yield from (partial(_trim, objects[:length], budget) for length in run.call_lengths)


def langchain_trim_json(runs: Iterable[Run], budget: int) -> Calls:
    def step(messages: list[Json]) -> object:
        return convert_to_openai_messages(_trim(convert_to_messages(messages), budget))

    for messages, lengths in ((_with_content(run), run.call_lengths) for run in runs):
        yield from (partial(step, messages[:length]) for length in lengths)


def langchain_clear(runs: Iterable[Run], budget: int) -> Calls:
    """The edit alone, without the deep copy of the history that its middleware makes at each step."""
    edit = ClearToolUsesEdit(trigger=budget)
    for run in runs:
        objects: list[Any] = convert_to_messages(_with_content(run))
        for length in run.call_lengths:
            yield partial(edit.apply, objects[:length], count_tokens=count_tokens_approximately)


def framework_truncate(runs: Iterable[Run], budget: int) -> Calls:
    """It keeps its counts and its cut on the message objects, which therefore last from step to step."""
    tokenizer = framework.CharacterEstimatorTokenizer()
    strategy = framework.TruncationStrategy(
        max_n=budget, compact_to=budget * 3 // 4, tokenizer=tokenizer, preserve_first_user_group=True
    )
    with asyncio.Runner() as runner:
        finish = runner.get_loop().run_until_complete

        def step(messages: list[Any]) -> object:
            return finish(framework.apply_compaction(messages, strategy=strategy, tokenizer=tokenizer))

        for run in runs:
            objects = [*map(_framework_message, run.messages)]
            yield from (partial(step, objects[:length]) for length in run.call_lengths)


def litellm_trim(runs: Iterable[Run], budget: int, every: int) -> Iterator[Callable[[], object] | None]:
    """Only a sample of the steps, as each may take seconds."""
    # Or importing it would fetch its price list. With gpt-4o it counts with a vocabulary from its own wheel.
    os.environ.update(LITELLM_LOCAL_MODEL_COST_MAP="True", LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS="True")
    trim = partial(import_module("litellm.utils").trim_messages, model="gpt-4o", max_tokens=budget)
    trim([{"role": "user", "content": "Load the vocabulary."}])
    histories = (messages[:length] for run in runs for messages in [_for_litellm(run)] for length in run.call_lengths)
    for turn, messages in enumerate(histories, 1):
        yield None if turn % every else partial(trim, messages)


def _trim(messages: list[Any], budget: int) -> Any:
    return trim_messages(messages, max_tokens=budget, token_counter="approximate", include_system=True)


def _with_content(run: Run) -> list[Json]:
    """LangChain refuses a message without the key."""
    return [{"content": None} | message for message in run.messages]


def _for_litellm(run: Run) -> list[Json]:
    """It gives up, and trims nothing, if the system text is a list of parts."""
    return [each | {"content": text_of(each["content"])} if each["role"] == "system" else each for each in run.messages]


def _framework_message(message: Json) -> Any:
    content, text = framework.Content, text_of(message.get("content") or "")
    if message["role"] == "tool":
        return framework.Message("tool", [content.from_function_result(message["tool_call_id"], result=text)])
    calls = [
        content.from_function_call(call["id"], call["function"]["name"], arguments=call["function"]["arguments"])
        for call in message.get("tool_calls") or []
    ]
    return framework.Message(message["role"], [content.from_text(text), *calls] if text else calls)
