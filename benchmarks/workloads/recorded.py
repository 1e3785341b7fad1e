"""Recorded runs, from the files that `fitcontext replay` reads, which may also be gzipped."""

import gzip
import json
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import cast

from benchmarks.workloads.runs import Ask, Json, Output, Run, Transcript
from fitcontext import Client
from fitcontext.options import FormatName
from fitcontext_service.cli.arguments import CommandError
from fitcontext_service.cli.failures import reported_plainly
from fitcontext_service.cli.files import read_saved
from fitcontext_service.fitting.item import Role
from fitcontext_service.formats import FORMATS
from fitcontext_service.formats.json_text import dump
from fitcontext_service.formats.reading import Reading
from fitcontext_service.replay.recording import read_recording
from tests.support.dialects import Call, Result, text_of

_SUFFIXES = (".json", ".jsonl", ".json.gz", ".jsonl.gz")


def recorded_runs(folder: Path) -> list[Run]:
    """In OpenAI Chat: as they came, or else rewritten."""
    with Client() as client:
        runs = [_read(client, path) for path in sorted(folder.iterdir()) if path.name.endswith(_SUFFIXES)]
    runs = [run if run.format == "openai_chat" else transcript_of(run).written() for run in runs if run.call_lengths]
    if not runs:
        raise CommandError(f"{folder} holds no run: give files that end in {', '.join(_SUFFIXES)}")
    return runs


def transcript_of(run: Run) -> Transcript:
    """The run's texts, calls, results and tools. Its media, reasoning and cache marks are left out."""
    format = FORMATS[run.format]
    envelope = format.read_envelope(run.envelope)
    system, calls = [*envelope.texts], dict[str, Call]()
    transcript = Transcript("", {tool.name: tool.parameters or {} for tool in envelope.tools})
    events = transcript.events
    for reading in map(format.read, run.messages):
        if reading.role is Role.SYSTEM:
            system += reading.texts
        elif reading.role is Role.MODEL:
            output = _output(reading, len(events))
            calls |= {id: call for (id, _), call in zip(reading.calls, output.calls, strict=True)}
            if events and isinstance(last := events[-1], Output):  # Responses has an item for each part.
                events[-1] = Output(last.text + output.text, last.calls + output.calls)
            else:
                events.append(output)
        else:
            results = [Result(calls[each.call], _joined(each.texts)) for each in reading.results if each.call in calls]
            if events and isinstance(last := events[-1], list):
                last += results
            elif results:
                events.append(results)
            tools = [result.call.name for result in results]  # Some formats repeat these beside the results.
            if (said := [text for text in reading.texts if text not in tools]) or not reading.results:
                events.append(Ask(_joined(said)))
    transcript.system = _joined(system)
    return transcript


def _read(client: Client, path: Path) -> Run:
    with tempfile.TemporaryDirectory() as folder:
        if path.suffix == ".gz":
            packed, path = path, Path(folder, path.stem)
            path.write_bytes(gzip.decompress(packed.read_bytes()))
        saved = read_saved(str(path), None)
    format = saved.formats[0]
    name, request = cast(FormatName, format.name), json.loads(dump(saved.request(format)))
    with reported_plainly(path.name):
        recording = read_recording(client, path.name, request, {"format": name})
    return Run(name, recording.envelope, recording.messages, recording.call_lengths)


def _output(reading: Reading, place: int) -> Output:
    """A reading lists each call among its texts, as the tool's name and then the arguments."""
    texts, calls = [*reading.texts], []
    for id, tool in reading.calls:
        at = texts.index(tool)
        arguments = texts[at + 1]
        del texts[at : at + 2]
        with suppress(ValueError, TypeError):
            arguments = json.loads(arguments)
        calls.append(Call(f"{id}_{place}", tool, arguments if isinstance(arguments, dict) else {"input": arguments}))
    return Output(_joined(texts), calls)


def _joined(texts: list[Json]) -> str:
    """With no lone surrogates, which a typed message cannot hold."""
    return "\n".join(map(text_of, texts)).encode(errors="replace").decode()
