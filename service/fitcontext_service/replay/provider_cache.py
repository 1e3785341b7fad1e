"""An ideal prefix cache: it holds the last request, never expires, and matches up to any message."""

from itertools import compress, count
from operator import ne

from fitcontext import Client
from fitcontext_service.formats.json_text import Json
from fitcontext_service.replay.recording import Recording

_NO_LIMIT = 2**31 - 1


class Ruler:
    """Sizes requests just as fitting does. It keeps a conversation, so a request like the last costs little."""

    def __init__(self, client: Client, recording: Recording) -> None:
        self._recording = recording
        self._conversation = client.conversation(
            budget=_NO_LIMIT, max_request_bytes=_NO_LIMIT, max_media_count=_NO_LIMIT, **recording.options
        )

    def tokens(self, messages: list[Json]) -> int:
        return self._conversation.fit(self._recording.request(messages)).tokens_before


class ProviderCache:
    def __init__(self, client: Client, recording: Recording) -> None:
        self._recording, self._ruler = recording, Ruler(client, recording)
        self._view: list[Json] = []
        self._tokens = self._history_length = 0

    def extends_last(self, view: list[Json]) -> bool:
        return view[: len(self._view)] == self._view

    def send(self, view: list[Json], tokens: int, history_length: int) -> int:
        """Returns how many of the view's tokens were cached."""
        shared = self._shared_length(view, history_length)
        if shared == len(self._view):
            cached = self._tokens
        elif shared:
            cached = self._ruler.tokens(view[:shared])
        else:  # Only the tools and any system text outside the messages are the same.
            cached = self._recording.envelope_tokens
        self._view, self._tokens, self._history_length = view, tokens, history_length
        return min(cached, tokens)

    def _shared_length(self, view: list[Json], history_length: int) -> int:
        last, recording = self._view, self._recording
        shared = next(compress(count(), map(ne, last, view, strict=False)), min(len(last), len(view)))
        if recording.passing_reasoning and recording.turn_opens(self._history_length, history_length):
            # The request is the same there, but the prompt that the provider makes of it is not.
            forgotten = set(map(id, recording.reasoning_in_last_turn(self._history_length)))
            return next((place for place in range(shared) if id(last[place]) in forgotten), shared)
        return shared
