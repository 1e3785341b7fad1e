"""What the rest of the service knows of a tokenizer."""

from collections.abc import Sequence
from typing import Protocol


class Tokenizer(Protocol):
    name: str
    fingerprint: str
    """Changes whenever counts could change. It is part of cache keys."""
    exact: bool
    margin: float
    """The share that fitting adds to a request's count: 0.1 adds a tenth."""

    def __hash__(self) -> int: ...

    def count(self, texts: Sequence[str]) -> list[int]:
        """Count each text. Any string is ordinary text, and its count does not depend on the others."""
        ...
