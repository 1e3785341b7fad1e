"""Carries the server's edits over to copies of the LangChain messages that they were made from."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce
from typing import Any

from google.protobuf.json_format import ParseDict
from langchain_core.messages import BaseMessage, SystemMessage

from fitcontext.adapters.langchain_reading import CACHE_MARKS, REASONING_KEYS, Block, Converted, blocks_of, part_of
from fitcontext.v1 import context_service_pb2 as pb

_BLOCKS_WITH_ITEM_ID = ("text", "refusal", "function_call", "custom_tool_call")
_V0_CALL_IDS = "__openai_function_call_ids__"


def view_of(fitted: Iterable[Any], messages: Sequence[BaseMessage], sent: Sequence[Converted]) -> list[BaseMessage]:
    originals = {id(converted.typed): message for converted, message in zip(sent, messages, strict=True)}
    return [_rebuilt(item, messages, sent) if isinstance(item, pb.Message) else originals[id(item)] for item in fitted]


def _rebuilt(edit: pb.Message, messages: Sequence[BaseMessage], sent: Sequence[Converted]) -> BaseMessage:
    sources: list[tuple[int, list[pb.Part]]] = []
    parts: list[pb.Part] = []
    for part in edit.parts:
        if part.HasField("extra"):
            parts = [] if sources else parts  # The server may put text ahead of the first marker.
            sources.append((int(part.extra), parts))
        else:
            parts.append(part)
    if not sources:  # The notice, for an agent that has no system prompt.
        return SystemMessage(parts[0].text)
    return reduce(_joined, (_edited(messages[index], sent[index].typed["parts"], parts) for index, parts in sources))


def _edited(message: BaseMessage, before: list[dict[str, Any]], after: list[pb.Part]) -> BaseMessage:
    if after and after[0].HasField("tool_result"):
        return message.model_copy(update={"content": _result(message.content, after[0].tool_result.parts)})
    if any("reasoning" in part for part in before) and not any(part.HasField("reasoning") for part in after):
        message = _without_reasoning(message)
    added = Counter(part.text for part in after if part.text) - Counter(part.get("text", "") for part in before)
    return message.model_copy(update={"content": reduce(_appended, added.elements(), message.content)})


def _without_reasoning(message: BaseMessage) -> BaseMessage:
    """OpenAI Responses refuses an item that has its id but not its reasoning, so those ids go too."""
    content, others = message.content, message.additional_kwargs
    if isinstance(content, list):
        content = [_without_item_id(block) for block in content if "reasoning" not in (part_of(block) or ())]
    kept = {key: value for key, value in others.items() if key not in (*REASONING_KEYS, _V0_CALL_IDS)}
    has_item_id = "reasoning" in others and (message.id or "").startswith("msg_")  # With output_version="v0".
    return message.model_copy(
        update={"content": content, "additional_kwargs": kept, "id": None if has_item_id else message.id}
    )


def _without_item_id(block: Block) -> Block:
    if isinstance(block, str):
        return block
    if block.get("type") in _BLOCKS_WITH_ITEM_ID:
        return {key: value for key, value in block.items() if key != "id"}
    if "item_id" in (block.get("extras") or ()):
        return block | {"extras": {key: value for key, value in block["extras"].items() if key != "item_id"}}
    return block


def _result(content: str | list[Block], parts: Sequence[pb.Part]) -> str | list[Block]:
    text = "".join(part.text for part in parts)
    if isinstance(content, str):
        return text
    wanted = [part for part in parts if part.HasField("media")]
    kept: list[Block] = []
    note = {"type": "text", "text": text}
    for block in content:
        part = part_of(block)
        if wanted and part and "media" in part and ParseDict(part, pb.Part()) == wanted[0]:
            kept.append(block)
            del wanted[0]
        elif part is None:
            kept.append(block)
        elif isinstance(block, dict):
            note |= {key: block[key] for key in (*CACHE_MARKS, "extras") if key in block and _stays(block, key)}
    return [note, *kept]


def _stays(block: dict[str, Any], key: str) -> bool:
    """The extras of a removed image or file, such as its detail, mean nothing on text."""
    return key != "extras" or block.get("type") == "text"


def _joined(first: BaseMessage, second: BaseMessage) -> BaseMessage:
    content = first.content
    if second.name and second.name != first.name:  # A message has one name, so another speaker's goes in the text.
        content = _appended(content, f"{second.name}:")
    calls = [field for field in ("tool_calls", "invalid_tool_calls") if hasattr(first, field)]
    return first.model_copy(
        update={
            "content": _appended(content, second.content),
            "additional_kwargs": second.additional_kwargs | first.additional_kwargs,
            **{field: getattr(first, field) + getattr(second, field, []) for field in calls},
        }
    )


def _appended(content: str | list[Block], more: str | list[Block]) -> str | list[Block]:
    """A string stays a string, as many chat templates fail on a list."""
    if isinstance(content, str) and isinstance(more, str):
        return "\n\n".join(filter(None, (content, more)))
    blocks = (*blocks_of(content), *blocks_of(more))
    return [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
