"""Noticing that a value has changed, even in place, much faster than by encoding it again.

A snapshot copies the containers and shares the strings, so comparing it with an unchanged value runs in C and reads
no text.
"""

from collections import deque
from collections.abc import Mapping, ValuesView
from copy import deepcopy
from typing import Any

from google.protobuf.message import Message


class _Flag:
    """Python holds True equal to 1, and JSON does not."""

    __slots__ = ("value",)

    def __init__(self, value: float) -> None:
        self.value = value

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self.value) and other == self.value


class _Object:
    __slots__ = ("extra", "fields", "kind")

    def __init__(self, value: Any) -> None:
        self.kind = type(value)
        self.fields = snapshot(vars(value))
        self.extra = snapshot(getattr(value, "__pydantic_extra__", None))

    def __eq__(self, other: object) -> bool:
        return (
            type(other) is self.kind
            and self.fields == vars(other)
            and self.extra == getattr(other, "__pydantic_extra__", None)
        )


def snapshot(value: Any) -> Any:
    """Equal to `value` until that changes. Keep it on the left of the comparison."""
    if type(value) is dict:
        return {key: item if type(item) is str else snapshot(item) for key, item in value.items()}
    if isinstance(value, list):
        return [snapshot(item) for item in value]
    if value is None or isinstance(value, str | bytes):
        return value
    if isinstance(value, int | float):
        return _Flag(value) if value in (0, 1) else value
    if isinstance(value, tuple):
        return tuple(map(snapshot, value))
    if isinstance(value, Mapping):
        return snapshot(dict(value))
    if hasattr(value, "__pydantic_fields_set__") and not isinstance(value, type):
        return _Object(value)
    if isinstance(value, ValuesView | deque):  # Rare, so it is simply sent again each time.
        return object()
    is_data = isinstance(value, Message | bytearray | set) or hasattr(value, "__dataclass_fields__")
    return deepcopy(value) if is_data or hasattr(value, "__struct_fields__") else value
