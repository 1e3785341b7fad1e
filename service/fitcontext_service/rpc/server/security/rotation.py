"""A value that is read from files, and read again when they change."""

import threading
import time
from collections.abc import Callable
from pathlib import Path

from fitcontext_service.rpc.server.telemetry.logs import fields, log

_POLL_SECONDS = 0.5


class Rotating[T]:
    """`parse` takes each file's bytes, and raises a ValueError that quotes none of them."""

    def __init__(self, parse: Callable[..., T], *paths: Path) -> None:
        self._parse, self._paths = parse, paths
        self._names = ", ".join(map(str, paths))
        self._last_seen = self._last_tried = self._read()
        try:
            self.value = self._parsed(self._last_seen)
        except ValueError as error:
            raise ValueError(f"cannot use {self._names}: {error}") from None
        self.is_stale = False  # The files are broken, and the last good value stands.

    def watch(self) -> None:
        threading.Thread(target=self._keep_polling, name="rotation", daemon=True).start()

    def poll(self) -> None:
        contents, before = self._read(), self._last_seen
        self._last_seen = contents
        # Half of a file can parse too: "search secret" cut short is the token "search". So it must hold still.
        if contents != before or contents == self._last_tried:
            return
        self._last_tried = contents
        try:
            self.value, self.is_stale = self._parsed(contents), False
            log.info("credentials were read again", extra=fields(files=self._names))
        except ValueError as error:
            self.is_stale = True
            log.warning("keeping the last good credentials", extra=fields(files=self._names, problem=str(error)))

    def _keep_polling(self) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            self.poll()

    def _read(self) -> list[bytes] | str:
        """The contents, or why there are none."""
        try:
            return [path.read_bytes() for path in self._paths]
        except OSError as error:
            return error.strerror or "it cannot be read"

    def _parsed(self, contents: list[bytes] | str) -> T:
        if isinstance(contents, str):
            raise ValueError(contents)
        return self._parse(*contents)
