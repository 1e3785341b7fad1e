"""Reads a saved conversation: a request body, a bare list of messages, or JSON Lines with one message a line."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.cli.arguments import CommandError
from fitcontext_service.errors import Refusal
from fitcontext_service.formats import FORMATS
from fitcontext_service.formats.base import Format
from fitcontext_service.formats.json_text import Json, dumps, load
from fitcontext_service.formats.recognition import possible_formats
from fitcontext_service.formats.shapes import dig, objects

_MESSAGES_KEYS = {format.messages_key for format in FORMATS.values()}


@dataclass(frozen=True)
class SavedRequest:
    name: str
    content: dict[str, Json] | list[Json]
    formats: list[Format]  # All that it may be in.

    def request(self, format: Format) -> dict[str, Json]:
        return self.content if isinstance(self.content, dict) else {format.messages_key: self.content}

    def messages(self, format: Format) -> list[Json]:
        messages = self.request(format).get(format.messages_key)
        return messages if isinstance(messages, list) else [messages]

    def conversation(self, format: Format, model: str | None, tokenizer: str | None) -> pb.Conversation:
        text = dumps(self.request(format))
        return pb.Conversation(
            format=f"FORMAT_{format.name.upper()}", request_json=text, model=model, tokenizer=tokenizer
        )

    def agreed[T](self, ask: Callable[[Format], T], essence: Callable[[T], object]) -> T:
        """What `ask` gives, if its essence is the same in each format that the file may be in."""
        answers, refusals = [], []
        for format in self.formats:
            try:
                answers.append(ask(format))
            except Refusal as refusal:
                refusals.append(refusal)
        if not answers:
            raise refusals[0]
        if refusals or any(essence(answer) != essence(answers[0]) for answer in answers[1:]):
            names = " or ".join(format.name for format in self.formats)
            raise CommandError(f"{self.name}: may be {names}, and the answer differs: choose with --format")
        return answers[0]

    def likeliest[T](self, ask: Callable[[Format], T], tokens: Callable[[T], int]) -> T:
        """What `ask` gives in the likeliest format, with a warning if the file would count otherwise in another."""
        first, *others = answers = [ask(format) for format in self.formats]
        if any(tokens(other) != tokens(first) for other in others):
            pairs = zip(self.formats, answers, strict=True)
            counts = ", ".join(f"{tokens(answer):,} as {format.name}" for format, answer in pairs)
            warning = f"read as {self.formats[0].name}; choose with --format (tokens: {counts})"
            print(f"fitcontext: {self.name}: {warning}", file=sys.stderr)
        return first


def read_saved(path: str, format_name: str | None) -> SavedRequest:
    name = "standard input" if path == "-" else shown(path)
    try:
        with open(0 if path == "-" else path, encoding="utf-8-sig", closefd=path != "-") as file:
            content = _parse(file.read())
        if not format_name and _lacks_roles(content):
            raise CommandError('no message has a "role": convert them to a provider\'s format, or give --format')
    except OSError as error:
        raise CommandError(f"cannot read {name}: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise CommandError(f"{name}: not UTF-8 text (byte {error.start}): save it as UTF-8, uncompressed") from None
    except (Refusal, CommandError) as error:
        raise CommandError(f"{name}: {error}") from None
    return SavedRequest(name, content, [FORMATS[format_name]] if format_name else possible_formats(content))


def shown(path: str) -> str:
    """A file's name, with nothing that would break a line, steer a terminal or fail to encode."""
    return path if path.isprintable() and path else ascii(path)


def _parse(text: str) -> dict[str, Json] | list[Json]:
    lines = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    if not lines:
        raise CommandError("is empty")
    if len(lines) > 1 and _is_object(lines[0][1]):
        messages = [_line(number, line) for number, line in lines]
        if any(_is_request(message) for message in messages):
            raise CommandError("holds several requests, one a line: give one request, or one message a line")
        if any(dig(line, "message", "role") for line in messages):  # Or they would pass for unknown Responses items.
            raise CommandError('is a log that wraps each message: give only the value of "message", one a line')
        return messages
    value = load(text)
    if _is_message(value):
        return [value]  # JSON Lines with one line.
    if not (_MESSAGES_KEYS & value.keys() if type(value) is dict else type(value) is list and value):
        keys = ", ".join(sorted(_MESSAGES_KEYS))
        raise CommandError(f"holds no messages: give a list of them, or a request with one of the keys {keys}")
    return cast(dict[str, Json] | list[Json], value)


def _lacks_roles(content: dict[str, Json] | list[Json]) -> bool:
    """A framework's dump or log would pass for unknown Responses items."""
    messages = objects(content) if isinstance(content, list) else []
    return bool(messages) and not any(map(_is_message, messages))


def _is_message(value: Json) -> bool:
    """Gemini's need no role."""
    return type(value) is dict and ("role" in value or "parts" in value)


def _is_request(value: Json) -> bool:
    return type(value) is dict and "role" not in value and "type" not in value and bool(_MESSAGES_KEYS & value.keys())


def _is_object(line: str) -> bool:
    try:
        return type(load(line)) is dict
    except Refusal:
        return False


def _line(number: int, line: str) -> Json:
    try:
        return load(line)
    except Refusal as error:
        raise CommandError(str(error).replace("line 1,", f"line {number},")) from None
