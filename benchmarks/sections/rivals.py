"""One agent step beside the other trimmers, which run in this process while fitcontext crosses loopback.

Every call of every run is replayed in OpenAI Chat, the contenders taking turns at each. fitcontext counts with the
model's tokenizer and LiteLLM with tiktoken; the others divide characters by four. Each way of calling a server has a
server of its own, so each counts the new messages itself. Only time is compared here, not the views.

- Warm step: one `conversation` for the run.
- Stateless: a new `conversation` at each step, a stored cursor, and a history just parsed. Parsing is not timed.
- Plain mode: a bare stub sends the whole request with the cursor. It is timed from text to text, and from dicts to
  dicts with the standard `json` module.
- "Own objects" are made beforehand. "JSON to JSON" converts to them and back at each step.
"""

import json
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial

import grpc

from benchmarks import other_tools
from benchmarks.calls import BUDGET, Calls, Served, fit, reparsed, served, steps, warmed_up
from benchmarks.options import Options
from benchmarks.tables import Cell, Target, print_table, print_targets
from benchmarks.timing import Times, p50, p99, race, ratio, within
from benchmarks.workloads.runs import Json, Run
from fitcontext import Client

LONG = 300
BANDS = {"Under 50 messages": range(50), "50 to 299": range(50, LONG), "300 or more": range(LONG, 2**31)}
WARM, STATELESS = "fitcontext, warm step", "fitcontext, stateless"
PLAIN_TEXT, PLAIN_DICTS = "fitcontext, plain mode, text", "fitcontext, plain mode, dicts"
CONVERTING, NATIVE = "LangChain `trim_messages`, JSON to JSON", "LangChain `trim_messages`, own objects"


def stateless_steps(client: Client, runs: Iterable[Run]) -> Calls:
    def step(request: Json, cursors: list[str]) -> None:
        conversation = client.conversation(format="openai_chat", budget=BUDGET, cursor=cursors[-1])
        fit(conversation, request)
        cursors.append(conversation.cursor)

    for run in runs:
        cursors = [""]
        yield from (partial(step, reparsed(run.request(length)), cursors) for length in run.call_lengths)


def plain_steps(server: Served, runs: Iterable[Run], *, as_text: bool) -> Calls:
    def step(request: Json, cursors: list[str]) -> object:
        try:
            answer = server.fit_plainly(request if as_text else json.dumps(request), BUDGET, cursors[-1])
        except grpc.RpcError as error:
            if error.code() is grpc.StatusCode.OUT_OF_RANGE:  # The call cannot fit.
                return None
            raise
        cursors.append(answer.cursor)
        return answer.request_json if as_text else json.loads(answer.request_json)

    for run in runs:
        cursors = [""]
        for request in map(run.request, run.call_lengths):
            yield partial(step, json.dumps(request) if as_text else request, cursors)


def measure(options: Options) -> None:
    runs = options.runs()
    lengths = [length for run in runs for length in run.call_lengths]
    every = max(len(lengths) // (3 if options.quick else 24), 1)
    with ExitStack() as stack:
        warm, stateless, text, dicts = (stack.enter_context(served()) for _ in range(4))
        times = race(
            {
                WARM: steps(warm.client, runs, budget=BUDGET),
                "fitcontext, warm step in process": steps(warmed_up(Client()), runs, budget=BUDGET),
                STATELESS: stateless_steps(stateless.client, runs),
                PLAIN_TEXT: plain_steps(text, runs, as_text=True),
                PLAIN_DICTS: plain_steps(dicts, runs, as_text=False),
                CONVERTING: other_tools.langchain_trim_json(runs, BUDGET),
                NATIVE: other_tools.langchain_trim(runs, BUDGET),
                "LangChain `ClearToolUsesEdit`, own objects": other_tools.langchain_clear(runs, BUDGET),
                "Agent Framework truncation, own objects": other_tools.framework_truncate(runs, BUDGET),
                "LiteLLM `trim_messages`, a sample": other_tools.litellm_trim(runs, BUDGET, every),
            }
        )

    bands = [[turn for turn, length in enumerate(lengths) if length in band] for band in BANDS.values()]
    print_table(
        f"Median ms of {len(lengths):,} steps at a budget of {BUDGET:,}, by the history's length. In brackets, times "
        "the warm step over gRPC on the same steps: under 1 is quicker.",
        ["Tool", *BANDS, "p99 of all"],
        [(name, *(_cell(within(own, turns), times[WARM]) for turns in bands), p99(own)) for name, own in times.items()],
    )
    if not bands[-1]:
        print(f"\nNo run reaches {LONG} messages, so the targets do not apply.")
        return
    long = {name: within(own, bands[-1]) for name, own in times.items()}
    goals = [(CONVERTING, WARM, 4), (NATIVE, WARM, 1)] + [
        (CONVERTING, ours, 1) for ours in (STATELESS, PLAIN_TEXT, PLAIN_DICTS)
    ]
    print_targets(
        *(
            Target(f"{theirs} ÷ {ours}", ratio(long[theirs], long[ours]), "at least", goal)
            for theirs, ours, goal in goals
        )
    )


def _cell(times: Times, baseline: Times) -> Cell:
    return f"{p50(times):,.2f} ({ratio(times, baseline):,.1f})" if times else "-"
