"""Amazon Bedrock Converse, where a block is an object with one key that names its kind."""

import mimetypes
from contextlib import suppress

from fitcontext_service.counting.media import MediaKind
from fitcontext_service.errors import Refusal
from fitcontext_service.fitting.item import Role
from fitcontext_service.formats.base import NO_REPLY, Format, output_tokens
from fitcontext_service.formats.json_text import Json, as_text, load
from fitcontext_service.formats.reading import Attachment, Content, Envelope, Payload, Reading, Tool
from fitcontext_service.formats.shapes import Object, as_object, dig, each, objects, one_of, optional, required, without

_ROLES = {"user": Role.USER, "assistant": Role.MODEL, "system": Role.SYSTEM}
_MEDIA_KINDS = {
    "image": MediaKind.IMAGE,
    "document": MediaKind.DOCUMENT,
    "video": MediaKind.VIDEO,
    "audio": MediaKind.AUDIO,
}


class Bedrock(Format):
    name = "bedrock"
    system_needs_reply = True

    def read(self, message: Json) -> Reading:
        reading = Reading(role=one_of(as_object(message), "role", _ROLES))
        required(message, "content", list)
        each(message, "content", _read_message_block, reading)
        reading.steers = bool(reading.results and reading.texts)
        # One message may hold at most 5 documents and 20 images.
        reading.ends_message = bool(reading.media) or any("document" in block for block in message["content"])
        return reading

    def read_envelope(self, envelope: Object) -> Envelope:
        tools = optional(envelope, "toolConfig", dict)
        extras = envelope.get("additionalModelRequestFields")
        found = Envelope(
            system_path=("system",),
            model=optional(envelope, "modelId", str) or optional(envelope, "model", str),
            forces_tool=any(dig(tools, "toolChoice", choice) is not None for choice in ("any", "tool")),
            output_schema=dig(envelope, "outputConfig", "textFormat", "structure", "jsonSchema", "schema"),
            thinks=dig(dig(extras, "thinking") or dig(extras, "reasoning_config"), "type") in ("enabled", "adaptive"),
            max_output_tokens=output_tokens(dig(envelope, "inferenceConfig", "maxTokens")),
        )
        if found.model.startswith("arn:") and ":prompt/" in found.model:
            found.stored_field = "modelId"
        each(envelope, "system", _read_block, found)
        each(tools, "tools", _read_tool, found)
        return found

    def claims(self, message: Object) -> bool:
        return "role" in message and any(block and "type" not in block for block in objects(message.get("content")))

    def claims_envelope(self, envelope: Object) -> bool:
        has_system = any("type" not in block for block in objects(envelope.get("system")))
        return has_system or bool(dig(envelope, "toolConfig", "tools") or envelope.get("inferenceConfig"))

    def write_result(self, result: Payload, text: str, media: list[Attachment]) -> None:
        block: Object = {"text": text}
        if text.startswith("{") and any("json" in old for old in result.holder["content"]):
            with suppress(Refusal):
                block = {"json": load(text)}
        result.holder["content"] = [block, *(attachment.block for attachment in media)]

    def strip_reasoning(self, message: Json) -> Json:
        blocks: list[Object] = []
        for block in message["content"]:
            # A cache point needs content of its own before it.
            stranded = "cachePoint" in block and (not blocks or "cachePoint" in blocks[-1])
            if "reasoningContent" not in block and not stranded:
                blocks.append(block)
        has_content = any(block.get("text", "-").strip() for block in blocks if "cachePoint" not in block)
        return message | {"content": blocks if has_content else [{"text": NO_REPLY}]}

    def strip_citations(self, message: Json) -> Json:
        blocks: list[Object] = []
        for block in message["content"]:
            blocks += block["citationsContent"]["content"] if _cites_by_index(block) else [block]
        return message | {"content": blocks}

    def append_text(self, message: Json, text: str) -> Json:
        return message | {"content": [*message["content"], {"text": text}]}

    def join(self, first: Json, second: Json) -> Json:
        return first | without(second, *first) | {"content": first["content"] + second["content"]}

    def unmark(self, message: Json) -> Json:
        return message | {"content": [block for block in message["content"] if "cachePoint" not in block]}

    def system_with(self, envelope: Object, text: str) -> Json:
        return [*optional(envelope, "system", list), {"text": text}]


def _read_message_block(block: Object, reading: Reading) -> None:
    if use := optional(block, "toolUse", dict):
        reading.add_call(required(use, "toolUseId", str), optional(use, "name", str), use.get("input"))
    elif (holder := optional(block, "toolResult", dict)) and reading.role is Role.MODEL:
        reading.answers.append(required(holder, "toolUseId", str))  # A server tool's, which is never edited.
        reading.ran_server_tool = True
        each(holder, "content", _read_block, reading)
    elif holder:
        result = Payload(call=required(holder, "toolUseId", str), holder=holder)
        each(holder, "content", _read_block, result)
        reading.results.append(result)
        reading.role = Role.RESULTS
        reading.cites |= result.cites
    elif (reasoning := optional(block, "reasoningContent", dict)) and reading.role is Role.MODEL:
        sealed = dig(reasoning, "reasoningText", "signature") or reasoning.get("redactedContent")
        reading.reasoning.append(as_text(dig(reasoning, "reasoningText", "text") or ""))
        reading.sealed.append(as_text(sealed or ""))
    else:
        reading.pinned |= "toolAddition" in block or "toolRemoval" in block
        reading.cites_by_index |= _cites_by_index(block)
        _read_block(block, reading)


def _cites_by_index(block: Object) -> bool:
    citations = objects(dig(block, "citationsContent", "citations"))
    by_index = any(dig(citation, "location", "web") is None for citation in citations)
    return by_index and bool(objects(dig(block, "citationsContent", "content")))


def _read_block(block: Object, target: Content) -> None:
    target.unfamiliar |= "type" in block
    for key, value in block.items():
        if key == "text":
            target.texts.append(required(block, key, str))
        elif key in _MEDIA_KINDS:
            _read_media(block, key, target)
        elif key == "citationsContent":
            each(required(block, key, dict), "content", _read_block, target)
        elif key != "cachePoint" and value is not None:
            target.cites |= bool(dig(value, "citations", "enabled"))  # A search result.
            target.texts.append(value)


def _read_media(block: Object, key: str, target: Content) -> None:
    media = required(block, key, dict)
    source = optional(media, "source", dict)
    target.cites |= bool(dig(media, "citations", "enabled"))
    if text := source.get("text") or source.get("content"):
        target.texts += filter(None, [media.get("name"), media.get("context"), text])
    else:
        mime_type = mimetypes.types_map.get(f".{optional(media, 'format', str)}", "")
        target.media.append(Attachment(block, optional(source, "bytes", str) or None, _MEDIA_KINDS[key], mime_type))


def _read_tool(tool: Object, envelope: Envelope) -> None:
    if spec := optional(tool, "toolSpec", dict):
        name, description = optional(spec, "name", str), optional(spec, "description", str)
        envelope.tools.append(Tool(name, description, dig(spec, "inputSchema", "json")))
    elif "cachePoint" not in tool:
        envelope.built_in_tools.append(tool)
