"""OpenAI Chat Completions, and the gateways and servers that speak it."""

from fitcontext_service.counting.media import MediaKind
from fitcontext_service.fitting.item import Role
from fitcontext_service.formats.base import NO_REPLY, Format, output_tokens
from fitcontext_service.formats.blocks import (
    joined,
    joined_messages,
    read_content,
    read_sourced,
    read_unknown,
    replaced,
)
from fitcontext_service.formats.json_text import Json, as_text
from fitcontext_service.formats.reading import Attachment, Content, Envelope, Payload, Reading, Tool
from fitcontext_service.formats.shapes import Object, as_object, dig, each, objects, one_of, optional, required

_ROLES = {
    "system": Role.SYSTEM,
    "developer": Role.SYSTEM,
    "user": Role.USER,
    "assistant": Role.MODEL,
    "tool": Role.RESULTS,
    "function": Role.RESULTS,
}
_MEDIA_KINDS = {
    "image_url": MediaKind.IMAGE,
    "input_audio": MediaKind.AUDIO,
    "audio_url": MediaKind.AUDIO,
    "video_url": MediaKind.VIDEO,
    "document_url": MediaKind.DOCUMENT,
    "file": None,
    "file_url": None,
}
_THINKING_BLOCKS = ("thinking", "redacted_thinking")
# LiteLLM, OpenRouter, DeepSeek and vLLM. A gateway often sends the same reasoning under two of them.
_SIGNED_REASONING = ("thinking_blocks", "reasoning_details")
_PLAIN_REASONING = ("reasoning_content", "reasoning")


class OpenAIChat(Format):
    name = "openai_chat"
    system_in_messages = True

    def read(self, message: Json) -> Reading:
        reading = Reading(role=one_of(as_object(message), "role", _ROLES))
        if reading.role is Role.RESULTS:
            call = optional(message, "tool_call_id" if message["role"] == "tool" else "name", str)
            result = Payload(call=call, holder=message)
            if type(message.get("content")) is dict:  # Some servers take an object here.
                result.texts.append(message["content"])
            else:
                read_content(message, "content", _read_block, result)
            reading.results.append(result)
            return reading
        read_content(message, "content", _read_block, reading)
        reading.unfamiliar |= "parts" in message or "type" in message
        if name := optional(message, "name", str):
            reading.named = True
            reading.texts.append(name)
        if reading.role is Role.MODEL:
            _read_output(message, reading)
        return reading

    def read_envelope(self, envelope: Object) -> Envelope:
        choice = envelope.get("tool_choice") or envelope.get("function_call")
        found = Envelope(
            model=optional(envelope, "model", str),
            forces_tool=choice in ("required", "any") or type(choice) is dict,
            output_schema=dig(envelope, "response_format", "json_schema", "schema"),
            is_chat=True,
            thinks=_thinks(envelope),
            max_output_tokens=output_tokens(envelope.get("max_completion_tokens"), envelope.get("max_tokens")),
        )
        each(envelope, "tools", _read_tool, found)
        each(envelope, "functions", _read_function, found)
        return found

    def claims(self, message: Object) -> bool:
        return (
            message.get("role") in ("tool", "function")
            or any(message.get(key) for key in ("tool_calls", "function_call", *_SIGNED_REASONING, *_PLAIN_REASONING))
            or any(block.get("type") in ("image_url", "file") for block in objects(message.get("content")))
        )

    def claims_envelope(self, envelope: Object) -> bool:
        return any("function" in tool for tool in objects(envelope.get("tools")))

    def write_result(self, result: Payload, text: str, media: list[Attachment]) -> None:
        result.holder["content"] = replaced(result.holder.get("content"), text, media, "text")

    def strip_reasoning(self, message: Json) -> Json:
        for holder in (message, *objects([message.get("provider_specific_fields")])):
            for key in (*_SIGNED_REASONING, *_PLAIN_REASONING):
                holder.pop(key, None)
        if type(message.get("content")) is list:
            message["content"] = [block for block in message["content"] if block["type"] not in _THINKING_BLOCKS] or ""
        if not (message.get("content") or message.get("tool_calls") or message.get("function_call")):
            message["content"] = NO_REPLY
        return message

    def append_text(self, message: Json, text: str) -> Json:
        return message | {"content": joined(message.get("content"), text, "text")}

    def join(self, first: Json, second: Json) -> Json:
        speaker = second.pop("name", None)
        if speaker and speaker != first.get("name"):  # A message has one name, so another speaker's goes in the text.
            first = self.append_text(first, f"{speaker}:")
        return joined_messages(first, second, "text")

    def system_message(self, text: str) -> Json:
        return {"role": "system", "content": text}


def _thinks(envelope: Object) -> bool:
    """Gateways spell it in three ways."""
    effort = envelope.get("reasoning_effort") or dig(envelope, "reasoning", "effort")
    asks = effort or dig(envelope, "reasoning", "max_tokens") or dig(envelope, "reasoning", "enabled")
    return dig(envelope, "thinking", "type") in ("enabled", "adaptive") or (bool(asks) and effort != "none")


def _read_block(block: Object, target: Content) -> None:
    kind = required(block, "type", str)
    if kind in ("text", "refusal"):
        target.texts.append(optional(block, kind, str))
    elif kind in _MEDIA_KINDS:
        value = block.get(kind)
        spec = {"url": value} if type(value) is str else optional(block, kind, dict)
        source = optional(spec, "url", str) or optional(spec, "data", str) or optional(spec, "file_data", str)
        mime_type, detail = optional(spec, "format", str), optional(spec, "detail", str)
        target.media.append(Attachment(block, source or None, _MEDIA_KINDS[kind], mime_type, detail))
    elif kind == "document" and "source" in block:  # LiteLLM passes it on to Claude.
        read_sourced(block, _read_block, target)
    elif kind in _THINKING_BLOCKS and isinstance(target, Reading) and target.role is Role.MODEL:
        _read_reasoning(block, target)
    else:
        read_unknown(block, target)


def _read_output(message: Object, reading: Reading) -> None:
    each(message, "tool_calls", _read_call, reading)
    if call := optional(message, "function_call", dict):
        name = optional(call, "name", str)
        reading.add_call(name, name, call.get("arguments"))
    if refusal := message.get("refusal"):
        reading.texts.append(refusal)
    for key in _SIGNED_REASONING:
        if key in message and not reading.sealed:
            each(message, key, _read_reasoning, reading)
    for key in _PLAIN_REASONING:
        if message.get(key) and not any(reading.reasoning):
            reading.reasoning.append(as_text(message[key]))


def _read_call(call: Object, reading: Reading) -> None:
    spec = required(call, "custom" if call.get("custom") else "function", dict)
    reading.add_call(optional(call, "id", str), optional(spec, "name", str), spec.get("arguments", spec.get("input")))
    if signature := dig(call, "extra_content", "google", "thought_signature"):
        reading.sealed.append(as_text(signature))


def _read_reasoning(block: Object, reading: Reading) -> None:
    reading.reasoning.append(as_text(block.get("thinking") or block.get("text") or block.get("summary") or ""))
    if sealed := block.get("signature") or block.get("data"):
        reading.sealed.append(as_text(sealed))


def _read_tool(tool: Object, envelope: Envelope) -> None:
    if function := optional(tool, "function", dict):
        _read_function(function, envelope)
    else:
        envelope.built_in_tools.append(tool)


def _read_function(function: Object, envelope: Envelope) -> None:
    name, description = optional(function, "name", str), optional(function, "description", str)
    envelope.tools.append(Tool(name, description, function.get("parameters")))
