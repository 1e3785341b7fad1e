"""A history of a million tokens that the engine has never seen, beside tiktoken merely counting its texts.

Always on generated runs, in OpenAI Chat with o200k_base; each turn has a new one. Every contender gets its own freshly
parsed copy, and plain mode the JSON text. Memory is the rise in resident size of a process that has served only small
calls before: the server's, or for the in-process client the caller's, which already holds the request.
"""

import json
import multiprocessing
import os
from bisect import bisect_left
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from itertools import accumulate

from benchmarks.calls import reparsed, served, warmed_up
from benchmarks.counting import offline_tiktoken, texts_of
from benchmarks.options import Options
from benchmarks.peaks import peak_growth
from benchmarks.tables import Target, print_table, print_targets
from benchmarks.timing import p50, race, ratio
from benchmarks.workloads.generated import generate
from benchmarks.workloads.runs import Json, Run
from fitcontext import Client

TOKENS, BUDGET = 1_000_000, 100_000
REMOTE, PLAIN, LOCAL = "fitcontext, gRPC", "fitcontext, plain mode", "fitcontext, in process"
TIKTOKEN = "tiktoken, counting only"
_held: list[Json] = []  # The request, in the process whose memory is watched.


def million_tokens(ruler: Client, seed: int) -> Run:
    run = generate(f"million {seed}", 5_000).written()
    totals = [0, *accumulate(ruler.estimate(run.request(), format=run.format).message_tokens)]
    length = run.call_lengths[bisect_left(run.call_lengths, TOKENS, key=totals.__getitem__)]
    return Run(run.format, run.envelope, run.messages[:length], [length])


def measure(options: Options) -> None:
    ruler, encoding = Client(), offline_tiktoken("o200k_base")
    runs = [million_tokens(ruler, seed) for seed in range(2 if options.quick else 7)]
    first, timed = runs[0], runs[1:]
    with served() as delta, served() as plain:
        growth = {
            REMOTE: peak_growth(delta.pid, partial(_fit, delta.client, first.request())),
            PLAIN: peak_growth(plain.pid, partial(plain.fit_plainly, _text(first), BUDGET)),
            LOCAL: _growth_in_process(first),
        }

        def count(texts: list[str]) -> int:
            return sum(len(encoding.encode_ordinary(text)) for text in texts)

        count_on_all_cores = partial(encoding.encode_ordinary_batch, num_threads=os.cpu_count() or 1)
        count(texts_of(first))
        times = race(
            {
                REMOTE: (partial(_fit, delta.client, reparsed(run.request())) for run in timed),
                PLAIN: (partial(plain.fit_plainly, _text(run), BUDGET) for run in timed),
                LOCAL: (partial(_fit, _local_client(), reparsed(run.request())) for run in timed),
                TIKTOKEN: (partial(count, reparsed(texts_of(run))) for run in timed),
                "tiktoken, a thread for each core": (
                    partial(count_on_all_cores, reparsed(texts_of(run))) for run in timed
                ),
            }
        )

    size, over_tiktoken = first.size(), {name: ratio(own, times[TIKTOKEN]) for name, own in times.items()}
    print_table(
        f"{TOKENS:,} tokens, about {len(first.messages):,} messages and {size / 1e6:.1f} MB, fitted to {BUDGET:,}.",
        ["Call", "Median ms", "Times tiktoken", "Peak memory ÷ request"],
        [
            (name, p50(own), over_tiktoken[name], growth[name] / size if name in growth else "-")
            for name, own in times.items()
        ],
    )
    print_targets(
        Target("Time ÷ tiktoken's, at worst", max(over_tiktoken[name] for name in growth), "at most", 1),
        Target("Peak memory ÷ request, at worst", max(growth.values()) / size, "at most", 5),
    )


def _text(run: Run) -> str:
    return json.dumps(run.request(), ensure_ascii=False, separators=(",", ":"))


def _fit(client: Client, request: Json) -> None:
    client.fit(request, format="openai_chat", budget=BUDGET)


@cache
def _local_client() -> Client:
    return warmed_up(Client())


def _hold(request: Json) -> int:
    _local_client()
    _held.append(request)
    return os.getpid()


def _fit_held() -> None:
    _fit(_local_client(), _held[0])


def _growth_in_process(run: Run) -> int:
    """In a new process, as this one has much freed memory that a call would reuse unseen."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as caller:
        pid = caller.submit(_hold, run.request()).result()
        return peak_growth(pid, lambda: caller.submit(_fit_held).result())
