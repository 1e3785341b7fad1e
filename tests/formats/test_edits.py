"""Details of single formats that an edit must keep."""

import random

import pytest
from google.genai import types

from fitcontext import Stage
from fitcontext_service.formats import json_text
from tests.support.chats import rounds, text
from tests.support.dialects import DIALECTS

SCRIPT = {"tokenizer": "script"}


def test_each_shell_command_keeps_its_exit_code(client):
    outputs = [
        {"stdout": text("log", 5_000), "stderr": "fatal", "outcome": {"type": "exit", "exit_code": 2}},
        {"stdout": "done", "stderr": "", "outcome": {"type": "exit", "exit_code": 0}},
    ]
    items = [
        {"role": "user", "content": "Build it."},
        {"type": "shell_call", "call_id": "a", "action": {"commands": ["make", "echo done"]}},
        {"type": "shell_call_output", "call_id": "a", "output": outputs},
    ]
    first, second = client.fit(items, format="openai_responses", budget=2_000, **SCRIPT).body[-1]["output"]
    assert (first["outcome"]["exit_code"], second["outcome"]["exit_code"]) == (2, 0)
    assert first["stdout"].startswith("log") and "fatal" in first["stdout"]


def test_a_shortened_results_cache_marks_stay_in_order(client):
    hour, minutes = ({"cache_control": {"type": "ephemeral", "ttl": ttl}} for ttl in ("1h", "5m"))
    image = {"type": "image", "source": {"type": "url", "url": "https://example.invalid/a.png"}}
    blocks = [{"type": "text", "text": text("head", 30_000)} | hour, image | minutes, {"type": "text", "text": "tail"}]
    messages = [
        {"role": "user", "content": "Look."},
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "look", "input": {}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": blocks}]},
    ]
    [result] = client.fit(messages, format="anthropic", budget=20_000, **SCRIPT).body[-1]["content"]
    assert [block["cache_control"]["ttl"] for block in result["content"]] == ["1h", "5m"]


def test_no_bedrock_message_gathers_more_than_five_documents(client):
    messages = []
    for turn in range(12):
        documents = [{"document": {"format": "txt", "name": f"{turn}{n}", "source": {"bytes": b"Hi."}}} for n in "abc"]
        messages.append({"role": "user", "content": [{"text": "Sum these up."}, *documents]})
        messages.append({"role": "assistant", "content": [{"text": text("summary", 1_200)}]})
    for preset in ("stable", "classic"):
        fit = client.fit(messages[:-1], format="bedrock", budget=5_000, preset=preset, **SCRIPT)
        assert fit.dropped
        assert max(sum("document" in block for block in message["content"]) for message in fit.body) == 3


def test_an_uploaded_file_in_geminis_contents_is_media(client):
    file = types.File(name="files/a", uri="https://example.invalid/files/a", mime_type="application/pdf")
    part = types.Part.from_uri(file_uri=file.uri, mime_type=file.mime_type)
    as_file, as_part = (client.estimate({"contents": ["What is it?", each]}, format="gemini") for each in (file, part))
    assert as_file.tokens == as_part.tokens > 10_000


def test_numbers_keep_their_spelling():
    rng = random.Random(0)
    numbers = [repr(rng.uniform(-10, 10) * 10 ** rng.randint(-20, 20)) for _ in range(5_000)]
    numbers += ["0.0001", "0.00001", "1.50", "-0.0", "1E5", "1e400", "9999999999999998.0", "0.1234567890123456789012"]
    for last in ('""', '"\\ud83d"'):  # A lone surrogate takes the other parser.
        raw = f"[{','.join(numbers)},{last}]".encode()
        assert json_text.dump(json_text.load(raw)) == raw


@pytest.mark.parametrize("format", DIALECTS)
def test_a_cleared_result_is_priced_as_it_is_written(client, format):
    history = DIALECTS[format].user("task") + rounds(11, dialect=DIALECTS[format])
    fit = client.fit(history, format=format, budget=10_000, **SCRIPT)
    assert fit.stage is Stage.CLEAR_TOOL_RESULTS
    assert fit.tokens == client.estimate(fit.body, format=format, **SCRIPT).tokens
