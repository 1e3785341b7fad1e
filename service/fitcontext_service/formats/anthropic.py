"""Anthropic Messages, directly or on a cloud."""

from fitcontext_service.fitting.item import Role
from fitcontext_service.formats.base import NO_REPLY, Format, history_on_server, output_tokens
from fitcontext_service.formats.blocks import (
    CACHE_MARKS,
    joined,
    joined_messages,
    read_content,
    read_sourced,
    read_unknown,
    replaced,
)
from fitcontext_service.formats.json_text import Json, as_text
from fitcontext_service.formats.reading import Attachment, Content, Envelope, Payload, Reading, Tool
from fitcontext_service.formats.shapes import Object, as_object, dig, each, objects, one_of, optional, required, without

_ROLES = {"user": Role.USER, "assistant": Role.MODEL, "system": Role.SYSTEM}
_THINKING = ("thinking", "redacted_thinking")
_STATE = ("tool_addition", "tool_removal", "mcp_tool_listing", "container_upload")


class Anthropic(Format):
    name = "anthropic"
    system_needs_reply = True

    def read(self, message: Json) -> Reading:
        reading = Reading(role=one_of(as_object(message), "role", _ROLES))
        read_content(message, "content", _read_message_block, reading)
        reading.steers = bool(reading.results and reading.texts)
        reading.unfamiliar |= len(message) > 2 or "content" not in message
        return reading

    def read_envelope(self, envelope: Object) -> Envelope:
        if dig(envelope, "thread", "type") == "continue":
            raise history_on_server("thread")
        found = Envelope(
            system_path=("system",),
            model=optional(envelope, "model", str) or "claude",  # A cloud takes the name in the URL.
            forces_tool=dig(envelope, "tool_choice", "type") in ("any", "tool"),
            output_schema=dig(dig(envelope, "output_config", "format") or envelope.get("output_format"), "schema"),
            thinks=dig(envelope, "thinking", "type") in ("enabled", "adaptive"),
            keeps_reasoning=_asks_to_keep_thinking(envelope) or None,
            max_output_tokens=output_tokens(envelope.get("max_tokens")),
        )
        read_content(envelope, "system", _read_block, found)
        each(envelope, "tools", _read_tool, found)
        return found

    def claims(self, message: Object) -> bool:
        return any(
            block.get("type") in ("tool_use", "tool_result", "server_tool_use", "redacted_thinking", "compaction")
            or ("type" in block and ("source" in block or "signature" in block))
            for block in objects(message.get("content"))
        )

    def claims_envelope(self, envelope: Object) -> bool:
        system = envelope.get("system")
        return (
            (type(system) is str and bool(system))
            or any("type" in block for block in objects(system))
            or any("input_schema" in tool for tool in objects(envelope.get("tools")))
        )

    def write_result(self, result: Payload, text: str, media: list[Attachment]) -> None:
        result.holder["content"] = replaced(result.holder.get("content"), text, media, "text")

    def strip_reasoning(self, message: Json) -> Json:
        blocks = [block for block in message["content"] if block["type"] not in _THINKING]
        if not any(
            block["text"].strip() if block["type"] == "text" else block["type"] != "fallback" for block in blocks
        ):
            blocks = [*(block for block in blocks if block["type"] != "text"), {"type": "text", "text": NO_REPLY}]
        return message | {"content": blocks}

    def strip_citations(self, message: Json) -> Json:
        blocks = [without(block, "citations") if _cites_by_index(block) else block for block in message["content"]]
        return message | {"content": blocks}

    def append_text(self, message: Json, text: str) -> Json:
        return message | {"content": joined(message.get("content"), text, "text")}

    def join(self, first: Json, second: Json) -> Json:
        return joined_messages(first, second, "text")

    def unmark(self, message: Json) -> Json:
        for block in objects(message.get("content")):
            block.pop("cache_control", None)
        return message

    def system_with(self, envelope: Object, text: str) -> Json:
        return joined(envelope.get("system"), text, "text")


def _asks_to_keep_thinking(envelope: Object) -> bool:
    edits = objects(dig(envelope, "context_management", "edits"))
    return any(as_text(edit.get("type")).startswith("clear_thinking") and edit.get("keep") for edit in edits)


def _read_message_block(block: Object, reading: Reading) -> None:
    kind = required(block, "type", str)
    if kind in ("tool_use", "server_tool_use", "mcp_tool_use"):
        reading.add_call(required(block, "id", str), optional(block, "name", str), block.get("input"))
    elif kind == "tool_result" and reading.role is not Role.MODEL:
        _read_result(block, reading)
    elif kind.endswith("tool_result"):  # A server tool's result is the model's own output, and is never edited.
        reading.answers.append(optional(block, "tool_use_id", str))
        reading.ran_server_tool = True
        _read_server_result(block.get("content"), reading)
    elif kind in _THINKING and reading.role is Role.MODEL:
        reading.reasoning.append(optional(block, "thinking", str))
        reading.sealed.append(optional(block, "signature", str) or optional(block, "data", str))
    elif kind == "compaction":
        if summary := optional(block, "content", str):  # One without content failed, and the provider ignores it.
            reading.texts.append(summary)
            reading.pinned = reading.compacts = True
    elif kind in _STATE:
        reading.pinned = True
        reading.texts.append(without(block, *CACHE_MARKS))
        if kind == "tool_addition" and type(name := dig(block, "tool", "name")) is str:
            reading.loads.append(name)
    elif kind != "fallback":  # That one is not shown to the model.
        reading.cites_by_index |= _cites_by_index(block)
        _read_block(block, reading)
    if caller := dig(block, "caller", "tool_id"):
        reading.answers.append(as_text(caller))


def _cites_by_index(block: Object) -> bool:
    citations = objects(block.get("citations"))
    return any("document_index" in citation or "search_result_index" in citation for citation in citations)


def _read_result(block: Object, reading: Reading) -> None:
    reading.role = Role.RESULTS
    result = Payload(call=required(block, "tool_use_id", str), holder=block)
    read_content(block, "content", _read_block, result)
    reading.results.append(result)
    reading.loads += result.loads
    reading.cites |= result.cites


def _read_server_result(value: Json, reading: Reading) -> None:
    if type(value) is list:
        for item in value:
            _read_server_result(item, reading)
    elif type(value) is dict and value.get("type") in ("document", "image", "tool_reference"):
        _read_block(value, reading)
    elif type(value) is dict:
        for key, item in without(value, "type", *CACHE_MARKS).items():
            if key.startswith("encrypted_"):
                reading.opaque.append(as_text(item))
            else:
                _read_server_result(item, reading)
    else:
        reading.texts.append(value)


def _read_block(block: Object, target: Content) -> None:
    kind = required(block, "type", str)
    if kind == "text":
        target.texts.append(required(block, "text", str))
    elif kind in ("image", "document"):
        read_sourced(block, _read_block, target)
    elif kind == "tool_reference":
        target.loads.append(optional(block, "tool_name", str))
    else:
        target.cites |= bool(dig(block, "citations", "enabled"))  # A search result.
        read_unknown(block, target)


def _read_tool(tool: Object, envelope: Envelope) -> None:
    if "input_schema" in tool:
        description = optional(tool, "description", str)
        if examples := tool.get("input_examples"):
            description += as_text(examples)
        name = optional(tool, "name", str)
        envelope.tools.append(Tool(name, description, tool["input_schema"], bool(tool.get("defer_loading"))))
    else:
        envelope.built_in_tools.append(without(tool, *CACHE_MARKS))
