"""LangChain's messages and tools in the contract's typed format. Only what the model reads is sent."""

import json
from base64 import b64encode
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple
from weakref import ref

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from fitcontext.adapters.steps import fingerprint
from fitcontext.replies import wire_text
from fitcontext.snapshots import snapshot

type Json = dict[str, Any]
type Block = str | Json

CACHE_MARKS = ("cache_control", "cachePoint", "prompt_cache_breakpoint")
# Where integrations keep reasoning in `additional_kwargs`.
REASONING_KEYS = ("reasoning", "reasoning_content", "reasoning_details", "thinking_blocks")
_REASONING_BLOCKS = ("thinking", "redacted_thinking", "reasoning", "reasoning_content")
# These repeat an entry of `tool_calls`.
_CALL_BLOCKS = ("tool_use", "tool_call", "invalid_tool_call", "function_call", "custom_tool_call")
# The provider needs these for as long as the conversation goes on.
_PINNED_BLOCKS = ("compaction", "container_upload", "tool_addition", "tool_removal")
_MEDIA_TYPES = {
    "image": "image/png",
    "image_url": "image/png",
    "input_image": "image/png",
    "audio": "audio/wav",
    "input_audio": "audio/wav",
    "video": "video/mp4",
    "file": "application/pdf",
    "input_file": "application/pdf",
    "document": "application/pdf",
    "media": "",
}
_ROLES = {"system": "ROLE_SYSTEM", "developer": "ROLE_SYSTEM", "assistant": "ROLE_ASSISTANT"}
_FIELDS_READ = ("content", "name", "role", "tool_calls", "invalid_tool_calls", "tool_call_id", "additional_kwargs")


class Converted(NamedTuple):
    typed: Json
    fingerprint: int
    position: int
    fields: Any
    watcher: ref[BaseMessage]


class Converter:
    """Converts a message once, and remembers the result until the message changes or is collected."""

    def __init__(self) -> None:
        self._known: dict[int, Converted] = {}

    def convert(self, messages: Sequence[BaseMessage]) -> Iterator[Converted]:
        for position, message in enumerate(messages):
            known, fields = self._known.get(id(message)), list(map(vars(message).get, _FIELDS_READ))
            if known is None or known.position != position or known.fields != fields:
                typed = _typed(message, position)
                known = Converted(typed, fingerprint(typed), position, snapshot(fields), self._watch(message))
                self._known[id(message)] = known
            yield known

    def _watch(self, message: BaseMessage) -> ref[BaseMessage]:
        known, key = self._known, id(message)
        return ref(message, lambda _: known.pop(key, None))


def blocks_of(content: str | list[Block]) -> list[Block]:
    return content if isinstance(content, list) else [content] if content else []


def part_of(block: Block) -> Json | None:
    """None for a block that takes no room of its own."""
    if isinstance(block, str):
        return {"text": wire_text(block)}
    block = _unwrapped(block)
    kind = block.get("type")
    if kind == "text":
        return {"text": wire_text(block.get("text", ""))}
    if kind in _REASONING_BLOCKS:
        return _reasoning(block)
    if kind in _MEDIA_TYPES and (media := _media(block, kind)):
        return {"media": media}
    rest = {key: value for key, value in block.items() if key not in CACHE_MARKS}
    return {"text": json_text(rest)} if rest else None


def json_text(value: Any) -> str:
    return wire_text(json.dumps(value, ensure_ascii=False, default=str))


def ran_server_tool(message: AIMessage) -> bool:
    """If so, its usage covers more than the request."""
    kinds = {_kind(block) for block in blocks_of(message.content)} - {*_CALL_BLOCKS}
    return any(kind.endswith(("_call", "_tool_use")) or kind == "compaction" for kind in kinds)


def _typed(message: BaseMessage, position: int) -> Json:
    blocks = blocks_of(message.content)
    calls = [*message.tool_calls, *message.invalid_tool_calls] if isinstance(message, AIMessage) else []
    parts = [part for block in blocks if not (calls and _kind(block) in _CALL_BLOCKS) and (part := part_of(block))]
    if isinstance(message, ToolMessage):
        role, parts = "ROLE_TOOL", [{"tool_result": {"call_id": message.tool_call_id, "parts": parts}}]
    elif isinstance(message, AIMessage):
        role = "ROLE_ASSISTANT"
        if not any("reasoning" in part for part in parts):
            parts += [_reasoning(found) for key in REASONING_KEYS if (found := message.additional_kwargs.get(key))][:1]
        parts += [
            {"tool_call": {"id": call["id"], "name": call["name"], "arguments_json": json_text(call["args"])}}
            for call in calls
        ]
    else:
        role = _ROLES.get(getattr(message, "role", message.type), "ROLE_USER")
    # The server returns extra parts as they came, so this one tells which message an edit was made from.
    source = {"extra": b64encode(b"%d" % position).decode()}
    return {"role": role, "parts": [source, *parts], "pinned": any(_kind(block) in _PINNED_BLOCKS for block in blocks)}


def _unwrapped(block: Json) -> Json:
    """LangChain's standard content wraps a provider's block that it has no type for."""
    return block["value"] if block.get("type") == "non_standard" else block


def _kind(block: Block) -> str:
    return "text" if isinstance(block, str) else str(_unwrapped(block).get("type"))


def _reasoning(value: Any) -> Json:
    texts = _strings(value, ("thinking", "reasoning", "text")) if not isinstance(value, str) else [value]
    sealed = _strings(value, ("signature", "data", "encrypted_content"))
    return {"reasoning": {"text": wire_text("".join(texts)), "signature": b64encode("".join(sealed).encode()).decode()}}


def _strings(value: Any, keys: tuple[str, ...]) -> Iterator[str]:
    """Each integration nests the same few fields in its own way."""
    for key, item in value.items() if isinstance(value, dict) else enumerate(value if isinstance(value, list) else ()):
        if isinstance(item, str) and key in keys:
            yield item
        else:
            yield from _strings(item, keys)


def _media(block: Json, kind: str) -> Json | None:
    """None for a document that is given as text."""
    if block.get("source_type") == "text" or {"text", "content"} & {*_strings(block.get("source"), ("type",))}:
        return None
    mime_type = next(_strings(block, ("mime_type", "media_type")), _MEDIA_TYPES[kind])
    data = next(_strings(block, ("base64", "data", "file_data")), "")
    address = next(_strings(block, ("url", "image_url", "file_url", "file_uri", "file_id")), "")
    if (data or address).startswith("data:"):
        header, _, data = (data or address).partition(",")
        mime_type = header.removeprefix("data:").partition(";")[0]
    elif isinstance(block.get("data"), bytes):
        data = b64encode(block["data"]).decode()
    return {"mime_type": mime_type} | ({"data": data} if data else {"uri": address}) | _detail(block)


def _detail(block: Json) -> Json:
    """Only from the places that reach the provider."""
    is_flat = block["type"] == "input_image" or "source_type" in block
    places = [block.get("image_url"), block.get("extras"), block if is_flat else None]
    details = (place.get("detail") for place in places if isinstance(place, dict))
    return next(({"detail": detail} for detail in details if isinstance(detail, str)), {})
