"""Generated runs are repeatable and valid, and recorded ones are read from any format."""

import gzip
import json

import pytest

from benchmarks.workloads.generated import generate
from benchmarks.workloads.recorded import recorded_runs, transcript_of
from benchmarks.workloads.runs import FORMATS, Ask
from fitcontext_service.cli.arguments import CommandError
from tests.support.dialects import JSON_DIALECTS
from tests.support.rules import violations


def test_the_seed_alone_decides_the_run():
    assert generate("a", 50, images=1) == generate("a", 50, images=1)
    assert generate("a", 50).events != generate("b", 50).events


def test_a_long_run_has_turns_scripts_and_a_few_huge_results():
    transcript = generate("a", 1_000)
    messages = transcript.written().messages
    sizes = sorted(len(message["content"]) for message in messages if message["role"] == "tool")
    assert 1_000 <= len(messages) <= 1_004
    assert sum(isinstance(event, Ask) for event in transcript.events) > 5
    assert sizes[-1] > 20 * sizes[len(sizes) // 2]
    assert all(word in str(messages) for word in ("def ", "ERROR", "预订", "Бронирование"))


@pytest.mark.parametrize("format", FORMATS)
def test_every_call_is_a_valid_request(client, format):
    run = generate("valid", 60, tools=3, images=2).written(format)
    assert run.call_lengths[-1] == len(run.messages)
    assert not any(violations(format, run.request(length)) for length in run.call_lengths)
    assert json.dumps(run.envelope).count("pattern") >= 3
    assert json.dumps(run.messages).count("iVBORw0KGgo") == 2
    assert client.fit(run.request(), format=format, budget=16_000).tokens_before > 16_000


@pytest.mark.parametrize("format", JSON_DIALECTS)
def test_a_recording_in_any_format_has_the_same_calls_and_results(tmp_path, format):
    transcript = generate("recorded", 80)
    (tmp_path / "run.json").write_text(json.dumps(transcript.written(format).request()))
    (read,), expected = recorded_runs(tmp_path), transcript.written()

    def functions(run):
        return [call["function"] for message in run.messages for call in message.get("tool_calls", [])]

    assert read.call_lengths == expected.call_lengths
    assert functions(read) == functions(expected)
    assert read.envelope["tools"] == expected.envelope["tools"]
    assert not violations("openai_chat", read.request())
    for got, wanted in zip(read.messages, expected.messages, strict=True):
        # Gemini wraps a result in an object.
        assert got["content"] == wanted["content"] or (format == "gemini" and got["role"] == "tool")


def test_gzipped_json_lines_are_read_and_other_files_left(tmp_path):
    messages = generate("lines", 20).written().messages
    (tmp_path / "run.jsonl.gz").write_bytes(gzip.compress("\n".join(map(json.dumps, messages)).encode()))
    (tmp_path / "README.md").write_text("Notes.")
    assert [run.messages for run in recorded_runs(tmp_path)] == [messages]


def test_a_folder_without_runs_is_an_error(tmp_path):
    with pytest.raises(CommandError, match="holds no run"):
        recorded_runs(tmp_path)


def test_rewriting_keeps_the_calls_to_the_model():
    run = generate("rewritten", 80).written()
    assert {len(transcript_of(run).written(format).call_lengths) for format in FORMATS} == {len(run.call_lengths)}
