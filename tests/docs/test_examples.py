"""Runs the Python examples against a real server, with the real SDK and a stand-in provider."""

import json
import re
import subprocess
import sys

import pytest
from anthropic import Anthropic
from tokenizers import Tokenizer, models, pre_tokenizers

from fitcontext import Client
from tests.docs.pages import TOP, blocks
from tests.support.provider import running_provider
from tests.support.server import running_server


@pytest.fixture
def provider(monkeypatch):
    with running_provider() as started:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", started.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "any")
        yield started


def run(*arguments):
    return subprocess.run([sys.executable, *arguments], cwd=TOP, stdout=subprocess.PIPE, text=True, check=True).stdout


@pytest.mark.parametrize(("page", "calls"), [("README.md", 1), ("docs/python.md", 3)])
def test_the_python_of_a_page(server, provider, page, calls):
    request = {"model": "claude-opus-5-5", "max_tokens": 100, "messages": [{"role": "user", "content": "Read."}]}
    names = {"request": request, "anthropic": Anthropic()}
    for block in blocks(page, "python"):
        exec(block.replace("127.0.0.1:50051", server.target), names)
    assert (provider.stats["answered"], names["reply"].stop_reason) == (calls, "tool_use")


def test_the_agent_loop_reads_a_book_longer_than_the_window(server, provider):
    output = run("examples/python/agent_loop.py", server.target, "claude-opus-5-5")
    assert output.endswith("Done. The history holds 62 messages.\n")
    assert "CLEAR_TOOL_RESULTS" in output
    assert (provider.stats["overflows"], provider.stats["rejections"]) == (0, [])


def test_the_demo_is_refused_without_fitting_and_not_with_it():
    output = run("-m", "examples.demo")
    assert re.findall(r"(\d) of 8 refused", output) == ["8", "0"]
    assert "CLEAR_TOOL_RESULTS" in output and "KEEP_ROUNDS" in output


def test_the_operators_own_models(tmp_path):
    [table] = blocks("docs/counting.md", "toml")
    (tmp_path / "models.toml").write_text(table)
    tokenizer = Tokenizer(models.WordLevel({"?": 0}, unk_token="?"))
    tokenizer.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer.save(str(tmp_path / "tokenizer.json"))
    env = dict(re.findall(r"export (\w+)='?(.*?)'?\n", blocks("docs/counting.md", "sh")[-1]))
    env = {name: re.sub(r"/[\w/]+/", f"{tmp_path}/", value) for name, value in env.items()}
    assert json.loads(env["FITCONTEXT_TOKENIZER_FILES"]).keys() == {"qwen3"}

    with running_server(env=env) as server, Client(server.target) as client:
        messages = [{"role": "user", "content": "Hello"}]
        found = [client.estimate(messages, format="openai_chat", model=name) for name in ("support-prod", "Qwen3-8B")]
    assert [estimate.tokenizer for estimate in found] == ["o200k_base", "qwen3"]
