"""Bounds the request bytes that one worker holds, at each place where they can gather.

- Waiting for a thread: as many calls as the lanes allow, each held by flow control to STREAM_WINDOW_BYTES.
- Being received: gRPC tells a request's size only once it is all here. So few requests of unknown size are received at
  a time, and a caller who gives the size in a header is answered before the upload, and takes no such turn.
- Being worked on, until the answer has been sent: max_in_flight_size.
"""

import threading
from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

from fitcontext_service.errors import Reason, Refusal, limit_exceeded, malformed

SIZE_HEADER = "fitcontext-request-bytes"
STREAM_WINDOW_BYTES = 128 * 1024
_SMALL_BYTES = 256 * 1024  # The threads bound these well enough, and a large call must not shut out warm steps.
_TURN_WAIT_SECONDS = 3
_ROOM_WAIT_SECONDS = 0.05  # A caller can have its answer, and be back, a moment before gRPC reports it as sent.


def overloaded() -> Refusal:
    return Refusal(Reason.OVERLOADED, "the server is full for now: try again with backoff")


def is_declared_large(headers: Iterable[tuple[str, Any]]) -> bool:
    for name, value in headers:
        if name == SIZE_HEADER:
            return _is_size(value) and int(value) > _SMALL_BYTES
    return False


class Admission:
    def __init__(self, max_request_bytes: int, max_in_flight_bytes: int) -> None:
        self.in_flight_bytes = 0
        self._max_request_bytes, self._max_in_flight_bytes = max_request_bytes, max_in_flight_bytes
        self._room = threading.Condition()
        self._turns = _Turns(max(2, max_in_flight_bytes // max_request_bytes))

    def receive(self, requests: Iterator[bytes], declared_size: str | None) -> tuple[bytes, int]:
        """The request, and the bytes to `release` when its call is over."""
        if declared_size is not None:
            return self._receive_declared(requests, declared_size)
        if not self._turns.take(_TURN_WAIT_SECONDS):
            raise overloaded()
        try:
            body = _only(requests)
            return body, self._reserve(len(body))
        finally:
            self._turns.give_back()

    def release(self, size: int) -> None:
        with self._room:
            self.in_flight_bytes -= size
            self._room.notify_all()

    def _receive_declared(self, requests: Iterator[bytes], declared_size: str) -> tuple[bytes, int]:
        if not _is_size(declared_size):
            raise malformed(SIZE_HEADER, "must be a whole number")
        if (size := int(declared_size)) > self._max_request_bytes:
            raise limit_exceeded("max_request_size", self._max_request_bytes)
        reserved = self._reserve(size)
        try:
            if len(body := _only(requests)) > size:
                raise malformed(SIZE_HEADER, "is less than the size of the request")
        except BaseException:
            self.release(reserved)
            raise
        return body, reserved

    def _reserve(self, size: int) -> int:
        if size <= _SMALL_BYTES:
            return 0
        with self._room:
            if not self._room.wait_for(lambda: self._has_room_for(size), _ROOM_WAIT_SECONDS):
                raise overloaded()
            self.in_flight_bytes += size
        return size

    def _has_room_for(self, size: int) -> bool:
        return not self.in_flight_bytes or self.in_flight_bytes + size <= self._max_in_flight_bytes


class _Turns:
    """A semaphore that serves in order. With the standard one, newcomers can starve a waiting thread for seconds."""

    def __init__(self, count: int) -> None:
        self._free = count
        self._waiting = deque[threading.Event]()
        self._lock = threading.Lock()

    def take(self, timeout: float) -> bool:
        with self._lock:
            if self._free:
                self._free -= 1
                return True
            self._waiting.append(handed_over := threading.Event())
        handed_over.wait(timeout)
        with self._lock:
            if not handed_over.is_set():
                self._waiting.remove(handed_over)
            return handed_over.is_set()

    def give_back(self) -> None:
        with self._lock:
            if self._waiting:
                self._waiting.popleft().set()
            else:
                self._free += 1


def _is_size(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 20


def _only(requests: Iterator[bytes]) -> bytes:
    if (body := next(requests, None)) is None:
        raise Refusal(Reason.MALFORMED, "the call holds no request")
    return body
