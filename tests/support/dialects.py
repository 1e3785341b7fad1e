"""Writes one conversation in each format. Every method gives the messages that the event adds to the history."""

import json
from base64 import b64encode
from collections.abc import Sequence
from typing import Any, NamedTuple

Json = Any
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
SCHEMA = {"type": "object", "properties": {"chapter": {"type": "integer"}}, "required": ["chapter"]}


class Call(NamedTuple):
    id: str
    name: str
    arguments: Json


class Result(NamedTuple):
    call: Call
    value: Json  # A string or an object.
    images: Sequence[str] = ()


class Thought(NamedTuple):
    text: str
    signature: str


def text_of(value: Json) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


class Dialect:
    name: str
    model: str
    key = "messages"

    def request(self, system: str, messages: list[Json], tools: Sequence[str] = ("read",), model: str = "") -> Json:
        raise NotImplementedError

    def system(self, text: str) -> list[Json]:
        raise NotImplementedError

    def user(self, text: str, images: Sequence[str] = ()) -> list[Json]:
        raise NotImplementedError

    def output(self, text: str, calls: Sequence[Call] = (), thought: Thought | None = None) -> list[Json]:
        raise NotImplementedError

    def results(self, results: Sequence[Result]) -> list[Json]:
        raise NotImplementedError


class OpenAIChat(Dialect):
    name, model = "openai_chat", "gpt-4o"

    def request(self, system: str, messages: list[Json], tools: Sequence[str] = ("read",), model: str = "") -> Json:
        declared = [{"type": "function", "function": {"name": tool, "parameters": SCHEMA}} for tool in tools]
        return {"model": model or self.model, "messages": self.system(system) + messages, "tools": declared}

    def system(self, text: str) -> list[Json]:
        return [{"role": "system", "content": text}]

    def user(self, text: str, images: Sequence[str] = ()) -> list[Json]:
        parts = [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{image}"}} for image in images]
        return [{"role": "user", "content": [{"type": "text", "text": text}, *parts] if parts else text}]

    def output(self, text: str, calls: Sequence[Call] = (), thought: Thought | None = None) -> list[Json]:
        message: Json = {"role": "assistant", "content": text or None}
        if calls:
            message["tool_calls"] = [
                {"id": id, "type": "function", "function": {"name": name, "arguments": json.dumps(arguments)}}
                for id, name, arguments in calls
            ]
        if thought:
            message["reasoning_content"] = thought.text
            message["thinking_blocks"] = [
                {"type": "thinking", "thinking": thought.text, "signature": thought.signature}
            ]
        return [message]

    def results(self, results: Sequence[Result]) -> list[Json]:
        return [{"role": "tool", "tool_call_id": call.id, "content": text_of(value)} for call, value, _ in results]


class OpenAIResponses(Dialect):
    name, model, key = "openai_responses", "gpt-5", "input"

    def request(self, system: str, messages: list[Json], tools: Sequence[str] = ("read",), model: str = "") -> Json:
        declared = [{"type": "function", "name": tool, "parameters": SCHEMA} for tool in tools]
        return {"model": model or self.model, "instructions": system, "input": messages, "tools": declared}

    def system(self, text: str) -> list[Json]:
        return [{"role": "developer", "content": text}]

    def user(self, text: str, images: Sequence[str] = ()) -> list[Json]:
        return [{"role": "user", "content": self._content(text, images)}]

    def output(self, text: str, calls: Sequence[Call] = (), thought: Thought | None = None) -> list[Json]:
        items: list[Json] = []
        if text:
            content = [{"type": "output_text", "text": text, "annotations": []}]
            items.append({"type": "message", "role": "assistant", "status": "completed", "content": content})
        items += [
            {"type": "function_call", "call_id": id, "name": name, "arguments": json.dumps(arguments)}
            for id, name, arguments in calls
        ]
        if thought is None:
            return items
        tag, summary = thought.signature[:16], [{"type": "summary_text", "text": thought.text}]
        reasoning = {"type": "reasoning", "id": f"rs_{tag}", "summary": summary, "encrypted_content": thought.signature}
        return [reasoning, *(item | {"id": f"item{place}_{tag}"} for place, item in enumerate(items))]

    def results(self, results: Sequence[Result]) -> list[Json]:
        return [
            {"type": "function_call_output", "call_id": call.id, "output": self._content(text_of(value), images)}
            for call, value, images in results
        ]

    def _content(self, text: str, images: Sequence[str]) -> Json:
        parts = [{"type": "input_image", "image_url": f"data:image/png;base64,{image}"} for image in images]
        return [{"type": "input_text", "text": text}, *parts] if parts else text


class Anthropic(Dialect):
    name, model = "anthropic", "claude-sonnet-4-5"

    def request(self, system: str, messages: list[Json], tools: Sequence[str] = ("read",), model: str = "") -> Json:
        declared = [{"name": tool, "input_schema": SCHEMA} for tool in tools]
        return {
            "model": model or self.model,
            "max_tokens": 1024,
            "system": system,
            "messages": messages,
            "tools": declared,
        }

    def system(self, text: str) -> list[Json]:
        return [{"role": "system", "content": text}]

    def user(self, text: str, images: Sequence[str] = ()) -> list[Json]:
        return [{"role": "user", "content": self._content(text, images)}]

    def output(self, text: str, calls: Sequence[Call] = (), thought: Thought | None = None) -> list[Json]:
        blocks: list[Json] = (
            [{"type": "thinking", "thinking": thought.text, "signature": thought.signature}] if thought else []
        )
        blocks += [{"type": "text", "text": text}] if text else []
        blocks += [{"type": "tool_use", "id": id, "name": name, "input": arguments} for id, name, arguments in calls]
        return [{"role": "assistant", "content": blocks}]

    def results(self, results: Sequence[Result]) -> list[Json]:
        blocks = [
            {"type": "tool_result", "tool_use_id": call.id, "content": self._content(text_of(value), images)}
            for call, value, images in results
        ]
        return [{"role": "user", "content": blocks}]

    def _content(self, text: str, images: Sequence[str]) -> Json:
        sources = [{"type": "base64", "media_type": "image/png", "data": image} for image in images]
        blocks = [{"type": "image", "source": source} for source in sources]
        return [{"type": "text", "text": text}, *blocks] if blocks else text


class Gemini(Dialect):
    name, model, key = "gemini", "gemini-3-flash", "contents"

    def request(self, system: str, messages: list[Json], tools: Sequence[str] = ("read",), model: str = "") -> Json:
        declared = [{"functionDeclarations": [{"name": tool, "parameters": SCHEMA} for tool in tools]}]
        instruction = {"parts": [{"text": system}]}
        return {"model": model or self.model, "systemInstruction": instruction, "contents": messages, "tools": declared}

    def system(self, text: str) -> list[Json]:
        return []

    def user(self, text: str, images: Sequence[str] = ()) -> list[Json]:
        return [{"role": "user", "parts": [{"text": text}, *self._media(images)]}]

    def output(self, text: str, calls: Sequence[Call] = (), thought: Thought | None = None) -> list[Json]:
        parts: list[Json] = [{"functionCall": {"name": name, "args": arguments}} for _, name, arguments in calls]
        if thought and parts:
            parts[0]["thoughtSignature"] = thought.signature
        thoughts = [{"text": thought.text, "thought": True}] if thought else []
        return [{"role": "model", "parts": [*thoughts, *([{"text": text}] if text else []), *parts]}]

    def results(self, results: Sequence[Result]) -> list[Json]:
        responses = [
            {"name": call.name, "response": {"output": value} if isinstance(value, str) else value}
            | ({"parts": self._media(images)} if images else {})
            for call, value, images in results
        ]
        return [{"role": "user", "parts": [{"functionResponse": response} for response in responses]}]

    def _media(self, images: Sequence[str]) -> list[Json]:
        return [{"inlineData": {"mimeType": "image/png", "data": image}} for image in images]


class Bedrock(Dialect):
    name, model = "bedrock", "us.anthropic.claude-sonnet-4-5-20250929-v1:0"

    def request(self, system: str, messages: list[Json], tools: Sequence[str] = ("read",), model: str = "") -> Json:
        declared = {"tools": [{"toolSpec": {"name": tool, "inputSchema": {"json": SCHEMA}}} for tool in tools]}
        return {
            "modelId": model or self.model,
            "system": [{"text": system}],
            "messages": messages,
            "toolConfig": declared,
        }

    def system(self, text: str) -> list[Json]:
        return [{"role": "system", "content": [{"text": text}]}]

    def user(self, text: str, images: Sequence[str] = ()) -> list[Json]:
        return [{"role": "user", "content": self._content(text, images)}]

    def output(self, text: str, calls: Sequence[Call] = (), thought: Thought | None = None) -> list[Json]:
        blocks: list[Json] = [{"reasoningContent": {"reasoningText": thought._asdict()}}] if thought else []
        blocks += [{"text": text}] if text else []
        blocks += [{"toolUse": {"toolUseId": id, "name": name, "input": arguments}} for id, name, arguments in calls]
        return [{"role": "assistant", "content": blocks}]

    def results(self, results: Sequence[Result]) -> list[Json]:
        blocks = [{"toolUseId": call.id, "content": self._content(value, images)} for call, value, images in results]
        return [{"role": "user", "content": [{"toolResult": block} for block in blocks]}]

    def _content(self, value: Json, images: Sequence[str]) -> list[Json]:
        media = [{"image": {"format": "png", "source": {"bytes": image}}} for image in images]
        return [{"text": value} if isinstance(value, str) else {"json": value}, *media]


class Typed(Dialect):
    """Typed messages in protobuf's JSON form."""

    name, model = "typed", "gpt-4o"

    def request(self, system: str, messages: list[Json], tools: Sequence[str] = ("read",), model: str = "") -> Json:
        declared = [{"name": tool, "parameters_json": json.dumps(SCHEMA)} for tool in tools]
        return {"model": model or self.model, "messages": self.system(system) + messages, "tools": declared}

    def system(self, text: str) -> list[Json]:
        return [{"role": "ROLE_SYSTEM", "parts": [{"text": text}]}]

    def user(self, text: str, images: Sequence[str] = ()) -> list[Json]:
        return [{"role": "ROLE_USER", "parts": self._parts(text, images)}]

    def output(self, text: str, calls: Sequence[Call] = (), thought: Thought | None = None) -> list[Json]:
        parts: list[Json] = []
        if thought:
            parts.append(
                {"reasoning": {"text": thought.text, "signature": b64encode(thought.signature.encode()).decode()}}
            )
        parts += [{"text": text}] if text else []
        parts += [
            {"tool_call": {"id": id, "name": name, "arguments_json": json.dumps(args)}} for id, name, args in calls
        ]
        return [{"role": "ROLE_ASSISTANT", "parts": parts}]

    def results(self, results: Sequence[Result]) -> list[Json]:
        parts = [{"call_id": call.id, "parts": self._parts(text_of(value), images)} for call, value, images in results]
        return [{"role": "ROLE_TOOL", "parts": [{"tool_result": part} for part in parts]}]

    def _parts(self, text: str, images: Sequence[str]) -> list[Json]:
        return [{"text": text}, *({"media": {"mime_type": "image/png", "data": image}} for image in images)]


JSON_DIALECTS = {
    dialect.name: dialect for dialect in (OpenAIChat(), OpenAIResponses(), Anthropic(), Gemini(), Bedrock())
}
DIALECTS = JSON_DIALECTS | {"typed": Typed()}
