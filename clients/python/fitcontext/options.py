"""The options of a client and of a conversation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any, Literal, Required, TypedDict

from google.protobuf.descriptor import FieldDescriptor

from fitcontext.errors import FitContextError
from fitcontext.v1 import context_service_pb2 as pb

type FormatName = Literal["openai_chat", "openai_responses", "anthropic", "gemini", "bedrock", "typed"]
type FilePath = str | PathLike[str]


@dataclass(frozen=True)
class Tls:
    """PEM files. With no `ca_file` the system's roots are trusted; the other two are for mutual TLS."""

    ca_file: FilePath | None = None
    cert_file: FilePath | None = None
    key_file: FilePath | None = None


class ClientOptions(TypedDict, total=False):
    timeout: float  # Seconds for one call, with its retries. 30 by default.
    retries: int  # After a lost connection or an overloaded server. 5 by default.
    token: str | None
    token_file: FilePath | None  # Read at each call.
    tls: Tls | None


class CountOptions(TypedDict, total=False):
    format: Required[FormatName]
    model: str | None
    tokenizer: str | None
    reasoning_bound: bool | None


class FitOptions(CountOptions, total=False):
    """From `preset` on, these are the fields of `Policy` in the contract. None leaves one at its default."""

    budget: Required[int]
    cursor: str | None
    preset: Literal["stable", "classic"] | None
    keep_results_share: float | None
    clear_batch_count: int | None
    min_clear_ratio: float | None
    free_share: float | None
    keep_earliest_share: float | None
    keep_requests_share: float | None
    never_clear_tools: Sequence[str] | None
    pinned_indexes: Sequence[int] | None
    cleared_note: str | None
    trimmed_note: str | None
    max_request_bytes: int | None
    max_media_count: int | None
    agent_notice: bool | None
    extra_tokens: int | None


def messages_key(format: str) -> str:
    return {"openai_responses": "input", "gemini": "contents"}.get(format, "messages")


def check_names(options: Mapping[str, object], known: type) -> None:
    if unknown := options.keys() - known.__annotations__.keys():
        raise TypeError(f"unknown option {min(unknown)!r}; the options are {', '.join(known.__annotations__)}")


def request_template(options: CountOptions) -> pb.FitContextRequest:
    """The part of a request that is the same at every step."""
    check_names(options, FitOptions)
    request = pb.FitContextRequest()
    given: dict[str, Any] = {"format": None, **options}
    for name, value in given.items():
        if name == "format":
            request.conversation.format = _member(pb.Format, name, value, "MALFORMED")
        elif name == "preset" and value is not None:
            request.policy.preset = _member(pb.Preset, name, value, "INVALID_POLICY")
        elif name != "cursor" and value is not None:
            owner = request.conversation if name in CountOptions.__annotations__ else request.policy
            _set(request if name == "budget" else owner, name, value)
    return request


def _member(enum: Any, field: str, value: object, reason: str) -> Any:
    members = {key.partition("_")[2].lower(): number for key, number in enum.items() if number}
    if str(value).lower() not in members:
        raise FitContextError(f"field {field}: must be one of {', '.join(members)}", reason, {"field": field})
    return members[str(value).lower()]


def _set(owner: Any, field: str, value: Any) -> None:
    try:
        if field in ("never_clear_tools", "pinned_indexes"):
            getattr(owner, field).extend([value] if isinstance(value, str) else value)
        else:
            setattr(owner, field, value)
    except TypeError, ValueError:
        is_count = owner.DESCRIPTOR.fields_by_name[field].type == FieldDescriptor.TYPE_INT32
        problem = "must be a whole number, as an int below 2**31" if is_count else "has the wrong type"
        raise FitContextError(f"field {field}: {problem}", "INVALID_POLICY", {"field": field}) from None
