"""Promises of time. They are not in `make test`, which must pass on any machine however slow."""

import psutil
import pytest

from tests.server.collector import running_collector
from tests.server.harness import MIB, connect, outcome, plain_request, watched_server
from tests.server.oversized import PAST_A_LIMIT


@pytest.fixture(scope="module")
def warm():
    with watched_server() as server:
        with connect(server.target) as channel:
            assert outcome(channel, plain_request()) == "OK"
        yield server


@pytest.mark.parametrize(("limit", "make_request"), [*PAST_A_LIMIT, ("size", lambda: bytes(64 * MIB + 1))])
def test_input_past_a_limit_is_refused_within_a_second(warm, limit, make_request):
    """Of the server's processor time, to which other work on the machine does not add."""
    request, process = make_request(), psutil.Process(warm.process.pid)
    before = sum(process.cpu_times()[:2])
    with connect(warm.target) as channel:
        assert outcome(channel, request) == ("RESOURCE_EXHAUSTED" if limit == "size" else "LIMIT_EXCEEDED")
    assert sum(process.cpu_times()[:2]) - before < 1


def test_a_stop_exports_what_is_left():
    with running_collector() as collector:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoints["grpc"], "OTEL_BSP_SCHEDULE_DELAY": "600000"}
        with watched_server(env=env) as server, connect(server.target) as channel:
            assert outcome(channel, plain_request()) == "OK"
            assert server.stop() == 0
    assert len(collector.spans()) == 1
    assert collector.last_metrics()["fitcontext.fits"].sum.data_points[0].as_int == 1
