import json
from concurrent.futures import ThreadPoolExecutor

import grpc
import psutil
import pytest

from fitcontext import Client, FitContextError, Unavailable
from fitcontext_service.rpc.server.limits.lanes import MAX_WAITING_LARGE_CALLS, MAX_WAITING_STEPS
from tests.server.harness import (
    FIT,
    MIB,
    PATIENCE,
    HeldCall,
    chat_body,
    connect,
    eventually,
    health_of,
    needs_linux,
    outcome,
    patched_by,
    plain_request,
    reason_of,
    reflect,
    request_of_size,
    sized,
    watched_server,
)
from tests.server.oversized import PAST_A_LIMIT

pytestmark = needs_linux
# Each of the engine's own checkpoints first waits, so that the call cannot end before it is cancelled.
SLOWED_ENGINE = """
import dataclasses, time
from fitcontext_service.rpc.handlers import Handlers

def slowed(self, request, call, fit=Handlers.FitContext):
    return fit(self, request, dataclasses.replace(call, checkpoint=lambda: (time.sleep(1), call.checkpoint())))

Handlers.FitContext = slowed
"""


@pytest.fixture(scope="module")
def capped():
    """At the default settings, and allowed 768 MiB more than it has once its threads have started."""
    with watched_server() as server:
        with connect(server.target) as channel, ThreadPoolExecutor(16) as pool:
            outcomes = pool.map(lambda _: outcome(channel, plain_request(), fitcontext_request_bytes=9_999), range(32))
            assert set(outcomes) == {"OK"}
        process = psutil.Process(server.process.pid)
        cap = process.memory_info().data + 768 * MIB
        process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
        yield server
        assert server.metric("fitcontext_refusals_total", reason="INTERNAL") == 0


@pytest.fixture(scope="module")
def narrow():
    with watched_server("--threads", 3, "--max-request-size", "4MiB", "--max-in-flight-size", "3MiB") as server:
        yield server


def resident_mib(server):
    return psutil.Process(server.process.pid).memory_info().rss / MIB


def wait_until_in_flight(server, size):
    eventually(lambda: server.metric("fitcontext_in_flight_size_bytes") == size)


def test_32_mb_and_100_000_messages_work_at_the_defaults(capped):
    body = chat_body(rounds=50_000, words=85)
    assert len(json.dumps(body)) > 32_000_000
    with Client(capped.target, timeout=PATIENCE) as client:
        fit = client.fit(body, format="openai_chat", budget=50_000)
    assert fit.tokens <= 50_000 and fit.tokens_before > 4_000_000
    assert fit.body["messages"][-1] == body["messages"][100_000]


def test_a_request_past_the_size_limit_is_refused(capped):
    with connect(capped.target) as channel:
        assert outcome(channel, bytes(64 * MIB + 1)) == "RESOURCE_EXHAUSTED"
    with Client(capped.target, timeout=PATIENCE) as client, pytest.raises(FitContextError) as refused:
        client.estimate_texts(["a" * 64 * MIB])
    assert refused.value.reason == "LIMIT_EXCEEDED"
    assert refused.value.details == {"limitName": "max_request_size", "limit": str(64 * MIB)}


@pytest.mark.parametrize(("limit", "make_request"), PAST_A_LIMIT)
def test_a_request_past_another_limit_is_refused(capped, limit, make_request):
    with connect(capped.target) as channel, pytest.raises(grpc.RpcError) as refused:
        channel.unary_unary(FIT)(make_request().SerializeToString(), timeout=PATIENCE)
    assert reason_of(refused.value) == "LIMIT_EXCEEDED"
    assert f"limit {limit}, which is" in refused.value.details()


@pytest.mark.parametrize("body", [b"\xff\xff\xff", b"\x22\x02\xc3\x28", plain_request().SerializeToString()[:40]])
def test_broken_protobuf_is_an_invalid_argument(narrow, body):
    with connect(narrow.target) as channel, pytest.raises(grpc.RpcError) as refused:
        channel.unary_unary(FIT)(body, timeout=PATIENCE)
    assert refused.value.code() is grpc.StatusCode.INVALID_ARGUMENT
    assert "not a fitcontext.v1.FitContextRequest" in refused.value.details()


def test_a_compressed_request_is_refused(narrow):
    with connect(narrow.target) as channel, pytest.raises(grpc.RpcError) as refused:
        channel.unary_unary(FIT)(request_of_size(MIB), timeout=PATIENCE, compression=grpc.Compression.Gzip)
    assert refused.value.code() is grpc.StatusCode.UNIMPLEMENTED


@pytest.mark.parametrize("size", ["ten", "-1", "1e9", 10, MIB - 1])
def test_a_false_size_header_is_refused_and_holds_nothing(narrow, size):
    with connect(narrow.target) as channel:
        assert outcome(channel, request_of_size(MIB), fitcontext_request_bytes=size) == "MALFORMED"
    wait_until_in_flight(narrow, 0)


def test_an_idle_server_takes_the_largest_request_again_and_again(narrow):
    request = request_of_size(4 * MIB)
    with connect(narrow.target) as channel:
        for headers in ({}, {"fitcontext_request_bytes": len(request)}) * 2:
            wait_until_in_flight(narrow, 0)
            assert outcome(channel, request, **headers) == "OK"


def test_a_full_server_refuses_large_calls_serves_small_ones_and_is_retried(narrow):
    texts = ["ab" * MIB]
    with connect(narrow.target) as channel:
        wait_until_in_flight(narrow, 0)
        filling = HeldCall(channel, 3 * MIB)
        wait_until_in_flight(narrow, 3 * MIB)
        assert outcome(channel, request_of_size(MIB)) == "OVERLOADED"
        assert outcome(channel, plain_request()) == "OK"
        with Client(narrow.target, retries=0) as client, pytest.raises(Unavailable, match="full for now"):
            client.estimate_texts(texts)

        refusals = narrow.metric("fitcontext_refusals_total", reason="OVERLOADED")
        with Client(narrow.target, retries=100, timeout=PATIENCE) as client, ThreadPoolExecutor(1) as pool:
            retrying = pool.submit(client.estimate_texts, texts, tokenizer="script")
            eventually(lambda: narrow.metric("fitcontext_refusals_total", reason="OVERLOADED") > refusals)
            filling.cancel()
            assert retrying.result() == [MIB // 2]
    wait_until_in_flight(narrow, 0)


def test_only_two_requests_of_unknown_size_are_received_at_a_time(narrow):
    request = plain_request().SerializeToString()
    with connect(narrow.target) as channel:
        uploads = [HeldCall(channel), HeldCall(channel)]
        eventually(lambda: outcome(channel, request) == "OVERLOADED")
        assert outcome(channel, request, fitcontext_request_bytes=len(request)) == "OK"
        assert [upload.finish(request) for upload in uploads] == ["OK", "OK"]
        assert outcome(channel, request) == "OK"


def test_with_every_thread_busy_health_answers_and_waiting_calls_are_bounded(narrow):
    small, large = plain_request().SerializeToString(), request_of_size(4 * MIB)
    with connect(narrow.target) as channel:
        wait_until_in_flight(narrow, 0)
        busy = [HeldCall(channel, 1) for _ in range(4)]
        eventually(lambda: narrow.metric("fitcontext_calls_waiting") == 1)
        before, fit = resident_mib(narrow), channel.unary_unary(FIT)
        uploads = [fit.future(large, timeout=PATIENCE) for _ in range(50)]
        steps = [fit.future(small, timeout=PATIENCE, metadata=sized(small)) for _ in range(MAX_WAITING_STEPS - 51)]
        eventually(lambda: narrow.metric("fitcontext_calls_waiting") == MAX_WAITING_STEPS)

        assert health_of(channel) == "SERVING"
        assert len(reflect(channel, list_services="").list_services_response.service) == 3
        assert outcome(channel, small) == "OVERLOADED"
        assert resident_mib(narrow) - before < 50, "200 MiB of requests should still be with the caller"

        for call in (*uploads, *busy):
            call.cancel()
        assert {step.code() for step in steps} == {grpc.StatusCode.OK}


def test_large_calls_wait_in_a_lane_of_their_own(narrow):
    with connect(narrow.target) as channel:
        wait_until_in_flight(narrow, 0)
        large = [HeldCall(channel, MIB) for _ in range(3)]
        wait_until_in_flight(narrow, 3 * MIB)
        large += [HeldCall(channel, MIB) for _ in range(MAX_WAITING_LARGE_CALLS)]
        eventually(lambda: narrow.metric("fitcontext_calls_waiting") == MAX_WAITING_LARGE_CALLS)

        assert outcome(channel, request_of_size(MIB), fitcontext_request_bytes=MIB) == "OVERLOADED"
        assert outcome(channel, plain_request()) == "OK"

        for call in large:
            call.cancel()
        eventually(lambda: narrow.metric("fitcontext_calls_waiting") == 0)


def test_a_cancelled_call_stops_working(tmp_path):
    body, env = chat_body(rounds=60_000, words=5), patched_by(SLOWED_ENGINE, tmp_path)
    with watched_server("--log-level", "debug", env=env) as server, connect(server.target) as channel:
        call = channel.unary_unary(FIT).future(plain_request(body).SerializeToString())
        eventually(lambda: server.metric("fitcontext_cache_size_bytes") > 100_000)
        call.cancel()
        [ended] = eventually(lambda: server.logged("a call ended"))
        assert ended["rpc.status_code"] == "CANCELLED"
        assert server.metric("fitcontext_cache_size_bytes") < 300 * len(body["messages"]), "most were never counted"
        wait_until_in_flight(server, 0)


def test_a_soak_of_many_times_the_cache_leaves_memory_flat():
    template, refused = json.dumps(chat_body(rounds=100, words=20)), plain_request("{" + " " * 500_000)

    def converse(number):
        assert outcome(channel, plain_request(template.replace("call_0_", f"call_{number}_"), 2_000)) == "OK"
        assert outcome(channel, refused) == "MALFORMED"

    with (
        watched_server("--cache-size", "2MiB") as server,
        connect(server.target) as channel,
        ThreadPoolExecutor(2) as pool,
    ):
        converse(0)
        each = server.metric("fitcontext_cache_size_bytes")
        list(pool.map(converse, range(1, 60)))
        settled = resident_mib(server)
        list(pool.map(converse, range(60, 300)))
        assert 240 * each > 20 * 2 * MIB
        assert MIB < server.metric("fitcontext_cache_size_bytes") <= 2 * MIB
        assert resident_mib(server) - settled < 12
