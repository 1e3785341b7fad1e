"""Bounds the messages that one worker works on at once.

Each takes about 1.4 KB however short it is, so a request of short messages can take 30 times its size, and the limit on
bytes does not bound that. Their number is not known until they are read, so a call takes room for all it could hold.
"""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_SHORT_MESSAGE_BYTES = 32  # A digest, or a role and a word.
_CHECK_SECONDS = 0.1


class MessageRoom:
    def __init__(self, max_messages: int) -> None:
        self._max_messages = max_messages
        # Two of the largest would only share one core. The rest is so that lesser calls need not wait for one.
        self._free = max_messages * 3 // 2
        self._changed = threading.Condition()

    @contextmanager
    def taken_for(self, request_bytes: int, checkpoint: Callable[[], None]) -> Iterator[None]:
        """Waits for room, unless `checkpoint` raises first."""
        count = min(request_bytes // _SHORT_MESSAGE_BYTES, self._max_messages)
        with self._changed:
            while count > self._free:
                checkpoint()
                self._changed.wait(_CHECK_SECONDS)
            self._free -= count
        try:
            yield
        finally:
            with self._changed:
                self._free += count
                self._changed.notify_all()
