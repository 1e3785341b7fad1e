"""What every format provides. Edits change the parsed original in place, so that unknown fields survive."""

from abc import ABC, abstractmethod
from typing import ClassVar

from fitcontext_service.errors import Reason, Refusal
from fitcontext_service.fitting.item import Role
from fitcontext_service.formats import json_text
from fitcontext_service.formats.json_text import Json
from fitcontext_service.formats.reading import Attachment, Envelope, Payload, Reading
from fitcontext_service.formats.shapes import Object

# Stands in a message that held nothing but stale reasoning, where its neighbours need one between them.
NO_REPLY = "[No reply.]"
PARAGRAPH = "\n\n"


class Format(ABC):
    name: ClassVar[str]
    messages_key: ClassVar[str] = "messages"
    # A system message in mid-conversation must follow a user message and come just before a model output.
    system_needs_reply: ClassVar[bool] = False
    # System text is a message. Otherwise it is in the envelope, and `system_with` is provided.
    system_in_messages: ClassVar[bool] = False

    def load(self, raw: bytes) -> Json:
        return json_text.load(raw)

    def dump(self, message: Json) -> bytes:
        return json_text.dump(message)

    def opens_wrongly(self, first: Role) -> bool:
        return self.system_needs_reply and first is Role.SYSTEM

    def result_text(self, text: str) -> str:
        """What the model is shown once `write_result` has written this text."""
        return text

    @abstractmethod
    def read(self, message: Json) -> Reading:
        """Raises a Refusal if the message has the wrong shape."""

    @abstractmethod
    def read_envelope(self, envelope: Object) -> Envelope: ...

    @abstractmethod
    def claims(self, message: Object) -> bool:
        """Whether the message has something that only this format has."""

    @abstractmethod
    def claims_envelope(self, envelope: Object) -> bool: ...

    @abstractmethod
    def write_result(self, result: Payload, text: str, media: list[Attachment]) -> None:
        """Leaves the result holding only that text and those of its media, as a value of the type that it had."""

    @abstractmethod
    def strip_reasoning(self, message: Json) -> Json: ...

    @abstractmethod
    def append_text(self, message: Json, text: str) -> Json: ...

    @abstractmethod
    def join(self, first: Json, second: Json) -> Json:
        """Two messages of one role as one."""

    def strip_citations(self, message: Json) -> Json:
        """Removes the citations that name their source by its place in the request, and keeps their text."""
        raise NotImplementedError

    def unmark(self, message: Json) -> Json:
        """Removes the cache marks of a system message that is moved, as their lifetimes must stay in order."""
        raise NotImplementedError

    def system_message(self, text: str) -> Json:
        raise NotImplementedError

    def system_with(self, envelope: Object, text: str) -> Json:
        """The envelope's system text with a paragraph added."""
        raise NotImplementedError


def history_on_server(field: str) -> Refusal:
    problem = "the provider holds part of this conversation, so it cannot be counted; send the whole history instead"
    return Refusal(Reason.HISTORY_ON_SERVER, problem, field=field)


def output_tokens(*values: Json) -> int:
    return next((value for value in values if type(value) is int and 0 < value < 2**31), 0)
