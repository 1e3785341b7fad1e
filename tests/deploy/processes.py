"""Runs the programs that the deployment tests need."""

import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

ROOT = Path(__file__).parents[2]


class CommandFailed(Exception):
    """Its message is all that the command printed."""


def run(*command, stdin=None, env=None, cwd=None, timeout=300):
    done = subprocess.run(
        list(map(str, command)), input=stdin, env=env, cwd=cwd, timeout=timeout, capture_output=True, text=True
    )
    if done.returncode:
        raise CommandFailed(done.stdout + done.stderr)
    return done.stdout


@contextmanager
def background(command, log, env=None, cwd=None):
    with log.open("w") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, env=env, cwd=cwd)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(30)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


def eventually(check, explain=str):
    """The first true result of `check`, which may fail as a command until then."""
    failure = ""
    for _ in range(1_000):
        try:
            if result := check():
                return result
        except CommandFailed as error:
            failure = error
        time.sleep(0.2)
    raise AssertionError(f"gave up waiting: {failure} {explain()}")


def wait_for_line(process, log, text):
    eventually(lambda: text in log.read_text() or process.poll() is not None, log.read_text)
    assert process.poll() is None, log.read_text()


def free_ports(count):
    with ExitStack() as held:
        return [held.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]
