"""JSON that comes back as it came: every digit of a number, and the lone surrogates that scraped text is full of.

msgspec is quick but refuses those surrogates, so simplejson takes whatever msgspec will not.
"""

from collections.abc import Iterable, Mapping
from typing import Any, cast

import msgspec
import simplejson

from fitcontext_service.errors import Reason, Refusal, limit_exceeded, malformed

type Json = Any
MAX_NESTING = 200


def _number(text: str) -> float | simplejson.RawJSON:
    """A float where that is written the same, as it takes a sixth of the memory."""
    number = float(text)
    return number if "e" not in text and repr(number) == text else simplejson.RawJSON(text)


def _spelled(number: simplejson.RawJSON) -> msgspec.Raw:
    return msgspec.Raw(number.encoded_json)


_decode = msgspec.json.Decoder(float_hook=_number).decode
_decode_fields = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_decode_items = msgspec.json.Decoder(list[msgspec.Raw]).decode
_encode = msgspec.json.Encoder(enc_hook=_spelled).encode
_encode_sorted = msgspec.json.Encoder(enc_hook=_spelled, order="deterministic").encode


def load(raw: bytes | str) -> Json:
    try:
        value = _decode(raw)
    except ValueError, RecursionError:
        value = _load_leniently(raw)
    if type(value) is dict or type(value) is list:
        _check_nesting(value, MAX_NESTING)
    return value


def dump(value: Json, *, sort_keys: bool = False) -> bytes:
    try:
        return _encode_sorted(value) if sort_keys else _encode(value)
    except UnicodeEncodeError:
        text = simplejson.dumps(value, ensure_ascii=False, separators=(",", ":"), sort_keys=sort_keys)
        return text.encode(errors="backslashreplace")  # Which spells a lone surrogate just as JSON does.


def dumps(value: Json) -> str:
    return dump(value).decode()


def as_text(value: Json) -> str:
    """A value as the text that is counted, the same whatever the order of its keys."""
    return value if type(value) is str else dump(value, sort_keys=True).decode()


def split_request(raw: bytes, key: str) -> tuple[dict[str, bytes], list[bytes]]:
    """A request's fields, and the messages under `key`, each still as JSON. A lone value is one message."""
    try:
        fields = cast(dict[str, bytes], _decode_fields(raw))
        listed = _first_byte(fields.get(key, b"null")) == b"["
        messages = cast(list[bytes], _decode_items(fields[key])) if listed else None
    except ValueError, RecursionError:
        request = load(raw)
        if type(request) is not dict:
            raise malformed("request_json", "must be a JSON object") from None
        messages = [dump(message) for message in request[key]] if type(request.get(key)) is list else None
        fields = {name: dump(value) for name, value in request.items()}
    if messages is None:
        messages = [] if _first_byte(fields.get(key, b"null")) == b"n" else [fields[key]]
    return fields, messages


def join_object(fields: Mapping[str, bytes]) -> bytes:
    parts = [part for name, value in fields.items() for part in (b",", dump(name), b":", value)]
    return b"".join([b"{", *parts[1:], b"}"])


def join_array(items: Iterable[bytes]) -> bytes:
    return b"[%b]" % b",".join(items)


def _first_byte(raw: bytes) -> bytes:
    return bytes(memoryview(raw)[:1])


def _load_leniently(raw: bytes | str) -> Json:
    try:
        return simplejson.loads(raw if isinstance(raw, str) else str(raw, "utf-8"), parse_float=_number)
    except simplejson.JSONDecodeError as error:
        problem = f"not valid JSON at line {error.lineno}, column {error.colno}"
    except UnicodeDecodeError as error:
        problem = f"not UTF-8 at byte {error.start}"
    except ValueError:
        problem = "not valid JSON: a number is too long"
    except RecursionError:
        raise limit_exceeded("nesting", MAX_NESTING) from None
    raise Refusal(Reason.MALFORMED, problem)


def _check_nesting(container: Json, levels: int) -> None:
    if not levels:
        raise limit_exceeded("nesting", MAX_NESTING)
    for value in container.values() if type(container) is dict else container:
        if type(value) is dict or type(value) is list:
            _check_nesting(value, levels - 1)
