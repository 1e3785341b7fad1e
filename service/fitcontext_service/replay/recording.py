"""A recorded conversation, and the calls to the model that it took."""

from bisect import bisect_left
from dataclasses import dataclass

from fitcontext import Client
from fitcontext.options import CountOptions
from fitcontext_service.fitting.item import Role
from fitcontext_service.formats import FORMATS
from fitcontext_service.formats.json_text import Json
from fitcontext_service.formats.reading import Reading


@dataclass(frozen=True)
class Recording:
    name: str
    options: CountOptions
    tokenizer: str
    envelope: dict[str, Json]
    envelope_tokens: int
    messages_key: str
    messages: list[Json]
    readings: list[Reading]
    message_tokens: list[int]
    call_lengths: list[int]  # How many messages the history held at each call.
    # The messages whose reasoning the provider reads only until the next turn opens.
    passing_reasoning: list[int]

    def request(self, messages: list[Json]) -> dict[str, Json]:
        return {**self.envelope, self.messages_key: messages}

    def turn_opens(self, start: int, end: int) -> bool:
        return any(reading.role is Role.USER for reading in self.readings[start:end])

    def reasoning_in_last_turn(self, end: int) -> list[Json]:
        """Of the first `end` messages, those that the provider will read differently once a turn opens."""
        opener = next((index for index in reversed(range(end)) if self.readings[index].role is Role.USER), 0)
        indexes = self.passing_reasoning
        return [self.messages[index] for index in indexes[bisect_left(indexes, opener) : bisect_left(indexes, end)]]


def read_recording(client: Client, name: str, request: dict[str, Json], options: CountOptions) -> Recording:
    estimate = client.estimate(request, **options)  # First, as its errors name the message at fault.
    format, envelope = FORMATS[options["format"]], dict(request)
    messages = envelope.pop(format.messages_key)
    messages = messages if isinstance(messages, list) else [messages]
    readings = [format.read(message) for message in messages]

    reasoning = [index for index, reading in enumerate(readings) if reading.reasoning or reading.sealed]
    if reasoning:
        # The model has one rule for all reasoning, so the first message that holds some shows it.
        first = reasoning[0]
        when_new = client.estimate({**envelope, format.messages_key: messages[: first + 1]}, **options)
        if when_new.message_tokens[first] == estimate.message_tokens[first]:
            reasoning = []
    return Recording(
        name=name,
        options=options,
        tokenizer=estimate.tokenizer,
        envelope=envelope,
        envelope_tokens=estimate.tokens - sum(estimate.message_tokens),
        messages_key=format.messages_key,
        messages=messages,
        readings=readings,
        message_tokens=estimate.message_tokens,
        call_lengths=_call_lengths([reading.role for reading in readings]),
        passing_reasoning=reasoning,
    )


def _call_lengths(roles: list[Role]) -> list[int]:
    """A call comes before each model output, which may be several messages, and at the end if one is awaited."""
    lengths, awaited = [], False
    for index, role in enumerate([*roles, Role.MODEL]):
        if role is Role.MODEL and awaited:
            lengths.append(index)
        if role is not Role.SYSTEM:
            awaited = role is not Role.MODEL
    return lengths
