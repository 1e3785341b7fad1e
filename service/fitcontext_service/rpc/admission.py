"""Bounds the request bytes that one worker holds, at each place where they can gather.

- Waiting for a thread: at most MAX_WAITING_CALLS, each held by flow control to STREAM_WINDOW_BYTES.
- Being received: gRPC tells a request's size only once it is all here. So few requests of unknown size are received at
  a time, and a caller who gives the size in a header is answered before the upload, and takes no such turn.
- Being worked on, until the answer has been sent: max_in_flight_size.
"""

import threading
from collections.abc import Iterator
from queue import Empty, SimpleQueue

from fitcontext_service.errors import Reason, Refusal, limit_exceeded, malformed

SIZE_HEADER = "fitcontext-request-bytes"
MAX_WAITING_CALLS = 512
STREAM_WINDOW_BYTES = 128 * 1024
_SMALL_BYTES = 256 * 1024  # The threads bound these well enough, and a large call must not shut out warm steps.
_TURN_WAIT_SECONDS = 0.75
_ROOM_WAIT_SECONDS = 0.05  # A caller can have its answer, and be back, a moment before gRPC reports it as sent.


def overloaded() -> Refusal:
    return Refusal(Reason.OVERLOADED, "the server is full for now: try again with backoff")


class Admission:
    def __init__(self, max_request_bytes: int, max_in_flight_bytes: int) -> None:
        self.in_flight_bytes = 0
        self._max_request_bytes, self._max_in_flight_bytes = max_request_bytes, max_in_flight_bytes
        self._room = threading.Condition()
        self._turns = SimpleQueue[None]()  # A semaphore, at a tenth of the cost of threading's.
        for _ in range(max(2, max_in_flight_bytes // max_request_bytes)):
            self._turns.put(None)

    def receive(self, requests: Iterator[bytes], declared_size: str | None) -> tuple[bytes, int]:
        """The request, and the bytes to `release` when its call is over."""
        if declared_size is not None:
            return self._receive_declared(requests, declared_size)
        try:
            self._turns.get(timeout=_TURN_WAIT_SECONDS)
        except Empty:
            raise overloaded() from None
        try:
            body = _only(requests)
            return body, self._reserve(len(body))
        finally:
            self._turns.put(None)

    def release(self, size: int) -> None:
        with self._room:
            self.in_flight_bytes -= size
            self._room.notify_all()

    def _receive_declared(self, requests: Iterator[bytes], declared_size: str) -> tuple[bytes, int]:
        if not (declared_size.isascii() and declared_size.isdigit() and len(declared_size) < 20):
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


def _only(requests: Iterator[bytes]) -> bytes:
    if (body := next(requests, None)) is None:
        raise Refusal(Reason.MALFORMED, "the call holds no request")
    return body
