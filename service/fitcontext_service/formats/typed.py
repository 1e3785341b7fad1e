"""The contract's own messages, for any other framework. Its envelope is JSON that holds the model and the tools."""

from base64 import b64encode
from collections.abc import Iterable

from google.protobuf.message import DecodeError

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.errors import Reason, Refusal, malformed
from fitcontext_service.fitting.item import Role
from fitcontext_service.formats.base import NO_REPLY, Format
from fitcontext_service.formats.json_text import Json
from fitcontext_service.formats.reading import Attachment, Content, Envelope, Payload, Reading, Tool
from fitcontext_service.formats.shapes import Object, objects, optional

_ROLES = {
    pb.ROLE_SYSTEM: Role.SYSTEM,
    pb.ROLE_USER: Role.USER,
    pb.ROLE_ASSISTANT: Role.MODEL,
    pb.ROLE_TOOL: Role.RESULTS,
}


class Typed(Format):
    name = "typed"
    system_in_messages = True

    def load(self, raw: bytes) -> pb.Message:
        try:
            return pb.Message.FromString(raw)
        except DecodeError:
            raise Refusal(Reason.MALFORMED, "is not a typed message") from None

    def dump(self, message: pb.Message) -> bytes:
        return message.SerializeToString(deterministic=True)

    def read(self, message: pb.Message) -> Reading:
        if message.role not in _ROLES:
            raise malformed("role", "must be set")
        reading = Reading(role=_ROLES[message.role], pinned=message.pinned)
        for part in message.parts:
            match part.WhichOneof("kind"):
                case "tool_call":
                    reading.add_call(part.tool_call.id, part.tool_call.name, part.tool_call.arguments_json)
                case "tool_result" if reading.role is Role.MODEL:
                    reading.answers.append(part.tool_result.call_id)
                    _read_content(part.tool_result.parts, reading)
                case "tool_result":
                    reading.role = Role.RESULTS
                    reading.results.append(Payload(call=part.tool_result.call_id, holder=part.tool_result))
                    _read_content(part.tool_result.parts, reading.results[-1])
                case "reasoning":
                    reading.reasoning.append(part.reasoning.text)
                    reading.sealed.append(b64encode(part.reasoning.signature).decode())
                case _:
                    _read_content([part], reading)
        reading.steers = bool(reading.results and reading.texts)
        return reading

    def read_envelope(self, envelope: Object) -> Envelope:
        fields = ("name", "description", "parameters_json")
        tools = [[optional(tool, field, str) for field in fields] for tool in objects(envelope.get("tools"))]
        return Envelope(
            model=optional(envelope, "model", str), tools=[Tool(name, text, schema) for name, text, schema in tools]
        )

    def claims(self, message: Object) -> bool:
        return False

    def claims_envelope(self, envelope: Object) -> bool:
        return False

    def write_result(self, result: Payload, text: str, media: list[Attachment]) -> None:
        extras = [part for part in result.holder.parts if part.HasField("extra")]
        _set_parts(result.holder, [pb.Part(text=text), *(attachment.block for attachment in media), *extras])

    def strip_reasoning(self, message: pb.Message) -> pb.Message:
        parts = [part for part in message.parts if not part.HasField("reasoning")]
        has_content = any(part.text.strip() or part.WhichOneof("kind") not in ("text", "extra") for part in parts)
        _set_parts(message, parts if has_content else [pb.Part(text=NO_REPLY), *parts])
        return message

    def append_text(self, message: pb.Message, text: str) -> pb.Message:
        message.parts.add(text=text)
        return message

    def join(self, first: pb.Message, second: pb.Message) -> pb.Message:
        first.MergeFrom(second)
        return first

    def system_message(self, text: str) -> Json:
        return pb.Message(role=pb.ROLE_SYSTEM, parts=[pb.Part(text=text)])


def _read_content(parts: Iterable[pb.Part], target: Content) -> None:
    for part in parts:
        if part.HasField("text"):
            target.texts.append(part.text)
        elif part.HasField("media"):
            media = part.media
            if media.tokens < 0:
                raise malformed("media.tokens", "must not be negative")
            price = media.tokens if media.HasField("tokens") else None
            target.media.append(Attachment(part, media.data or None, None, media.mime_type, media.detail, price))


def _set_parts(owner: pb.Message | pb.ToolResult, parts: list[pb.Part]) -> None:
    old_count = len(owner.parts)
    owner.parts.extend(parts)  # Copies them, so the old ones must still be there.
    del owner.parts[:old_count]
