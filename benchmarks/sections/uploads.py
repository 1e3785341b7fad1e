"""What the Python client and a real server send each other over the first 100 steps of each run.

Bytes are those of the protobuf messages, without HTTP/2's framing. Digests are the hashes that stand for messages sent
before, and the ids of the edits that the client holds. A cut is a step whose view does not extend the last one.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from unittest import mock

from benchmarks.calls import fit, served
from benchmarks.options import Options
from benchmarks.tables import Target, print_table, print_targets
from benchmarks.workloads.runs import Run
from fitcontext import Client
from fitcontext.exchanges import Rpc

STEPS = 100
BUDGETS = (32_000, 100_000)


@dataclass
class Traffic:
    history: int = 0
    uploaded: int = 0
    digests: int = 0
    downloaded: int = 0
    steps: int = 0
    trips: int = 0
    cuts: int = 0
    stray_trips: int = 0  # Beyond the first, at a step that is no cut.


def traffic_of(client: Client, runs: Iterable[Run], budget: int) -> Traffic:
    traffic, call = Traffic(), client._transport.call

    def counted(rpc: Rpc) -> Any:
        request = rpc.request
        traffic.trips += 1
        traffic.uploaded += request.ByteSize()
        traffic.digests += sum(len(entry.sha256) for entry in request.conversation.entries)
        traffic.digests += len(request.conversation.envelope_sha256) + sum(map(len, request.held_edit_ids))
        response = call(rpc)
        traffic.downloaded += response.ByteSize()
        return response

    with mock.patch.object(client._transport, "call", counted):
        for run in runs:
            conversation, lengths = client.conversation(format=run.format, budget=budget), run.call_lengths[:STEPS]
            traffic.history += run.size(lengths[-1])
            for length in lengths:
                trips_before, fitted = traffic.trips, fit(conversation, run.request(length))
                traffic.steps += 1
                if fitted and fitted.prefix_changed:
                    traffic.cuts += 1
                else:
                    traffic.stray_trips += traffic.trips - trips_before - 1
    return traffic


def measure(options: Options) -> None:
    runs = options.runs()
    runs = [run for run in runs if len(run.call_lengths) >= STEPS] or runs
    found = {}
    for budget in BUDGETS:
        with served() as server:
            found[budget] = traffic_of(server.client, runs, budget)
    print_table(
        f"Totals. Runs: {len(runs)}.",
        [
            "Budget",
            "Steps",
            "Round trips",
            "Cuts",
            "Final history, kB",
            "Uploaded, kB",
            "Of that, digests",
            "Downloaded, kB",
        ],
        [
            (
                budget,
                t.steps,
                t.trips,
                t.cuts,
                *(size // 1000 for size in (t.history, t.uploaded, t.digests, t.downloaded)),
            )
            for budget, t in found.items()
        ],
    )
    worst = max((each.uploaded - each.digests) / each.history for each in found.values())
    print_targets(
        Target("Uploads less digests ÷ final history, at the worse budget", worst, "at most", 2),
        Target("Extra round trips away from a cut", sum(each.stray_trips for each in found.values()), "at most", 0),
    )
