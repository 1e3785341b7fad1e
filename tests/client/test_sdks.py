"""Each real SDK drives a long tool loop through a real server, with its own objects in the history."""

from base64 import b64decode

import anthropic
import boto3
import openai
import pytest
from google import genai
from google.genai import types

from fitcontext import ContextTooLong, Stage
from tests.support.dialects import DIALECTS, PNG, SCHEMA, Call, Result
from tests.support.provider import running_provider

IMAGE = b64decode(PNG)
CHAPTERS = 60


def chapter(number):
    return f"Chapter {number}. Глава {number}. " * 150


class Loop:
    """`body` is the request, and `take` adds a reply and its results to it. That returns whether the model goes on."""

    def answer(self, format, id, arguments):
        return DIALECTS[format].results([Result(Call(id, "read", arguments), chapter(id))])


class OpenAIChat(Loop):
    format = "openai_chat"

    def __init__(self, url, model):
        self.call = openai.OpenAI(base_url=url, api_key="none", max_retries=0).chat.completions.create
        self.body = DIALECTS[self.format].request("Be brief.", [{"role": "user", "content": "Read."}], model=model)
        self.body |= {"temperature": openai.omit, "timeout": openai.Timeout(30)}

    def take(self, reply):
        message = reply.choices[0].message
        self.body["messages"].append(message)
        for call in message.tool_calls or ():
            self.body["messages"] += self.answer(self.format, call.id, {})
        return message.tool_calls


class OpenAIResponses(Loop):
    format = "openai_responses"

    def __init__(self, url, model):
        self.call = openai.OpenAI(base_url=url, api_key="none", max_retries=0).responses.create
        self.body = DIALECTS[self.format].request("Be brief.", [{"role": "user", "content": "Read."}], model=model)
        self.body["previous_response_id"] = openai.NOT_GIVEN

    def take(self, reply):
        calls = [item for item in reply.output if item.type == "function_call"]
        self.body["input"] += [
            *reply.output,
            *(item for call in calls for item in self.answer(self.format, call.call_id, {})),
        ]
        return calls


class Anthropic(Loop):
    format = "anthropic"

    def __init__(self, url, model):
        self.call = anthropic.Anthropic(base_url=url, api_key="none", max_retries=0).messages.create
        self.body = DIALECTS[self.format].request("Be brief.", [{"role": "user", "content": "Read."}], model=model)

    def take(self, reply):
        messages = self.body["messages"]
        for message in messages[1:]:  # As agents do, it moves its cache mark to the newest result, in place.
            if message["role"] == "user":
                message["content"][0].pop("cache_control", None)
        messages.append({"role": "assistant", "content": reply.content})
        if reply.stop_reason == "tool_use":
            messages += self.answer(self.format, reply.content[-1].id, {})
            messages[-1]["content"][0]["cache_control"] = {"type": "ephemeral"}
        return reply.stop_reason == "tool_use"


class Gemini(Loop):
    format = "gemini"

    def __init__(self, url, model):
        self.client = genai.Client(api_key="none", http_options=types.HttpOptions(base_url=url))
        self.call = self.client.models.generate_content
        tool = types.Tool(function_declarations=[types.FunctionDeclaration(name="read", parameters_json_schema=SCHEMA)])
        task = types.UserContent(["Read.", types.Part.from_bytes(data=IMAGE, mime_type="image/png")])
        config = types.GenerateContentConfig(system_instruction="Be brief.", tools=[tool])
        self.body = {"model": model, "contents": [task], "config": config}

    def take(self, reply):
        self.body["contents"].append(reply.candidates[0].content)
        for call in reply.function_calls or ():
            part = {"function_response": {"name": call.name, "response": {"output": chapter(call.args)}}}
            self.body["contents"].append({"role": "user", "parts": [part]})
        return reply.function_calls


class Bedrock(Loop):
    format = "bedrock"

    def __init__(self, url, model):
        keys = {"aws_access_key_id": "none", "aws_secret_access_key": "none"}
        self.call = boto3.client("bedrock-runtime", "us-east-1", endpoint_url=url, **keys).converse
        self.body = DIALECTS[self.format].request(
            "Be brief.", DIALECTS[self.format].user("Read.", [IMAGE]), model=model
        )

    def take(self, reply):
        self.body["messages"].append(message := reply["output"]["message"])
        if reply["stopReason"] == "tool_use":
            self.body["messages"] += self.answer(self.format, message["content"][-1]["toolUse"]["toolUseId"], {})
        return reply["stopReason"] == "tool_use"


LOOPS = [
    (OpenAIChat, "gpt-4o"),
    (OpenAIChat, "anthropic/claude-opus-5-5"),
    (OpenAIResponses, "gpt-6"),
    (Anthropic, "claude-opus-5-5"),
    (Gemini, "gemini-3-flash"),
    (Bedrock, "us.anthropic.claude-opus-5-5"),
]


@pytest.fixture(autouse=True)
def no_cloud_lookups(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def read_the_book(conversation, loop):
    stages = set()
    while loop.take(conversation.send(loop.body, loop.call)):
        stages.add(conversation.last_fit.stage)
    return stages


@pytest.mark.parametrize(("kind", "model"), LOOPS)
def test_a_long_loop_is_never_rejected(remote, kind, model):
    with running_provider(window=6_500, chapters=CHAPTERS) as provider:
        conversation = remote.conversation(format=kind.format, budget=6_000, agent_notice=True)
        stages = read_the_book(conversation, kind(provider.url, model))
    assert provider.stats | {"peak_tokens": 0} == {
        "answered": CHAPTERS + 1,
        "overflows": 0,
        "rejections": [],
        "peak_tokens": 0,
    }
    assert Stage.KEEP_ROUNDS in stages
    assert "do not stop a long task" in str(provider.last_request)
    if kind in (Gemini, Bedrock):  # The first message was edited, and its image was still encoded just once.
        assert PNG[:40] in str(provider.last_request)


@pytest.mark.parametrize(("kind", "model"), LOOPS)
def test_a_budget_above_the_window_costs_one_overflow(remote, kind, model):
    with running_provider(window=12_000, chapters=25) as provider:
        read_the_book(remote.conversation(format=kind.format, budget=10**6), kind(provider.url, model))
    assert (provider.stats["answered"], provider.stats["overflows"], provider.stats["rejections"]) == (26, 1, [])


def test_a_second_overflow_is_too_long(remote):
    with running_provider(chapters=10) as provider:
        conversation, loop = (
            remote.conversation(format="openai_responses", budget=10**6),
            OpenAIResponses(provider.url, "gpt-5"),
        )
        for _ in range(8):
            loop.take(conversation.send(loop.body, loop.call))
        provider.window = 10
        with pytest.raises(ContextTooLong) as refusal:
            conversation.send(loop.body, loop.call)
    assert provider.stats["overflows"] == 2
    assert "new chat" in refusal.value.user_message
    assert isinstance(refusal.value.__cause__, openai.BadRequestError)


def test_an_invalid_request_is_never_sent_again(remote):
    with running_provider() as provider:
        loop = Anthropic(provider.url, "claude-sonnet-4-5")
        loop.body["messages"] *= 2
        with pytest.raises(anthropic.BadRequestError):
            remote.conversation(format="anthropic", budget=10_000).send(loop.body, loop.call)
    assert provider.stats["rejections"] == ["two user messages in a row"]
