"""OpenAI Responses, where each call, result and piece of reasoning is an item of its own."""

from fitcontext_service.counting.media import MediaKind
from fitcontext_service.fitting.item import Bond, Role
from fitcontext_service.formats.base import NO_REPLY, Format, history_on_server, output_tokens
from fitcontext_service.formats.blocks import joined, joined_messages, read_content, read_unknown, replaced
from fitcontext_service.formats.json_text import Json, as_text
from fitcontext_service.formats.reading import Attachment, Content, Envelope, Payload, Reading, Tool
from fitcontext_service.formats.shapes import Object, as_object, dig, each, objects, one_of, optional, required, without

BLANK_IMAGE = (
    "data:image/png;base64,iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGP4DwABAQEAsTj2FAAAAABJRU5ErkJggg=="
)
_ROLES = {"system": Role.SYSTEM, "developer": Role.SYSTEM, "user": Role.USER, "assistant": Role.MODEL}
_MEDIA_KINDS = {"input_image": MediaKind.IMAGE, "input_audio": MediaKind.AUDIO, "input_file": None}
_TEXT_BLOCKS = ("input_text", "output_text", "summary_text", "reasoning_text")
_TEXT_RESULTS = (
    "function_call_output",
    "custom_tool_call_output",
    "local_shell_call_output",
    "apply_patch_call_output",
)
# They change the settings, the tools or the context from their position on.
_STATE = ("additional_tools", "compaction", "compaction_trigger", "configuration_update", "mcp_list_tools")
_SERVER_TOOLS = ("web_search_call", "file_search_call", "code_interpreter_call", "image_generation_call", "mcp_call")
_REMINDERS = ("current_time_reminder", "reasoning_deadline")
# The API takes these without a server id. With one, an item needs the reasoning item that came before it.
_ID_OPTIONAL = ("message", "function_call", "custom_tool_call", "shell_call", "apply_patch_call")
_BOOKKEEPING = ("type", "id", "call_id", "status", "role", "caller", "fingerprint", "container_id")


class OpenAIResponses(Format):
    name = "openai_responses"
    messages_key = "input"

    def read(self, message: Json) -> Reading:
        if type(message) is str:
            return Reading(role=Role.USER, texts=[message])
        item = as_object(message)
        kind = optional(item, "type", str) or ("item_reference" if set(without(item)) == {"id"} else "message")
        if kind == "item_reference":
            raise history_on_server("item_reference")
        reading = Reading(role=_role(item, kind))
        if kind == "message":
            read_content(item, "content", _read_block, reading)
            reading.unfamiliar |= "tool_calls" in item or "parts" in item
        elif kind == "reasoning":
            parts = objects(item.get("content")) or objects(item.get("summary"))
            reading.reasoning += [as_text(part.get("text") or "") for part in parts] or [""]
            reading.sealed += filter(None, [optional(item, "encrypted_content", str)])
        elif kind in (*_TEXT_RESULTS, "computer_call_output", "shell_call_output"):
            reading.results.append(_read_result(item, kind))
        else:
            _read_other(item, kind, reading)
        if caller := dig(item, "caller", "caller_id"):
            reading.answers.append(as_text(caller))
        if reading.role is Role.MODEL and kind != "reasoning" and item.get("id"):
            reading.bond = Bond.LOOSE if kind in _ID_OPTIONAL else Bond.FIRM
        return reading

    def read_envelope(self, envelope: Object) -> Envelope:
        for field in ("previous_response_id", "conversation"):
            if envelope.get(field):
                raise history_on_server(field)
        choice, context = envelope.get("tool_choice"), dig(envelope, "reasoning", "context")
        effort = dig(envelope, "reasoning", "effort")
        found = Envelope(
            system_path=("instructions",),
            model=optional(envelope, "model", str),
            forces_tool=choice == "required" or type(choice) is dict,
            output_schema=dig(envelope, "text", "format", "schema"),
            thinks=effort != "none" if effort else None,
            keeps_reasoning=context == "all_turns" if context in ("all_turns", "current_turn") else None,
            max_output_tokens=output_tokens(envelope.get("max_output_tokens")),
            stored_field="prompt" if envelope.get("prompt") else "",
        )
        found.texts += filter(None, [optional(envelope, "instructions", str)])
        each(envelope, "tools", _read_tool, found)
        return found

    def claims(self, message: Object) -> bool:
        blocks = objects(message.get("content"))
        is_item = type(message.get("type")) is str and "role" not in message
        return is_item or any(block.get("type") in (*_TEXT_BLOCKS, "input_image", "input_file") for block in blocks)

    def claims_envelope(self, envelope: Object) -> bool:
        return "input" in envelope and "messages" not in envelope

    def write_result(self, result: Payload, text: str, media: list[Attachment]) -> None:
        item = result.holder
        if item["type"] == "computer_call_output":
            if not media:
                item["output"] = without(item["output"], "file_id") | {"image_url": BLANK_IMAGE}
        elif item["type"] == "shell_call_output":
            # Each command keeps its outcome. The text goes to the one that printed the most.
            loudest = max(item["output"], key=lambda command: len(as_text(command)))
            for command in item["output"]:
                command |= {"stdout": text if command is loudest else "", "stderr": ""}
        else:
            item["output"] = replaced(item.get("output"), text, media, "input_text")

    def strip_reasoning(self, message: Json) -> Json:
        if message.get("type") == "reasoning":
            return {"role": "assistant", "content": NO_REPLY}
        message.pop("id", None)
        return message

    def append_text(self, message: Json, text: str) -> Json:
        message = _as_message(message)
        return message | {"content": joined(message.get("content"), text, "input_text")}

    def join(self, first: Json, second: Json) -> Json:
        return joined_messages(_as_message(first), _as_message(second), "input_text")

    def system_with(self, envelope: Object, text: str) -> Json:
        return joined(envelope.get("instructions"), text, "input_text")


def _as_message(item: Json) -> Object:
    return {"role": "user", "content": item} if type(item) is str else as_object(item)


def _role(item: Object, kind: str) -> Role:
    if kind == "message":
        return one_of(item, "role", _ROLES)
    if kind in _STATE:
        return Role.SYSTEM
    # What the provider ran itself is part of the model's output, and shares its reasoning.
    from_provider = kind == "program_output" or item.get("execution") == "server"
    answers = kind.endswith(("_output", "_response")) and not from_provider
    return Role.RESULTS if answers or kind in _REMINDERS else Role.MODEL


def _read_block(block: Object, target: Content) -> None:
    kind = required(block, "type", str)
    if kind in _TEXT_BLOCKS or kind in ("text", "refusal"):
        target.texts.append(optional(block, "refusal" if kind == "refusal" else "text", str))
    elif kind in _MEDIA_KINDS:
        source = block.get("image_url") or block.get("file_data") or dig(block, "input_audio", "data")
        detail = optional(block, "detail", str)
        target.media.append(Attachment(block, source if type(source) is str else None, _MEDIA_KINDS[kind], "", detail))
    else:
        read_unknown(block, target)


def _read_result(item: Object, kind: str) -> Payload:
    result = Payload(call=optional(item, "call_id", str) or optional(item, "id", str), holder=item)
    if kind == "computer_call_output":
        screenshot = required(item, "output", dict)
        result.media.append(Attachment(screenshot, optional(screenshot, "image_url", str) or None, MediaKind.IMAGE))
        result.media_only = True
    elif kind == "shell_call_output":
        each(item, "output", _read_streams, result)
    else:
        read_content(item, "output", _read_block, result)
    return result


def _read_streams(command: Object, result: Payload) -> None:
    result.texts += filter(None, [optional(command, "stdout", str), optional(command, "stderr", str)])


def _read_other(item: Object, kind: str, reading: Reading) -> None:
    """Calls of every kind, and items that are kept or dropped as they are."""
    call = optional(item, "id" if kind == "mcp_approval_request" else "call_id", str)
    if kind in ("function_call", "custom_tool_call"):
        reading.add_call(call, optional(item, "name", str), item.get("arguments", item.get("input")))
        return
    if call and kind.endswith("_output"):
        reading.answers.append(call)
    elif call:
        reading.calls.append((call, kind.removesuffix("_call")))
    reading.answers += filter(None, [optional(item, "approval_request_id", str)])
    reading.opaque += filter(None, [optional(item, "encrypted_content", str)])
    reading.ran_server_tool = kind in _SERVER_TOOLS or item.get("execution") == "server"
    reading.adds_tools = kind in ("additional_tools", "tool_search_output")
    reading.pinned = kind == "tool_search_output"  # It holds the tools that later calls use.
    content = without(item, "encrypted_content", *_BOOKKEEPING)
    if kind == "image_generation_call" and type(image := content.pop("result", None)) is str:
        reading.media.append(Attachment(item, image, MediaKind.IMAGE))
    reading.texts.append(content)


def _read_tool(tool: Object, envelope: Envelope) -> None:
    if tool.get("type") == "namespace":
        each(tool, "tools", _read_tool, envelope)
    elif tool.get("type") in ("function", "custom"):
        name, description = optional(tool, "name", str), optional(tool, "description", str)
        parameters = tool.get("parameters", tool.get("format"))
        envelope.tools.append(Tool(name, description, parameters, bool(tool.get("defer_loading"))))
    else:
        envelope.built_in_tools.append(tool)
