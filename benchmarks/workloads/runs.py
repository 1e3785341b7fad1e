"""An agent run, as the events that it is made of and as a request in one format."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, cast

from fitcontext.options import FormatName, messages_key
from tests.support.dialects import DIALECTS, SCHEMA, Call, Result, Thought

Json = Any
FORMATS = cast(tuple[FormatName, ...], tuple(DIALECTS))
_GEMINI_THOUGHT = Thought("Next step.", "c2lnbmF0dXJl")  # Gemini refuses a call that has no signature.


@dataclass(frozen=True)
class Run:
    format: FormatName
    envelope: dict[str, Json]
    messages: list[Json]
    call_lengths: list[int]  # How many messages the history held at each call to the model.

    def request(self, length: int | None = None) -> dict[str, Json]:
        return {**self.envelope, messages_key(self.format): self.messages[:length]}

    def size(self, length: int | None = None) -> int:
        """The request's bytes as compact JSON."""
        text = json.dumps(self.request(length), ensure_ascii=False, separators=(",", ":"))
        return len(text.encode(errors="backslashreplace"))


class Ask(NamedTuple):
    text: str
    images: Sequence[str] = ()


class Output(NamedTuple):
    text: str
    calls: list[Call]


type Event = Ask | Output | list[Result]


@dataclass
class Transcript:
    system: str
    tools: dict[str, Json]  # Each one's schema.
    events: list[Event] = field(default_factory=list)

    def written(self, format: FormatName = "openai_chat") -> Run:
        dialect = DIALECTS[format]
        envelope = self._with_schemas(dialect.request(self.system, [], [*self.tools]))
        messages, lengths = envelope.pop(dialect.key), []
        for event, following in zip(self.events, [*self.events[1:], None], strict=True):
            if isinstance(event, Output):
                thought = _GEMINI_THOUGHT if format == "gemini" and event.calls else None
                messages += dialect.output(event.text, event.calls, thought)
            else:
                messages += dialect.user(*event) if isinstance(event, Ask) else dialect.results(event)
                if following is None or isinstance(following, Output):
                    lengths.append(len(messages))
        return Run(format, envelope, messages, lengths)

    def _with_schemas(self, value: Json, tool: str = "") -> Json:
        """The dialects give every tool the same tiny schema."""
        if value in (SCHEMA, json.dumps(SCHEMA)):
            return json.dumps(self.tools[tool]) if isinstance(value, str) else self.tools[tool]
        if isinstance(value, dict):
            return {key: self._with_schemas(item, value.get("name", tool)) for key, item in value.items()}
        return [self._with_schemas(item) for item in value] if isinstance(value, list) else value
