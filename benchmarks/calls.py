"""The ways to call fitcontext, as contenders, and the servers that they call."""

import json
import subprocess
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import grpc

from benchmarks.workloads.generated import generate
from benchmarks.workloads.runs import FORMATS, Json, Run
from fitcontext import Client, ContextTooLong, Conversation, Fit
from fitcontext.v1 import context_service_pb2 as pb
from tests.support.server import running_server

BUDGET = 32_000
Calls = Iterator[Callable[[], object]]


@dataclass(frozen=True)
class Served:
    target: str
    pid: int
    client: Client
    channel: grpc.Channel

    def fit_plainly(self, request_json: str, budget: int, cursor: str = "") -> pb.Fit:
        """Plain mode, as from a bare stub."""
        conversation = pb.Conversation(format=pb.FORMAT_OPENAI_CHAT, request_json=request_json)
        request = pb.FitContextRequest(conversation=conversation, budget=budget, cursor=cursor)
        method: Any = self.channel.unary_unary("/fitcontext.v1.ContextService/FitContext")
        return pb.FitContextResponse.FromString(method(request.SerializeToString())).fit


@contextmanager
def served() -> Iterator[Served]:
    """A new server on loopback. Contenders that send the same messages need one each, or they would share a cache."""
    with (
        running_server("--log-level=error") as server,
        Client(server.target) as client,
        grpc.insecure_channel(server.target, [("grpc.max_receive_message_length", -1)]) as channel,
    ):
        grpc.channel_ready_future(channel).result(timeout=30)
        yield Served(server.target, server.process.pid, warmed_up(client), channel)


def warmed_up(client: Client) -> Client:
    """With its code and tokenizers loaded, by a run that no section measures."""
    transcript = generate("warm-up", 30)
    for format in FORMATS:
        client.fit(transcript.written(format).request(), format=format, budget=8_000)
    return client


def fit(conversation: Conversation, request: Json) -> Fit | None:
    """A recorded run may hold a call that cannot fit. Saying so is an answer too."""
    with suppress(ContextTooLong):
        return conversation.fit(request)
    return None


def steps(client: Client, runs: Iterable[Run], last: int | None = None, **options: Any) -> Calls:
    """Each run's calls through one conversation. With `last` only that many, after three that are not timed."""
    for run in runs:
        conversation, lengths = client.conversation(format=run.format, **options), run.call_lengths
        if last:
            for length in lengths[:-last][-3:]:
                fit(conversation, run.request(length))
            lengths = lengths[-last:]
        for length in lengths:
            yield partial(fit, conversation, run.request(length))


def cold_calls(client: Client, runs: Iterable[Run], **options: Any) -> Calls:
    for run in runs:
        yield partial(fit, client.conversation(format=run.format, **options), run.request())


def reparsed(request: Json) -> Json:
    """As a backend has it after loading it: new objects, whose strings have no hash or UTF-8 kept from earlier use."""
    return json.loads(json.dumps(request))


def command(arguments: Sequence[object]) -> Callable[[], object]:
    def run() -> None:
        done = subprocess.run([*map(str, arguments)], stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True)
        if done.returncode:
            raise RuntimeError(f"{done.args} failed: {done.stderr}")

    return run
