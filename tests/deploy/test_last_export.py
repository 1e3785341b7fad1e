"""Not in `make test`, which must pass on any machine: a stopping server waits only briefly for its last export."""

from tests.server.collector import running_collector
from tests.server.harness import connect, outcome, plain_request, watched_server


def test_a_stop_exports_what_is_left():
    with running_collector() as collector:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoints["grpc"], "OTEL_BSP_SCHEDULE_DELAY": "600000"}
        with watched_server(env=env) as server, connect(server.target) as channel:
            assert outcome(channel, plain_request()) == "OK"
            assert server.stop() == 0
    assert len(collector.spans()) == 1
    assert collector.last_metrics()["fitcontext.fits"].sum.data_points[0].as_int == 1
