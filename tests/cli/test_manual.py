"""Runs each example of the manual in a shell."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cli.runs import agent_run, save
from tests.docs.pages import text_of

MANUAL = text_of("docs/command-line.md")
EXAMPLES = re.findall(r"```console\n\$ (.*?)\n(.*?)```", MANUAL, re.DOTALL)


def without_figures(text):
    """Figures move a little whenever the model table is refined. Other tests hold them."""
    return re.sub(r"[-+]?\b\d[\d,.]*", "0", text).split()


def test_every_block_is_an_example():
    assert MANUAL.count("```") == 2 * len(EXAMPLES) > 0


@pytest.mark.parametrize(("command", "output"), EXAMPLES, ids=[command for command, _ in EXAMPLES])
def test_example(tmp_path, command, output):
    save(tmp_path / "run.json", agent_run(300))
    save(tmp_path / "short.json", agent_run(2))
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    done = subprocess.run(command, shell=True, cwd=tmp_path, env=env, capture_output=True, text=True, check=True)
    assert without_figures(done.stdout + done.stderr) == without_figures(output)
