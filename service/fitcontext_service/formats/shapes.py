"""Reading fields of untrusted JSON, with errors that name the field and never quote its value."""

from collections.abc import Callable

from fitcontext_service.errors import Reason, Refusal, malformed
from fitcontext_service.formats.json_text import Json

type Object = dict[str, Json]
_NAMES: dict[type, str] = {str: "a string", list: "a list", dict: "an object"}


def as_object(value: Json) -> Object:
    if type(value) is not dict:
        raise Refusal(Reason.MALFORMED, "must be an object")
    return value


def required[T](owner: Object, key: str, kind: type[T]) -> T:
    value = owner.get(key)
    if type(value) is not kind:
        raise malformed(key, f"must be {_NAMES[kind]}")
    return value


def optional[T](owner: Object, key: str, kind: type[T]) -> T:
    """Missing and null are both the empty value, as SDK objects spell out their unset fields."""
    return kind() if owner.get(key) is None else required(owner, key, kind)


def one_of[T](owner: Object, key: str, choices: dict[str, T]) -> T:
    value = owner.get(key)
    if type(value) is not str or value not in choices:
        raise malformed(key, f"must be one of {', '.join(choices)}")
    return choices[value]


def each[T](owner: Object, key: str, visit: Callable[[Object, T], None], target: T) -> None:
    """Visits each object of an optional list."""
    for position, value in enumerate(optional(owner, key, list)):
        try:
            visit(as_object(value), target)
        except Refusal as error:
            raise error.within(f"{key}[{position}]") from None


def dig(value: Json, *keys: str) -> Json:
    """The value at that path, or None wherever the shape is another."""
    for key in keys:
        value = value.get(key) if type(value) is dict else None
    return value


def objects(value: Json) -> list[Object]:
    """The objects in what should be a list."""
    return [item for item in value if type(item) is dict] if type(value) is list else []


def without(owner: Object, *keys: str) -> Object:
    return {key: value for key, value in owner.items() if key not in keys and value is not None}
