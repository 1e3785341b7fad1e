"""A request as the engine takes it, whether it came whole or as digests."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field

from fitcontext_service.formats.base import Format

DIGEST_SIZE = 32


@dataclass(frozen=True, slots=True)
class Call:
    """Who is calling, and whether they are still waiting."""

    key_space: str = ""  # Each caller has its own in the caches.
    checkpoint: Callable[[], None] = field(default=lambda: None)  # Raises to give up. Called between bouts of work.


@dataclass(slots=True)
class Conversation:
    call: Call
    format: Format
    envelope: bytes | None
    envelope_digest: bytes
    digests: bytes  # Of every message, back to back.
    bodies: Mapping[int, bytes]  # Of the messages that were sent in full.
    model: str = ""
    tokenizer: str = ""
    reasoning_bound: bool | None = None

    def __len__(self) -> int:
        return len(self.digests) // DIGEST_SIZE

    def digest(self, index: int) -> bytes:
        return self.digests[index * DIGEST_SIZE : (index + 1) * DIGEST_SIZE]


class BodiesNeeded(Exception):
    """Not a fault: the caller sent a digest where the body is needed."""

    def __init__(self, indexes: Iterable[int] = (), *, envelope: bool = False) -> None:
        super().__init__("bodies are needed")
        self.indexes = list(indexes)
        self.envelope = envelope
