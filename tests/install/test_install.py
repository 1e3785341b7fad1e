"""Installs the product as its users do, outside the checkout, and runs its main job there."""

import json
import re
import subprocess
import sys
import tomllib

import pytest

from tests.cli.runs import agent_run, save
from tests.docs.pages import TOP

MAIN_JOB = """
import json, subprocess, sys
from pathlib import Path
from fitcontext import Client, ContextTooLong

command = [Path(sys.executable).with_name("fitcontext"), "serve", "--port", "0"]
with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
    try:
        client, request = Client(server.stdout.readline().split()[-1]), json.loads(Path("run.json").read_text())
        fit = client.fit(request, format="openai_chat", budget=8000, model="claude-opus-5-5")
        try:
            client.fit(request, format="openai_chat", budget=1)
        except ContextTooLong as error:
            print(json.dumps([fit.tokens, fit.tokens_before, error.min_budget]))
    finally:
        server.terminate()
"""


def oldest(*names):
    dependencies = tomllib.loads((TOP / "pyproject.toml").read_text())["project"]["dependencies"]
    bounds = dict(re.fullmatch(r"(.*)>=(.*)", dependency).groups() for dependency in dependencies)
    return [f"{name}=={bounds[name]}" for name in names]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", folder, TOP], check=True)
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", ["a wheel", "a git URL", "a wheel beside the oldest protobuf and grpcio"])
def test_an_install_works(tmp_path, wheel, source):
    def run(program, *arguments):
        return subprocess.check_output([tmp_path / "venv" / "bin" / program, *arguments], cwd=tmp_path, text=True)

    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    packages = [f"git+{TOP.as_uri()}" if "git" in source else wheel]
    run("pip", "install", "--quiet", *packages, *(oldest("protobuf", "grpcio") if "oldest" in source else []))
    save(tmp_path / "run.json", agent_run(40))

    tokens, tokens_before, min_budget = json.loads(run("python", "-c", MAIN_JOB))
    assert 1 < min_budget <= tokens <= 8000 < tokens_before
    assert len(json.loads(run("fitcontext", "fit", "run.json", "--budget", "8000"))["messages"]) > 1
    run("fitcontext", "replay", "run.json", "--budget", "8k", "--html", "report.html")
    assert "uPlot" in (tmp_path / "report.html").read_text(encoding="utf-8")
