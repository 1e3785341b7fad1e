"""A real server process on loopback."""

import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

FITCONTEXT = str(Path(sys.executable).with_name("fitcontext"))


@dataclass
class Server:
    process: subprocess.Popen[str]
    target: str

    @property
    def port(self) -> int:
        return int(self.target.rpartition(":")[2])


@contextmanager
def running_server(
    *flags: object, port: int = 0, env: dict[str, str] | None = None, stderr: IO[Any] | int | None = None
) -> Iterator[Server]:
    command = [FITCONTEXT, "serve", "--port", str(port), *map(str, flags)]
    environment = os.environ | (env or {})
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment) as process:
        try:
            line = process.stdout.readline() if process.stdout else ""
            assert line.startswith("fitcontext is listening on "), "the server did not start"
            yield Server(process, line.split()[-1])
        finally:
            process.terminate()
