"""Facts by content hash: in memory, and behind that in a store that replicas share, if there is one."""

from collections.abc import Mapping, Sequence
from typing import Protocol, cast

from msgspec import DecodeError, msgpack

from fitcontext_service.cache.memory import MemoryCache
from fitcontext_service.counting.envelope import EnvelopeFacts
from fitcontext_service.counting.facts import Facts


class SharedStore(Protocol):
    """Never raises and never waits long. It returns only what was put under that key, or None."""

    def get_many(self, keys: Sequence[bytes]) -> list[bytes | None]: ...

    def put_many(self, entries: Mapping[bytes, bytes]) -> None: ...


class FactsCache:
    def __init__(self, max_bytes: int, shared: SharedStore | None = None) -> None:
        self.memory = MemoryCache[Facts | EnvelopeFacts](max_bytes)
        self._shared = shared

    def get_many[F: (Facts, EnvelopeFacts)](self, keys: Sequence[bytes], kind: type[F]) -> list[F | None]:
        """From memory alone."""
        return cast("list[F | None]", self.memory.get_many(keys))

    def fetch_many[F: (Facts, EnvelopeFacts)](self, keys: Sequence[bytes], kind: type[F]) -> list[F | None]:
        """From the shared store. Worth its round trip only for what cannot be counted here."""
        if self._shared is None or not keys:
            return [None] * len(keys)
        found = [_decoded(value, kind) for value in self._shared.get_many(keys)]
        self._remember({key: facts for key, facts in zip(keys, found, strict=True) if facts})
        return found

    def put_many(self, entries: Mapping[bytes, Facts | EnvelopeFacts]) -> None:
        self._remember(entries)
        if self._shared is not None and entries:
            self._shared.put_many({key: msgpack.encode(facts) for key, facts in entries.items()})

    def _remember(self, entries: Mapping[bytes, Facts | EnvelopeFacts]) -> None:
        self.memory.put_many([(key, facts, footprint(facts)) for key, facts in entries.items()])


def footprint(facts: Facts | EnvelopeFacts) -> int:
    """The bytes that an entry takes, key and bookkeeping included. A test holds it to the measured size."""
    if isinstance(facts, EnvelopeFacts):
        return 800 + 120 * len(facts.deferred_tools)
    media = len(facts.media) + sum([len(result.media) for result in facts.results])
    return 700 + 100 * (len(facts.calls) + len(facts.answers) + len(facts.loads)) + 200 * (len(facts.results) + media)


def _decoded[F: (Facts, EnvelopeFacts)](value: bytes | None, kind: type[F]) -> F | None:
    try:
        return msgpack.decode(value, type=kind) if value else None
    except DecodeError:
        return None
