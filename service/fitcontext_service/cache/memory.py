"""A cache in this process, bounded in bytes. The least recently used goes first."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from threading import Lock


class MemoryCache[V]:
    def __init__(self, max_bytes: int) -> None:
        self.max_bytes = max_bytes
        self.used_bytes = 0
        self._entries: OrderedDict[Hashable, tuple[V, int]] = OrderedDict()
        self._lock = Lock()

    def get_many(self, keys: Iterable[Hashable]) -> list[V | None]:
        found: list[V | None] = []
        with self._lock:
            for key in keys:
                if entry := self._entries.get(key):
                    self._entries.move_to_end(key)
                found.append(entry[0] if entry else None)
        return found

    def put_many(self, entries: Iterable[tuple[Hashable, V, int]]) -> None:
        """Each entry is a key, a value and the bytes that they take."""
        with self._lock:
            for key, value, size in entries:
                self._remove(key)
                if size <= self.max_bytes:
                    self._entries[key] = value, size
                    self.used_bytes += size
                while self.used_bytes > self.max_bytes:
                    self.used_bytes -= self._entries.popitem(last=False)[1][1]

    def take_first(self, keys: Iterable[Hashable]) -> V | None:
        """Removes and returns the first that is there, so that the caller may change it with no lock."""
        with self._lock:
            return next((entry[0] for key in keys if (entry := self._remove(key))), None)

    def _remove(self, key: Hashable) -> tuple[V, int] | None:
        entry = self._entries.pop(key, None)
        if entry:
            self.used_bytes -= entry[1]
        return entry
