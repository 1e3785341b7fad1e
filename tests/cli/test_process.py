"""What shows only in a process of its own: what it loads, its pipes and its terminal."""

import json
import os
import pty
import subprocess
import sys
import termios
from contextlib import suppress
from pathlib import Path

import pytest

from tests.cli.runs import agent_run, save

PROGRAM = Path(sys.executable).with_name("fitcontext")
LIST_MODULES = """
import atexit, sys
from fitcontext_service.cli import main
atexit.register(lambda: print(*sys.modules, file=sys.stderr))
sys.exit(main())
"""
# With no delay, even short work shows a bar.
WITH_NO_DELAY = """
from fitcontext_service.cli import main, replay
replay._progress.keywords["delay"] = 0
main()
"""


def modules_loaded(*args):
    done = subprocess.run([sys.executable, "-c", LIST_MODULES, *args], capture_output=True, text=True, check=True)
    return set(done.stderr.splitlines()[-1].split())


@pytest.mark.parametrize("args", ["--help", "--version", "fit --help", "estimate --help", "replay --help"])
def test_help_loads_nothing_but_the_flags(args):
    loaded = modules_loaded(*args.split())
    own = {name for name in loaded if name.startswith("fitcontext")}
    assert own == {"fitcontext_service", "fitcontext_service.cli", "fitcontext_service.cli.arguments"}
    assert not loaded & {"grpc", "google.protobuf", "pydantic", "numpy", "tokenizers", "toktok", "tqdm"}


@pytest.mark.parametrize("args", ["estimate", "fit --budget 9k"])
def test_a_text_request_loads_no_server_and_no_media_readers(tmp_path, args):
    loaded = modules_loaded(*args.split(), save(tmp_path / "run", agent_run(3)))
    assert "toktok" in loaded
    assert not loaded & {"grpc", "opentelemetry.sdk", "tokenizers", "pypdf", "tqdm"}


def test_standard_input_is_utf8_whatever_the_locale():
    request = '[{"role":"user","content":"東京"}]\n'.encode()
    command, env = [PROGRAM, "fit", "-", "--budget", "1k"], os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert subprocess.run(command, input=b"\xef\xbb\xbf" + request, capture_output=True, env=env).stdout == request


def test_the_report_never_overwrites_standard_input(tmp_path):
    path = save(tmp_path / "run", agent_run(3))
    with path.open() as file:
        done = subprocess.run([PROGRAM, "replay", "-", "--budget", "9k", "--html", path], stdin=file)
    assert (done.returncode, json.loads(path.read_bytes())) == (1, agent_run(3))


def test_a_reader_may_stop_early(tmp_path):
    command = [PROGRAM, "fit", save(tmp_path / "run", agent_run(100)), "--budget", "1m"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_progress_shows_only_on_a_terminal(tmp_path):
    command = [sys.executable, "-c", WITH_NO_DELAY, "replay", save(tmp_path / "run", agent_run(5)), "--budget", "9k"]
    piped = subprocess.run(command, capture_output=True, check=True)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    out = subprocess.run(command, stdout=subprocess.PIPE, stderr=terminal, check=True).stdout
    os.close(terminal)
    shown = b""
    with os.fdopen(screen, "rb", buffering=0) as file, suppress(OSError):  # How Linux marks a terminal's end.
        while chunk := file.read(4096):
            shown += chunk
    assert b"replaying" in shown and b"0/15" in shown
    assert (piped.stdout, piped.stderr) == (out, b"")
