"""Requests as programs really hold them: with SDK objects, "not given" sentinels and bytes among the JSON."""

import inspect
import json
from base64 import b64encode
from collections import deque
from collections.abc import Iterator, Mapping, ValuesView
from typing import Any

import msgspec
from google.protobuf import json_format
from google.protobuf.message import Message

_SENTINELS = ("NotGiven", "Omit", "Unset")
_encode = msgspec.json.Encoder(decimal_format="number").encode


def encode(value: Any, *, lenient: bool = False) -> bytes:
    """The JSON that an SDK would send. If `lenient`, an object that has none (a timeout, say) becomes null."""
    try:
        return _encode(value)
    except TypeError, UnicodeEncodeError:
        # Unlike msgspec, json takes lone surrogates, and "backslashreplace" spells them just as JSON does.
        text = json.dumps(plain(value, lenient), ensure_ascii=False, separators=(",", ":"), default=msgspec.to_builtins)
        return text.encode(errors="backslashreplace")


def is_sentinel(value: object) -> bool:
    return type(value).__name__ in _SENTINELS


def plain(value: Any, lenient: bool = False) -> Any:
    """The value with its SDK objects as dicts, and without the fields that were not given."""
    if value is None or isinstance(value, str | int | float | bytes):
        return value
    if isinstance(value, Mapping):
        return {key: plain(item, lenient) for key, item in value.items() if not is_sentinel(item)}
    if isinstance(value, Iterator):
        raise TypeError("holds an iterator, which reading it would use up: give a list")
    if isinstance(value, list | tuple | ValuesView | deque):
        return [plain(item, lenient) for item in value]
    if isinstance(value, Message):
        return json_format.MessageToDict(value, preserving_proto_field_name=True)
    if schema_of := getattr(value, "model_json_schema", None):  # A pydantic class stands for its schema.
        return schema_of() if isinstance(value, type) else plain(_fields(value), lenient)
    if lenient and inspect.isroutine(value):  # Google's SDK takes a function for a tool.
        return {"name": value.__name__, "description": value.__doc__, "parameters": str(inspect.signature(value))}
    try:
        return msgspec.to_builtins(value, builtin_types=[bytes])
    except TypeError:
        if lenient:
            return None
        raise TypeError(f"holds a {type(value).__name__}, which is not JSON") from None


def restore_bytes(edited: Any, sources: list[Any]) -> Any:
    """Puts the sources' bytes back where an edit has their base64, which an SDK would encode a second time."""
    originals = {b64encode(data).decode(): data for source in sources for data in _bytes_in(source) if data}
    return _replaced(edited, originals) if originals else edited


def with_value(owner: Any, path: list[str], value: Any) -> Any:
    """A copy of `owner` with a new value at that path."""
    key, rest = path[0], path[1:]
    if hasattr(owner, "model_copy"):
        name = next((name for name, field in type(owner).model_fields.items() if field.alias == key), key)
        return owner.model_copy(update={name: with_value(getattr(owner, name), rest, value) if rest else value})
    owner = owner or {}
    return {**owner, key: with_value(owner.get(key), rest, value) if rest else value}


def _fields(model: Any) -> dict[str, Any]:
    """What the SDKs send of a response object: the fields that were set, under their names on the wire."""
    known, hidden = type(model).model_fields, getattr(model, "__api_exclude__", None) or ()
    held = model.model_fields_set & vars(model).keys()  # LiteLLM sets fields and then deletes the empty ones.
    given = [name for name in known if name in held and name not in hidden]
    return {known[name].alias or name: getattr(model, name) for name in given} | (model.model_extra or {})


def _bytes_in(value: Any) -> Iterator[bytes | bytearray]:
    pending = [value]
    while pending:
        value = pending.pop()
        if type(value) is str:
            continue
        if isinstance(value, dict | Mapping):
            pending += value.values()
        elif isinstance(value, list | tuple):
            pending += value
        elif isinstance(value, bytes | bytearray):
            yield value
        elif hasattr(value, "model_fields_set"):
            pending += vars(value).values()


def _replaced(value: Any, originals: Mapping[str, bytes | bytearray]) -> Any:
    if isinstance(value, dict):
        return {key: item if key == "text" else _replaced(item, originals) for key, item in value.items()}
    if isinstance(value, list):
        return [_replaced(item, originals) for item in value]
    return originals.get(value, value) if isinstance(value, str) else value
