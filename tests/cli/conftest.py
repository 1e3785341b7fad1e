from typing import NamedTuple

import pytest

from fitcontext_service.cli import main


class Result(NamedTuple):
    code: int
    out: str
    err: str


@pytest.fixture
def fitcontext(capsys, monkeypatch, tmp_path):
    """Runs the command in this process, in the test's own folder."""
    monkeypatch.chdir(tmp_path)

    def run(*args):
        try:
            code = main([str(arg) for arg in args])
        except SystemExit as stop:
            code = stop.code
        return Result(code, *capsys.readouterr())

    return run
