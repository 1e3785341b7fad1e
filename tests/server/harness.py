"""What the tests of the server share: a server whose log is kept, bare calls, and waiting."""

import json
import queue
import random
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from fitcontext.v1 import context_service_pb2 as pb
from tests.support.server import FITCONTEXT, running_server
from tests.support.simulation import MARKER

SERVICE = "fitcontext.v1.ContextService"
FIT = f"/{SERVICE}/FitContext"
PATIENCE = 180  # Seconds. It only ends a test that hangs, so no machine is too slow.
MIB = 2**20
needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="several workers and memory caps need Linux")
WORDS = ["the", "file", "test", "failed", "because", "import", "returns", "line", "42", "config"]


@dataclass
class Watched:
    process: subprocess.Popen
    target: str
    port: int
    log_file: Path

    def log(self):
        return [json.loads(line) for line in self.log_file.read_text().split("\n")[:-1]]

    def logged(self, message):
        return [line for line in self.log() if line["message"] == message]

    def side_target(self, name):
        return f"127.0.0.1:{self.logged('listening')[0][name]}"

    def metrics_text(self):
        connection = HTTPConnection(self.side_target("metrics_port"), timeout=PATIENCE)
        try:
            connection.request("GET", "/metrics")
            return connection.getresponse().read().decode()
        finally:
            connection.close()

    def samples(self):
        return [sample for family in text_string_to_metric_families(self.metrics_text()) for sample in family.samples]

    def metric(self, name, **labels):
        return sum(s.value for s in self.samples() if s.name == name and labels.items() <= s.labels.items())

    def stop(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)


@contextmanager
def watched_server(*flags, **options):
    with (
        tempfile.NamedTemporaryFile() as log,
        running_server("--metrics-port", 0, *flags, stderr=log, **options) as server,
    ):
        yield Watched(server.process, server.target, server.port, Path(log.name))


def failed_start(*flags, env=None):
    """The one line that a server which cannot start prints."""
    command = [FITCONTEXT, "serve", "--port", "0", *map(str, flags)]
    done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE, env=env)
    assert (done.returncode, done.stdout) == (1, "")
    [line] = done.stderr.splitlines()
    return line


def eventually(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


def connect(target, credentials=None):
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.max_receive_message_length", -1)]
    return grpc.secure_channel(target, credentials, options) if credentials else grpc.insecure_channel(target, options)


def outcome(channel, request, *, path=FIT, timeout=PATIENCE, **headers):
    """The reason of a refusal, or else the status code's name."""
    body = request if isinstance(request, bytes) else request.SerializeToString()
    metadata = [(name.replace("_", "-"), str(value)) for name, value in headers.items()]
    try:
        channel.unary_unary(path)(body, timeout=timeout, metadata=metadata)
    except grpc.RpcError as error:
        return reason_of(error)
    return "OK"


def sized(body):
    """The header with which the clients declare a request's size."""
    return [("fitcontext-request-bytes", str(len(body)))]


def patched_by(code, folder):
    """The variables that make a server's interpreter run `code` as it starts."""
    (folder / "sitecustomize.py").write_text(code)
    return {"PYTHONPATH": str(folder)}


def reason_of(error):
    return dict(error.trailing_metadata() or ()).get("fitcontext-reason", error.code().name)


def health_of(channel, service=""):
    answer = health_pb2_grpc.HealthStub(channel).Check(health_pb2.HealthCheckRequest(service=service), timeout=PATIENCE)
    return answer.ServingStatus.Name(answer.status)


def reflect(channel, metadata=(), **question):
    stub = reflection_pb2_grpc.ServerReflectionStub(channel)
    request = reflection_pb2.ServerReflectionRequest(**question)
    [answer] = stub.ServerReflectionInfo(iter([request]), metadata=metadata, timeout=PATIENCE)
    return answer


def chat_body(seed=0, rounds=3, words=50):
    rng, messages = random.Random(seed), [{"role": "user", "content": f"{MARKER} task {seed}"}]
    for number in range(rounds):
        call = {"id": f"call_{seed}_{number}", "type": "function", "function": {"name": "read", "arguments": "{}"}}
        result = " ".join([MARKER, *rng.choices(WORDS, k=words)])
        messages += [
            {"role": "assistant", "tool_calls": [call]},
            {"role": "tool", "tool_call_id": call["id"], "content": result},
        ]
    return {"model": "gpt-4o", "messages": messages}


def plain_request(body=None, budget=100_000):
    text = body if isinstance(body, str) else json.dumps(body or chat_body())
    return pb.FitContextRequest(conversation={"format": "FORMAT_OPENAI_CHAT", "request_json": text}, budget=budget)


def request_of_size(size):
    """Quick to fit whatever its size, as nearly all of it is white space."""
    request = plain_request(json.dumps(chat_body()) + " " * size)
    request.conversation.request_json = request.conversation.request_json[: size - request.ByteSize()]
    assert request.ByteSize() == size
    return request.SerializeToString()


class HeldCall:
    """A call whose request is not sent until `finish`, so that it keeps a thread for as long as the test likes."""

    def __init__(self, channel, size=None):
        self._bodies = queue.SimpleQueue()
        metadata = [("fitcontext-request-bytes", str(size))] if size else []
        self.future = channel.stream_unary(FIT).future(
            iter(self._bodies.get, None), timeout=PATIENCE, metadata=metadata
        )

    def finish(self, body):
        self._bodies.put(body)
        self._bodies.put(None)
        return reason_of(self.future) if self.future.exception() else "OK"

    def cancel(self):
        self.future.cancel()
        self._bodies.put(None)
