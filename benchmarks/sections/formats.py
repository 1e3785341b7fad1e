"""The same runs written in each format, through the Python client and a real server.

All count with o200k_base, so that only the format differs. The warm steps are each run's last 50 at most; the cold call
is the whole run, sent to a server that has not seen it. Typed messages are given as dicts, and as protobuf objects.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from google.protobuf import json_format

from benchmarks.calls import BUDGET, Calls, cold_calls, served, steps
from benchmarks.options import Options
from benchmarks.tables import Target, print_table, print_targets
from benchmarks.timing import p50, race, ratio
from benchmarks.workloads.recorded import transcript_of
from benchmarks.workloads.runs import FORMATS, Run
from fitcontext.v1 import context_service_pb2 as pb

BASELINE, OBJECTS = "openai_chat", "typed, protobuf objects"
STEPS = 50


def measure(options: Options) -> None:
    transcripts = [transcript_of(run) for run in options.runs()]
    runs: dict[str, list[Run]] = {format: [each.written(format) for each in transcripts] for format in FORMATS}
    runs[OBJECTS] = [
        replace(run, messages=[json_format.ParseDict(message, pb.Message()) for message in run.messages])
        for run in runs["typed"]
    ]
    found = []
    contenders: list[Callable[..., Calls]] = [partial(steps, last=STEPS), cold_calls]
    for contender in contenders:
        with served() as server, served() as other:  # The two kinds of typed message would share a cache.
            clients = dict.fromkeys(runs, server.client) | {OBJECTS: other.client}
            settings = {"budget": BUDGET, "tokenizer": "o200k_base"}
            found.append(race({name: contender(clients[name], own, **settings) for name, own in runs.items()}))

    print_table(
        f"Medians at a budget of {BUDGET:,}.",
        ["Format", "Warm step, ms", f"÷ {BASELINE}", "Cold call, ms", f"÷ {BASELINE}"],
        [
            (name, *(x for times in found for x in (p50(times[name]), ratio(times[name], times[BASELINE]))))
            for name in runs
        ],
    )
    print_targets(
        *(
            Target(
                f"{kind}, slowest ÷ {BASELINE}",
                max(ratio(own, times[BASELINE]) for own in times.values()),
                "at most",
                1.5,
            )
            for kind, times in zip(("Warm step", "Cold call"), found, strict=True)
        )
    )
