"""Typed messages as callers hold them: protobuf objects, or dicts in protobuf's JSON mapping."""

import json
from contextlib import suppress
from typing import Any

from google.protobuf import json_format

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext.values import encode


def typed_message(value: Any) -> pb.Message:
    """A copy of its own, since the caller's may change."""
    if isinstance(value, pb.Message):
        return pb.Message.FromString(value.SerializeToString())
    # The constructor runs in C and the parser in Python. Only the parser takes camelCase, base64 and SDK objects.
    with suppress(TypeError, ValueError):
        if _has_plain_parts(value):
            return pb.Message(**value)
    return json_format.ParseDict(json.loads(encode(value)), pb.Message())


def _has_plain_parts(owner: Any) -> bool:
    """The parser refuses two members of a oneof, where the constructor would keep the last in silence."""
    parts = owner.get("parts", []) if type(owner) is dict else None
    return type(parts) is list and all(
        type(part) is dict
        and len(part) == 1
        and not {"data", "uri"}.issubset(part.get("media", ()))
        and ("tool_result" not in part or _has_plain_parts(part["tool_result"]))
        for part in parts
    )
