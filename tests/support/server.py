"""A real server process on loopback."""

import os
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

FITCONTEXT = str(Path(sys.executable).with_name("fitcontext"))


@dataclass
class Server:
    process: subprocess.Popen
    target: str

    @property
    def port(self):
        return int(self.target.rpartition(":")[2])


@contextmanager
def running_server(*flags, port=0, env=None, stderr=None):
    command = [FITCONTEXT, "serve", "--port", str(port), *map(str, flags)]
    environment = os.environ | (env or {})
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=stderr, text=True, env=environment) as process:
        try:
            line = process.stdout.readline()
            assert line.startswith("fitcontext is listening on "), "the server did not start"
            yield Server(process, line.split()[-1])
        finally:
            process.terminate()
