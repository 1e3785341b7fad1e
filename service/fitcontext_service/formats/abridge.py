"""Cuts a result down to about so many characters, never through a character, base64 data or a JSON value."""

import re
import string
import unicodedata
from bisect import bisect_left
from contextlib import suppress
from itertools import accumulate

from fitcontext_service.errors import Refusal
from fitcontext_service.formats.json_text import Json, dumps, load

_LEAST_USEFUL = 200  # Characters. Below it, fewer whole values say more than a stub of each.
_MAX_DEPTH = 12
_MAX_JSON_CHARACTERS = 2_000_000  # Cutting between values takes up to 30 times a text's memory.
_BASE64_WINDOW = 128
_BASE64_ALPHABET = string.ascii_letters + string.digits + "+/_-="
_BASE64_WIDTHS = (60, 64, 76)  # Where encoders wrap it. Other lines are a list, such as one of paths.
_BASE64_SIGNS = [re.compile(sign) for sign in ("[A-Z]", "[a-z]", "[0-9]", r"\S{60}")]
_JOINER = "\u200d"


def whole_value(texts: list[Json]) -> Json:
    """A result's texts as one: JSON if any of them is, so that it can be cut between values."""
    values = [_as_value(text) for text in texts]
    if all(type(value) is str for value in values):
        return "\n".join(values)
    return values[0] if len(values) == 1 else values


def abridge(value: Json, characters: int) -> str:
    shrunk = _shrink(value, characters, 0)
    return shrunk if type(shrunk) is str else dumps(shrunk)


def _as_value(given: Json) -> Json:
    text = given if type(given) is str else dumps(given)
    opening = text.lstrip()[:1]
    if opening in ("{", "[") and len(text) > _MAX_JSON_CHARACTERS:
        return {"as_text": text} if opening == "{" else [text]
    if opening in ("{", "[") and type(given) is str:
        with suppress(Refusal):
            return load(text)
    return given


def _marker(count: int, what: str) -> str:
    return f"[... {count:,} {what} cut to fit the context ...]"


def _shrink(value: Json, room: int, depth: int) -> Json:
    if type(value) is str:
        return _cut_text(value, room)
    if type(value) not in (list, dict):
        return value
    children = list(value.values()) if type(value) is dict else value
    keys = list(value) if type(value) is dict else [""] * len(value)
    sizes = [len(dumps(child)) + 1 for child in children]
    labels = [len(key) + 3 if key else 0 for key in keys]
    if sum(sizes) + sum(labels) <= room:
        return value
    if depth >= _MAX_DEPTH:
        return _marker(sum(sizes), "characters")

    # One cap for all: small values stay whole, and large ones share the rest.
    cap = _common_cap(sizes, room - sum(labels))
    head = tail = len(children)
    if cap < min(_LEAST_USEFUL, room // 2):
        cap = room // 3
        costs = [min(size, cap) + label for size, label in zip(sizes, labels, strict=True)]
        head = bisect_left(list(accumulate(costs)), room // 2)
        tail = max(len(costs) - bisect_left(list(accumulate(reversed(costs))), room // 2), head)
    pairs = [(keys[place], _shrink(children[place], cap, depth + 1)) for place in range(head)]
    if head < tail:
        pairs.append(("...", _marker(tail - head, "values")))
    pairs += [(keys[place], _shrink(children[place], cap, depth + 1)) for place in range(tail, len(children))]
    return dict(pairs) if type(value) is dict else [child for _, child in pairs]


def _common_cap(sizes: list[int], room: int) -> int:
    for done, size in enumerate(sorted(sizes)):
        if size * (len(sizes) - done) > room:
            return room // (len(sizes) - done)
        room -= size
    return max(sizes, default=0)


def _cut_text(text: str, room: int) -> str:
    if len(text) <= max(room, len(_marker(len(text), "characters"))):
        return text
    head, tail = text[: room // 2], text[len(text) - room // 2 :]
    head, tail = head.rstrip(_base64_at(text, len(head))), tail.lstrip(_base64_at(text, len(text) - len(tail)))
    end, start = len(head), len(text) - len(tail)
    while end and _inside_character(text, end):
        end -= 1
    while start < len(text) and _inside_character(text, start):
        start += 1
    return "\n".join(filter(None, [text[:end], _marker(start - end, "characters"), text[start:]]))


def _base64_at(text: str, position: int) -> str:
    """The characters of the long run of base64 that a position is within, or none."""
    before, after = text[max(position - _BASE64_WINDOW, 0) : position], text[position : position + _BASE64_WINDOW]
    for alphabet in (_BASE64_ALPHABET + "\r\n", _BASE64_ALPHABET):
        run = before[len(before.rstrip(alphabet)) :] + after[: len(after) - len(after.lstrip(alphabet))]
        lines = run.splitlines()
        is_one_value = "\n" not in alphabet or (len(lines) > 1 and max(map(len, lines)) in _BASE64_WIDTHS)
        if is_one_value and len(run) >= _BASE64_WINDOW and all(sign.search(run) for sign in _BASE64_SIGNS):
            return alphabet
    return ""


def _inside_character(text: str, position: int) -> bool:
    """Accents, emoji modifiers and joined emoji belong to what comes before them."""
    following = text[position]
    is_modifier = "\U0001f3fb" <= following <= "\U0001f3ff" or unicodedata.category(following).startswith("M")
    return is_modifier or _JOINER in text[position - 1 : position + 1]
