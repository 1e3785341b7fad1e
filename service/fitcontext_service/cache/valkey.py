"""Valkey or Redis as the store that replicas share. Slow, down or full of rubbish, it only causes misses.

A call waits for a read only briefly, and never for a write. One failure takes Valkey out of use, and only the
background thread tries it again.
"""

import logging
import threading
from collections import deque
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, cast

from valkey import ConnectionPool, CredentialProvider, ResponseError, Valkey
from valkey.connection import parse_url
from xxhash import xxh3_64_digest

log = logging.getLogger("fitcontext.valkey")

_PREFIX = b"fitcontext:"
_CHECKSUM_SIZE = 8
_BATCH = 1_000
_MIN_SOCKET_SECONDS = 1
_CLOSE_SECONDS = 1
_READERS = 4
_GATHER_SECONDS = 0.01  # So that the writes of many calls share a round trip.
_RETRY_SECONDS = 2
_MAX_UNWRITTEN = 100_000


class ValkeyStore:
    def __init__(self, url: str, password_file: Path | None, ttl_seconds: int, read_seconds: float) -> None:
        self.counts = dict.fromkeys(("hit", "miss", "corrupt", "unread", "written", "unwritten"), 0)
        self.is_down = False
        self._client = _client(url, password_file, max(read_seconds, _MIN_SOCKET_SECONDS))
        self._ttl_seconds, self._read_seconds = ttl_seconds, read_seconds
        self._lock = threading.Lock()
        # Socket timeouts bound neither a name lookup nor an answer that trickles in. Waiting for a thread does.
        self._readers = ThreadPoolExecutor(_READERS, "valkey-read")
        self._unwritten = deque[tuple[bytes, bytes]]()
        self._has_work, self._is_closing = threading.Event(), threading.Event()
        self._background = threading.Thread(target=self._write_and_retry, name="valkey-write", daemon=True)
        self._background.start()

    def get_many(self, keys: Sequence[bytes]) -> list[bytes | None]:
        found: list[bytes | None] = []
        while len(found) < len(keys) and not self.is_down:
            reading = self._readers.submit(self._read, keys[len(found) : len(found) + _BATCH])
            try:
                found += reading.result(self._read_seconds)
            except Exception as error:
                reading.cancel()
                self._take_out_of_use(error)
        self._count(unread=len(keys) - len(found))
        return found + [None] * (len(keys) - len(found))

    def put_many(self, entries: Mapping[bytes, bytes]) -> None:
        if self.is_down or len(self._unwritten) >= _MAX_UNWRITTEN:
            self._count(unwritten=len(entries))
        else:
            self._unwritten.extend(entries.items())
            self._has_work.set()

    def close(self) -> None:
        """Gives the last writes a moment, as the replica that takes over will want them."""
        self._is_closing.set()
        self._has_work.set()
        self._background.join(_CLOSE_SECONDS)
        self._readers.shutdown(wait=False, cancel_futures=True)

    def _read(self, keys: Sequence[bytes]) -> list[bytes | None]:
        stored = cast(list[bytes | None], self._client.mget([_PREFIX + key for key in keys]))
        values = [_unsealed(key, sealed) for key, sealed in zip(keys, stored, strict=True)]
        absent, unusable = stored.count(None), values.count(None)
        self._count(hit=len(keys) - unusable, miss=absent, corrupt=unusable - absent)
        return values

    def _write_and_retry(self) -> None:
        self._try_again()  # So that a wrong address or password is in the log before any call.
        while not self._is_closing.is_set():
            self._has_work.wait(_RETRY_SECONDS)
            self._is_closing.wait(_RETRY_SECONDS if self.is_down else _GATHER_SECONDS)
            self._has_work.clear()
            if self.is_down:
                self._try_again()
            self._write_all()
        self._write_all()

    def _write_all(self) -> None:
        while self._unwritten:
            batch = [self._unwritten.popleft() for _ in range(min(len(self._unwritten), _BATCH))]
            written = 0 if self.is_down else self._write(batch)
            self._count(written=written, unwritten=len(batch) - written)

    def _write(self, batch: list[tuple[bytes, bytes]]) -> int:
        pipeline: Any = self._client.pipeline(transaction=False)
        for key, value in batch:
            pipeline.set(_PREFIX + key, _checksum(key, value) + value, ex=self._ttl_seconds)
        try:
            return sum(answer is True for answer in pipeline.execute(raise_on_error=False))
        except ResponseError:  # One that is full or read-only can still be read.
            return 0
        except Exception as error:
            self._take_out_of_use(error)
            return 0

    def _try_again(self) -> None:
        try:
            self._client.mget([_PREFIX])
        except Exception as error:
            self._take_out_of_use(error)
        else:
            if self.is_down:
                log.info("Valkey is back in use")
            self.is_down = False

    def _take_out_of_use(self, error: Exception) -> None:
        with self._lock:
            was_down, self.is_down = self.is_down, True
        if not was_down:  # Only the type: the text may hold the address, and the address a password.
            log.warning("doing without Valkey after %s", type(error).__name__)
            self._has_work.set()

    def _count(self, **outcomes: int) -> None:
        with self._lock:
            for outcome, count in outcomes.items():
                self.counts[outcome] += count


class _PasswordFile(CredentialProvider):
    """Read for each new connection, so that it can be rotated."""

    def __init__(self, username: str | None, path: Path) -> None:
        self._username, self._path = username, path

    def get_credentials(self) -> tuple[str] | tuple[str, str]:
        password = self._path.read_text("utf-8-sig").strip()
        return (self._username, password) if self._username else (password,)


def _client(url: str, password_file: Path | None, socket_seconds: float) -> Valkey:
    try:
        options = {"socket_timeout": socket_seconds, "socket_connect_timeout": socket_seconds, **parse_url(url)}
        if url.startswith(("rediss:", "valkeys:")):
            options.setdefault("ssl_check_hostname", True)
        ConnectionPool(**options).make_connection()  # Checks the options, and connects to nothing.
    except Exception:
        raise ValueError("valkey_url must be like redis://HOST:PORT/0, or rediss:// for TLS") from None
    if password_file:
        options.pop("password", None)
        options["credential_provider"] = provider = _PasswordFile(options.pop("username", None), password_file)
        try:
            provider.get_credentials()
        except OSError, UnicodeDecodeError:
            raise ValueError(f"cannot read {password_file} as text") from None
    return Valkey(connection_pool=ConnectionPool(**options))


def _checksum(key: bytes, value: bytes) -> bytes:
    """Covers the key too, so that a good value under the wrong key is a miss."""
    return xxh3_64_digest(key + value)


def _unsealed(key: bytes, sealed: bytes | None) -> bytes | None:
    if sealed is None:
        return None
    value = sealed[_CHECKSUM_SIZE:]
    return value if sealed[:_CHECKSUM_SIZE] == _checksum(key, value) else None
