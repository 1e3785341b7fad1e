"""The other calls and the command line, on small and large requests, with images and with many tools.

Always on generated runs. Each format uses a model of its own provider, and so that model's tokenizer. A cold call's
request is new to the engine; "again" repeats one. The command line is a new process that reads a file, timed once, and
does not take typed messages. A quick pass runs it only on the large request in OpenAI Chat.
"""

import json
import random
import tempfile
from collections.abc import Callable
from functools import partial
from itertools import repeat
from pathlib import Path

from benchmarks.calls import Served, cold_calls, command, served, steps, warmed_up
from benchmarks.options import Options
from benchmarks.tables import Cell, print_table
from benchmarks.timing import Contender, p50, race
from benchmarks.workloads import texts
from benchmarks.workloads.generated import generate
from benchmarks.workloads.runs import FORMATS, Run
from fitcontext import Client
from tests.support.server import FITCONTEXT

BUDGET = 100_000
LARGE = "1,000 messages"
SHAPES = {
    "10 messages": partial(generate, length=10),
    LARGE: partial(generate, length=1_000),
    "100 messages and 20 images": partial(generate, length=100, images=20),
    "100 messages and 200 tools": partial(generate, length=100, tools=200),
}
COMMANDS = {"estimate": [], "fit": [f"--budget={BUDGET}"], "replay": [f"--budget={BUDGET}"]}
OVERFLOW = (
    '{"error": {"type": "invalid_request_error", "message": "prompt is too long: 210000 tokens > 200000 maximum"}}'
)


def measure(options: Options) -> None:
    local, count = warmed_up(Client()), 1 if options.quick else 5
    with served() as server, tempfile.TemporaryDirectory() as folder:
        for shape, make in SHAPES.items():
            transcripts = [make(f"wide {shape} {seed}") for seed in range(2 * count)]
            runs: dict[str, list[Run]] = {format: [each.written(format) for each in transcripts] for format in FORMATS}
            rows = _call_rows(server, local, runs)
            if not options.quick:
                rows += _command_rows({format: own[0] for format, own in runs.items() if format != "typed"}, folder)
            elif shape == LARGE:
                rows += _command_rows({"openai_chat": runs["openai_chat"][0]}, folder)
            print_table(f"{shape}, {runs['openai_chat'][0].size() / 1e6:.2f} MB. Median ms.", ["Call", *FORMATS], rows)
        _print_text_calls({"gRPC": server.client, "In process": local}, 5 * count)


def _call_rows(server: Served, local: Client, runs: dict[str, list[Run]]) -> list[list[Cell]]:
    def estimates(own: list[Run]) -> Contender:
        return (partial(server.client.estimate, run.request(), format=run.format) for run in own)

    # The halves keep a cold call from meeting what another row sent to the same engine.
    halves = {format: (own[::2], own[1::2]) for format, own in runs.items()}
    calls: dict[str, Callable[[list[Run], list[Run]], Contender]] = {
        "`EstimateTokens`, cold": lambda first, _: estimates(first),
        "`EstimateTokens`, again": lambda first, _: estimates(first),
        "Warm step, gRPC": lambda _, second: steps(server.client, second, _timed_steps(second), budget=BUDGET),
        "Cold fit, in process": lambda first, _: cold_calls(local, first, budget=BUDGET),
        "Warm step, in process": lambda _, second: steps(local, second, _timed_steps(second), budget=BUDGET),
    }
    return [
        [name, *map(p50, race({format: contender(*own) for format, own in halves.items()}).values())]
        for name, contender in calls.items()
    ]


def _timed_steps(runs: list[Run]) -> int:
    return min(max(len(runs[0].call_lengths) // 4, 1), 20)


def _command_rows(runs: dict[str, Run], folder: str) -> list[list[Cell]]:
    for format, run in runs.items():
        Path(folder, format).write_text(json.dumps(run.request()))
    rows: list[list[Cell]] = []
    for name, flags in COMMANDS.items():
        times = race({format: [command([FITCONTEXT, name, Path(folder, format), *flags])] for format in runs})
        rows.append([f"`fitcontext {name}`", *(p50(times[format]) if format in times else "-" for format in FORMATS)])
    return rows


def _print_text_calls(clients: dict[str, Client], count: int) -> None:
    rng = random.Random(0)
    results = [texts.tool_result(rng) for _ in range(1_000)]
    page = f"<html><title>502 Bad Gateway</title>{texts.log(rng, 1_000_000)}</html>"
    echo = f"{texts.source(rng, 1_000_000)} {OVERFLOW}"
    calls = {
        "`ClassifyError`, an overflow": lambda client: client.classify_error(400, OVERFLOW),
        "`ClassifyError`, a gateway's page of 1 MB": lambda client: client.classify_error(502, page),
        "`ClassifyError`, 1 MB of the request echoed": lambda client: client.classify_error(400, echo),
        "`EstimateTokens`, one short text": lambda client: client.estimate_texts([OVERFLOW], model="gpt-4o"),
        "`EstimateTokens`, 1,000 tool results": lambda client: client.estimate_texts(results, model="gpt-4o"),
    }
    print_table(
        "Calls that have no format. Median ms.",
        ["Call", *clients],
        [
            (name, *map(p50, race({way: repeat(partial(call, each), count) for way, each in clients.items()}).values()))
            for name, call in calls.items()
        ],
    )
