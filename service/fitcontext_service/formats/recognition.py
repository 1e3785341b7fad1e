"""Telling a request's format from what only that format has."""

from collections.abc import Iterable

from fitcontext_service.errors import Reason, Refusal
from fitcontext_service.formats import FORMATS
from fitcontext_service.formats.base import Format
from fitcontext_service.formats.json_text import Json
from fitcontext_service.formats.shapes import Object, objects

_JSON_FORMATS = [format for format in FORMATS.values() if format.name != "typed"]
_PLAIN_CHAT = FORMATS["openai_chat"]  # The likeliest format of a message that has the marks of none.


def possible_formats(request: Object | list[Json]) -> list[Format]:
    """The one format that a request or a list of messages must be in, or else all that read it, likeliest first."""
    envelope = request if isinstance(request, dict) else {}
    formats = [format for format in _JSON_FORMATS if format.messages_key in envelope] or [*_JSON_FORMATS]
    messages = envelope.get(formats[0].messages_key) if envelope else request
    for message in objects(messages):
        if claimant := next((format for format in formats if format.claims(message)), None):
            return [claimant]
    claimants = [format for format in formats if format.claims_envelope(envelope)]
    formats.sort(key=lambda format: format is not _PLAIN_CHAT)
    return claimants[:1] or _readers(formats, objects(messages)) or formats[:1]


def check_message(format: Format, message: Json, *, unreadable: bool) -> None:
    """Refuses a message that is in another format. Meant for one that `format` found unfamiliar or unreadable."""
    if type(message) is not dict or format.claims(message):
        return
    likely = [other for other in _JSON_FORMATS if other.claims(message)]
    if unreadable:
        likely.append(_PLAIN_CHAT)
    if readers := _readers(likely, [message]):
        raise wrong_format(format, readers[0])


def check_envelope(format: Format, envelope: Object) -> None:
    """Refuses an envelope that holds another format's messages, system text or tools, which would go uncounted."""
    others = [other for other in _JSON_FORMATS if other is not format]
    if any(type(envelope.get(other.messages_key)) in (list, str) for other in others):
        raise wrong_format(format, possible_formats(envelope)[0])
    if not format.claims_envelope(envelope):
        for other in others:
            if other.claims_envelope(envelope):
                raise wrong_format(format, other)


def wrong_format(given: Format, likely: Format) -> Refusal:
    problem = f"the request was sent as {given.name}, but looks like {likely.name}"
    return Refusal(Reason.WRONG_FORMAT, problem, looksLike=likely.name)


def _readers(formats: Iterable[Format], messages: list[Object]) -> list[Format]:
    return [format for format in formats if _reads(format, messages)]


def _reads(format: Format, messages: list[Object]) -> bool:
    try:
        readings = [format.read(message) for message in messages]
    except Refusal:
        return False
    return not any(reading.unfamiliar for reading in readings) and not (
        readings and format.opens_wrongly(readings[0].role)
    )
