"""A real server under load: `python -m benchmarks.load [throughput] [stall] [memory] [overhead]`.

Each conversation's calls are recorded from the real client beforehand, then sent as bytes over a connection of its own,
so that the load generator takes little of the processor. Every answer is checked against the recording's.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import random
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import cache, partial
from multiprocessing.connection import Connection
from statistics import median
from typing import Any, NamedTuple

import grpc
import psutil

from benchmarks.peaks import resident_sizes
from benchmarks.tables import print_table
from benchmarks.timing import p50, p99
from fitcontext import Client
from fitcontext.exchanges import Rpc
from fitcontext.local import Local
from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.engine.conversation import Call
from fitcontext_service.rpc.handlers import Handlers
from fitcontext_service.rpc.server.limits.admission import SIZE_HEADER
from fitcontext_service.rpc.server.security.auth import parse_tokens
from fitcontext_service.settings import EngineSettings
from tests.support.server import running_server

SERVICE = "fitcontext.v1.ContextService"
FIT = f"/{SERVICE}/FitContext"
TOKEN = "0123456789abcdef" * 3
TOKEN_FILE_TEXT = f"benchmark {TOKEN}"
CONVERSATIONS = 64
FIRST_ROUNDS = 150
STEPS = 100
PAUSE_SECONDS = 0.2  # Between one conversation's steps, where the load is paced.
COLD_BYTES = 20_000_000
COLD_CALLS = 6
TERSE_MESSAGES = 250_000
OVERHEAD_CONVERSATIONS = 16
MIB = 2**20
LATENCIES = ("p50 ms", "p99 ms", "Max ms")
SPAWN = multiprocessing.get_context("spawn")  # gRPC does not survive a fork.
CHANNEL_OPTIONS = [("grpc.use_local_subchannel_pool", 1), ("grpc.max_receive_message_length", -1)]
WORDS = "the file test failed because import value returns line 42 def self config error request path = ( ) {".split()  # noqa: SIM905


class Trip(NamedTuple):
    request: bytes
    cursor: str


class Timing(NamedTuple):
    start: float
    end: float


def own_handler() -> Callable[[pb.FitContextRequest], pb.FitContextResponse]:
    """It calls as the token's holder, since the ids of edits differ from caller to caller."""
    [grant] = parse_tokens(TOKEN_FILE_TEXT.encode()).values()
    return partial(Handlers(EngineSettings()).FitContext, call=Call(grant.caller.key_space))


class Recorder(Local):
    def __init__(self) -> None:
        self._handle = own_handler()
        self.trips: list[Trip] = []

    def call(self, rpc: Rpc) -> Any:
        response = self._handle(rpc.request)
        self.trips.append(Trip(rpc.request.SerializeToString(), response.fit.cursor))
        return response


def agent_round(rng: random.Random) -> list[dict[str, Any]]:
    id, result = f"toolu_{rng.getrandbits(64):x}", " ".join(rng.choices(WORDS, k=rng.choice([30, 150, 600])))
    return [
        {"role": "assistant", "content": [{"type": "tool_use", "id": id, "name": "read", "input": {"path": id}}]},
        {"role": "user", "content": [{"type": "tool_result", "tool_use_id": id, "content": result}]},
    ]


def body_of(messages: list[dict[str, Any]]) -> dict[str, Any]:
    return {"model": "claude-sonnet-4-5", "max_tokens": 1024, "messages": messages}


@cache
def recording(seed: int) -> list[Trip]:
    client = Client()
    client._transport = recorder = Recorder()
    rng, chat = random.Random(seed), client.conversation(format="anthropic", budget=100_000)
    messages: list[dict[str, Any]] = [{"role": "user", "content": f"Task {seed}"}]
    for number in range(FIRST_ROUNDS + STEPS):
        messages += agent_round(rng)
        if number >= FIRST_ROUNDS:
            chat.fit(body_of(messages))
    return recorder.trips


def check(trip: Trip, answer: bytes) -> None:
    if trip.cursor.encode() not in answer:
        raise RuntimeError("an answer differs from the recording's")


def cold_request(seed: int, size: int = COLD_BYTES) -> bytes:
    rng = random.Random(f"cold {seed}")
    sample = json.dumps([message for _ in range(100) for message in agent_round(rng)])[1:-1]
    rounds = [sample.replace("toolu_", f"toolu_{copy}_") for copy in range(size // len(sample))]
    text = json.dumps(body_of([{"role": "user", "content": "Task"}])).removesuffix("]}") + f",{','.join(rounds)}]}}"
    return plain_request(text)


def terse_request(seed: int) -> bytes:
    """Short messages take the most memory for their size."""
    roles = ["user", "assistant"] * (TERSE_MESSAGES // 2)
    return plain_request(
        json.dumps(body_of([{"role": role, "content": f"{seed} {n}"} for n, role in enumerate(roles)]))
    )


def plain_request(text: str) -> bytes:
    conversation = pb.Conversation(format=pb.FORMAT_ANTHROPIC, request_json=text)
    return pb.FitContextRequest(conversation=conversation, budget=100_000).SerializeToString()


@contextmanager
def server(*flags: str) -> Iterator[tuple[str, psutil.Process]]:
    """As in production but for TLS: it checks a token and keeps metrics."""
    with tempfile.NamedTemporaryFile("w") as tokens:
        print(TOKEN_FILE_TEXT, file=tokens, flush=True)
        usual = ["--metrics-port=0", "--log-level=error", f"--token-file={tokens.name}"]
        with running_server(*usual, *flags) as started:
            yield started.target, psutil.Process(started.process.pid)


def send(channel: Any, request: bytes) -> Any:
    headers = (SIZE_HEADER, str(len(request))), ("authorization", f"Bearer {TOKEN}")
    return channel.unary_unary(FIT)(request, timeout=600, metadata=headers)


async def replay(target: str, pause: float, on_warm: Callable[[], object]) -> list[Timing]:
    """Times every call but each conversation's first, which uploads its history."""
    recordings = [recording(seed) for seed in range(CONVERSATIONS)]
    channels = [grpc.aio.insecure_channel(target, CHANNEL_OPTIONS) for _ in recordings]
    timings: list[Timing] = []

    async def converse(channel: Any, trips: list[Trip], delay: float) -> None:
        await asyncio.sleep(delay)
        for trip in trips:
            start = time.monotonic()
            answer = await send(channel, trip.request)
            timings.append(Timing(start, time.monotonic()))
            check(trip, answer)
            if pause:
                await asyncio.sleep(pause)

    for channel, trips in zip(channels, recordings, strict=True):
        await send(channel, trips[0].request)
    on_warm()
    delays = [pause * place / CONVERSATIONS for place in range(CONVERSATIONS)]
    await asyncio.gather(*map(converse, channels, [trips[1:] for trips in recordings], delays, strict=True))
    for channel in channels:
        await channel.close()
    return timings


def latencies(timings: list[Timing]) -> tuple[float, float, float]:
    each = {turn: (end - start) * 1000 for turn, (start, end) in enumerate(timings)}
    return p50(each), p99(each), max(each.values())


def cpu_seconds(parent: psutil.Process) -> float:
    return sum(sum(process.cpu_times()[:2]) for process in (parent, *parent.children()))


def throughput() -> None:
    print_table(
        f"{CONVERSATIONS} conversations of {2 * FIRST_ROUNDS} messages or more, each calling again at once",
        ["Workers", "Calls a second", "Calls a second of server CPU", *LATENCIES],
        [throughput_row(workers) for workers in (1, 2, 4, 8) if workers <= (os.cpu_count() or 1)],
    )


def throughput_row(workers: int) -> tuple[float, ...]:
    with server(f"--workers={workers}") as (target, process):
        before: list[float] = []
        timings = asyncio.run(replay(target, 0, lambda: before.append(cpu_seconds(process))))
        per_core = len(timings) / (cpu_seconds(process) - before[0])
    rate = len(timings) / (timings[-1].end - min(timings).start)
    return workers, rate, per_core, *latencies(timings)


def send_cold_calls(target: str) -> list[Timing]:
    timings = []
    with grpc.insecure_channel(target, CHANNEL_OPTIONS) as channel:
        for request in [cold_request(seed) for seed in range(COLD_CALLS)]:
            time.sleep(1)
            start = time.monotonic()
            send(channel, request)
            timings.append(Timing(start, time.monotonic()))
    return timings


def stall() -> None:
    # The cold calls come from another process, or copying them would hold up the timing of the rest.
    with server() as (target, _), ProcessPoolExecutor(1, SPAWN) as sender:
        sending: list[Any] = []
        timings = asyncio.run(
            replay(target, PAUSE_SECONDS, lambda: sending.append(sender.submit(send_cold_calls, target)))
        )
        cold: list[Timing] = sending[0].result()
    beside = {timing for timing in timings if any(timing.start < end and timing.end > start for start, end in cold)}
    rows = {
        "Steps, alone": [timing for timing in timings if timing not in beside],
        "Steps, beside a cold call": list(beside),
        f"Cold calls of {COLD_BYTES // 10**6} MB": cold,
    }
    print_table(
        f"One worker, {CONVERSATIONS} conversations that pause {PAUSE_SECONDS} s between steps",
        ["Calls", "Count", *LATENCIES],
        [(name, len(row), *latencies(row)) for name, row in rows.items()],
    )


def peak_mib(process: psutil.Process, target: str, requests: list[bytes], at_once: int) -> int:
    """The most resident memory seen while the requests are sent. Those refused as overload are not sent again."""

    def call(request: bytes) -> None:
        with grpc.insecure_channel(target, CHANNEL_OPTIONS) as channel:
            try:
                send(channel, request)
            except grpc.RpcError as error:
                if error.code() is not grpc.StatusCode.UNAVAILABLE:
                    raise

    with ThreadPoolExecutor(at_once) as pool:
        return max(resident_sizes(process.pid, lambda: list(pool.map(call, requests)))) // MIB


def memory() -> None:
    caption = "One worker at the default settings, each row after the one above"
    with server() as (target, process):
        print_table(caption, ["State", "Peak resident MiB"], memory_rows(target, process))


def memory_rows(target: str, process: psutil.Process) -> Iterator[tuple[str, int]]:
    peak = partial(peak_mib, process, target)
    yield "Started", process.memory_info().rss // MIB
    yield "One small call", peak([cold_request(0, 200_000)], 1)
    yield "One cold call of 32 MB", peak([cold_request(1, 32_000_000)], 1)
    filling = [cold_request(seed, 1_000_000) for seed in range(2, 202)]
    yield "Caches full, after 200 MB of conversations", peak(filling, 4)
    flood = [cold_request(seed, 60_000_000) for seed in range(400, 416)]
    yield "16 cold calls of 60 MB at once", peak(flood, 16)
    flood = [terse_request(seed) for seed in range(4)]
    yield f"4 cold calls of {TERSE_MESSAGES:,} short messages at once", peak(flood, 4)


def serve_bare(parent: Connection) -> None:
    """The same handler on a plain grpcio server, with no authentication, limits or metrics."""
    handle = own_handler()
    fit: Any = grpc.unary_unary_rpc_method_handler(
        lambda request, _: handle(request),
        pb.FitContextRequest.FromString,
        pb.FitContextResponse.SerializeToString,
    )
    bare = grpc.server(ThreadPoolExecutor(8), [grpc.method_handlers_generic_handler(SERVICE, {"FitContext": fit})])
    parent.send(f"127.0.0.1:{bare.add_insecure_port('127.0.0.1:0')}")
    bare.start()
    bare.wait_for_termination()


@contextmanager
def bare_server() -> Iterator[str]:
    ours, theirs = SPAWN.Pipe()
    (process := SPAWN.Process(target=serve_bare, args=(theirs,))).start()
    theirs.close()
    try:
        yield ours.recv()
    finally:
        process.terminate()
        process.join()


def overhead() -> None:
    rng, seconds = random.Random(0), (list[float](), list[float]())
    trips = [trip for seed in range(OVERHEAD_CONVERSATIONS) for trip in recording(seed)]
    with bare_server() as bare_target, server() as (target, _), ExitStack() as opened:
        channels = [opened.enter_context(grpc.insecure_channel(to, CHANNEL_OPTIONS)) for to in (bare_target, target)]
        for trip in trips:
            for side in rng.sample((0, 1), 2):
                start = time.perf_counter()
                answer = send(channels[side], trip.request)
                seconds[side].append(time.perf_counter() - start)
                check(trip, answer)
    extra = [ours - bare for bare, ours in zip(*seconds, strict=True)]
    medians = [round(median(each) * 1e6) for each in (*seconds, extra)]
    print_table(
        "One call at a time. Each step goes to both servers, in a random order, so both see the same machine",
        ["A step", "Median microseconds"],
        zip(("Bare grpcio", "fitcontext serve", "Difference"), medians, strict=True),
    )


def main() -> None:
    parts = {part.__name__: part for part in (throughput, stall, memory, overhead)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(parts)}; by default all")
    chosen = parser.parse_args().parts or list(parts)
    if not set(chosen) <= parts.keys():
        parser.error(f"the parts are {', '.join(parts)}")
    for name in chosen:
        print(f"\n## {name.capitalize()}", flush=True)
        parts[name]()


if __name__ == "__main__":
    main()
