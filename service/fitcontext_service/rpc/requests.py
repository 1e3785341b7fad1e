"""From the contract's requests to what the engine takes. Plain mode becomes delta mode with every body present."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from hashlib import sha256

from pydantic import ValidationError

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.engine.conversation import DIGEST_SIZE, Call, Conversation
from fitcontext_service.engine.step import Order
from fitcontext_service.errors import Reason, Refusal, limit_exceeded, malformed
from fitcontext_service.feedback.errors import classify_error
from fitcontext_service.feedback.usage import reported_input_tokens
from fitcontext_service.fitting.policy import CLASSIC, Policy
from fitcontext_service.formats import FORMATS, json_text
from fitcontext_service.formats.base import Format
from fitcontext_service.formats.shapes import as_object

MAX_INT32 = 2**31 - 1
_USUAL_POLICY_BYTES = 1024
_FORMATS = {pb.Format.Value(f"FORMAT_{name.upper()}"): format for name, format in FORMATS.items()}
TYPED = FORMATS["typed"]


class _EntryBodies(Mapping[int, bytes]):
    """Leaves each body in the request until it is needed, as protobuf gives only copies."""

    def __init__(self, entries: dict[int, pb.Entry]) -> None:
        self._entries = entries

    def __getitem__(self, index: int) -> bytes:
        return _body(self._entries[index])

    def __contains__(self, index: object) -> bool:
        return index in self._entries

    def __iter__(self) -> Iterator[int]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


def read_conversation(given: pb.Conversation, call: Call, max_messages: int) -> tuple[Conversation, dict[str, bytes]]:
    """The conversation, and in plain mode the request's own fields."""
    format = _FORMATS.get(given.format)
    if format is None:
        raise malformed("format", f"must be one of {', '.join(FORMATS)}")
    if len(given.entries) > max_messages:
        raise limit_exceeded("max_messages", max_messages)
    frame, fields = given.WhichOneof("frame"), dict[str, bytes]()
    if given.tools and (format is not TYPED or frame):
        raise malformed("tools", "is for the typed format with no envelope; others have their tools in the request")
    bodies: Mapping[int, bytes]
    if frame == "request_json":
        if given.entries or format is TYPED:
            raise malformed("request_json", "cannot be used with entries or with the typed format")
        raw: str | bytes = given.request_json  # The server has it as bytes: see wire.py.
        fields, messages = json_text.split_request(raw.encode() if isinstance(raw, str) else raw, format.messages_key)
        if len(messages) > max_messages:
            raise limit_exceeded("max_messages", max_messages)
        envelope = json_text.join_object({key: value for key, value in fields.items() if key != format.messages_key})
        digests, bodies = b"".join([sha256(message).digest() for message in messages]), dict(enumerate(messages))
    else:
        envelope = given.envelope or (_typed_envelope(given.tools) if given.tools else b"{}")
        digests, bodies = _read_entries(given, format, max_messages)

    conversation = Conversation(call, format, envelope, b"", digests, bodies, given.model, given.tokenizer)
    if frame == "envelope_sha256":
        conversation.envelope, conversation.envelope_digest = None, given.envelope_sha256
        if len(conversation.envelope_digest) != DIGEST_SIZE:
            raise malformed("envelope_sha256", f"must be {DIGEST_SIZE} bytes")
    else:
        conversation.envelope_digest = sha256(envelope).digest()
    if given.HasField("reasoning_bound"):
        conversation.reasoning_bound = given.reasoning_bound
    return conversation, fields


def read_order(request: pb.FitContextRequest) -> Order:
    if request.budget < 1:
        raise Refusal(Reason.INVALID_POLICY, "must be at least 1", field="budget")
    reported, overflow = None, None
    match request.WhichOneof("feedback"):
        case "last_input_tokens":
            if (reported := request.last_input_tokens) < 0:
                raise malformed("last_input_tokens", "must not be negative")
        case "last_usage_json":
            reported = _read_usage(request.last_usage_json)
        case "last_overflow_text":
            overflow = classify_error(None, request.last_overflow_text)
    policy = request.policy.SerializeToString()
    read_policy = _read_usual_policy if len(policy) <= _USUAL_POLICY_BYTES else _read_policy
    return Order(request.budget, read_policy(policy), request.cursor, reported, overflow)


def _typed_envelope(tools: Iterable[pb.ToolDefinition]) -> bytes:
    return json_text.dump({"tools": [{field.name: value for field, value in tool.ListFields()} for tool in tools]})


def _read_entries(given: pb.Conversation, format: Format, max_messages: int) -> tuple[bytes, _EntryBodies]:
    digests, with_body, index = [], {}, 0
    wanted = "message" if format is TYPED else "json"
    for entry in given.entries:
        kind = entry.WhichOneof("body")
        if kind == wanted:
            with_body[index] = entry
            digests.append(sha256(_body(entry)).digest())
        elif kind == "sha256":
            digests.append(entry.sha256)
            if not digests[-1] or len(digests[-1]) % DIGEST_SIZE:
                raise malformed("sha256", f"must be one or more digests of {DIGEST_SIZE} bytes").at(index)
        else:
            raise malformed(wanted, f"must be set, or else sha256, with the {format.name} format").at(index)
        index += len(digests[-1]) // DIGEST_SIZE
    if index > max_messages:
        raise limit_exceeded("max_messages", max_messages)
    return b"".join(digests), _EntryBodies(with_body)


def _body(entry: pb.Entry) -> bytes:
    return entry.json or (TYPED.dump(entry.message) if entry.HasField("message") else b"")


def _read_usage(text: str) -> int | None:
    try:
        reported = reported_input_tokens(as_object(json_text.load(text)))
    except Refusal as error:
        raise error.within("last_usage_json") from None
    except ValueError as error:
        raise malformed("last_usage_json", str(error)) from None
    return reported and min(reported, MAX_INT32)


def _read_policy(given: bytes) -> Policy:
    values = {field.name: value for field, value in pb.Policy.FromString(given).ListFields()}
    preset = values.pop("preset", pb.PRESET_STABLE)
    if preset not in (pb.PRESET_STABLE, pb.PRESET_CLASSIC):
        raise Refusal(Reason.INVALID_POLICY, "must be stable or classic", field="preset")
    try:
        return Policy(**(CLASSIC | values if preset == pb.PRESET_CLASSIC else values))
    except ValidationError as error:
        fault = error.errors()[0]
        raise Refusal(Reason.INVALID_POLICY, fault["msg"], field=fault["loc"][0]) from None


_read_usual_policy = lru_cache(maxsize=256)(_read_policy)
