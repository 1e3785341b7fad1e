"""How a call's time grows with the history. Always on generated runs, in OpenAI Chat, counted exactly.

A warm step adds a round to a history that the conversation has sent before. The steps timed are those of a run's last
tenth, at most 100, over as many runs as it takes. A cold call sends a whole history that the engine has never seen,
with no cursor. The empty call is a health check on the same server. All sizes take turns, so a step
finds the processor's caches cold, as it would after a call to a model.
"""

from functools import partial
from itertools import repeat
from typing import Any

from benchmarks.calls import BUDGET, cold_calls, served, steps, warmed_up
from benchmarks.options import Options
from benchmarks.tables import Target, print_table, print_targets
from benchmarks.timing import Contender, p50, race, ratio
from benchmarks.workloads.generated import generate
from fitcontext import Client

LENGTHS = (10, 1_000, 10_000)
REMOTE, LOCAL, EMPTY = "gRPC", "in process", ("empty", 0)


def measure(options: Options) -> None:
    step_count, cold_count = (50, 1) if options.quick else (200, 5)
    with served() as server:
        clients = {REMOTE: server.client, LOCAL: warmed_up(Client())}
        check: Any = server.channel.unary_unary("/grpc.health.v1.Health/Check")
        stepping: dict[tuple[str, int], Contender] = {EMPTY: repeat(partial(check, b""), step_count)}
        starting, megabytes = {}, {}
        for length in LENGTHS:
            last = min(max(length // 20, 1), 100, step_count)
            runs = [generate(f"warm {length} {seed}", length).written() for seed in range(step_count // last)]
            unseen = [generate(f"cold {length} {seed}", length).written() for seed in range(cold_count)]
            megabytes[length] = sum(run.size() for run in unseen) / cold_count / 1e6
            for name, client in clients.items():
                stepping[name, length] = steps(client, runs, last, budget=BUDGET)
                starting[name, length] = cold_calls(client, unseen, budget=BUDGET)
        warm, cold = race(stepping), race(starting)

    columns = [(times, name) for times in (warm, cold) for name in clients]
    growth = [ratio(times[name, 10_000], times[name, 1_000]) for times, name in columns]
    print_table(
        f"Median ms at a budget of {BUDGET:,}. An empty gRPC call takes {p50(warm[EMPTY]):.2f} ms.",
        ["Messages", "MB", *(f"{kind}, {name}" for kind in ("Warm step", "Cold call") for name in clients)],
        [
            *(
                (length, megabytes[length], *(p50(times[name, length]) for times, name in columns))
                for length in LENGTHS
            ),
            ("10,000 ÷ 1,000", megabytes[10_000] / megabytes[1_000], *growth),
        ],
    )
    print_targets(
        Target("Warm step over gRPC at 1,000 messages, ms", p50(warm[REMOTE, 1_000]), "at most", 1),
        Target("Warm step over gRPC, 10,000 ÷ 1,000", growth[0], "at most", 10),
    )
