import os
import signal
import socket

import psutil
import pytest
from google.protobuf.descriptor_pb2 import FileDescriptorProto

from fitcontext import Client
from tests.server.harness import (
    MIB,
    PATIENCE,
    SERVICE,
    HeldCall,
    chat_body,
    connect,
    eventually,
    failed_start,
    health_of,
    needs_linux,
    outcome,
    plain_request,
    reflect,
    request_of_size,
    watched_server,
)


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_health_and_reflection(server):
    with connect(server.target) as channel:
        assert health_of(channel) == health_of(channel, SERVICE) == "SERVING"
        services = reflect(channel, list_services="").list_services_response.service
        [contract] = reflect(channel, file_containing_symbol=SERVICE).file_descriptor_response.file_descriptor_proto
        assert outcome(channel, b"", path=f"/{SERVICE}/Unknown") == "UNIMPLEMENTED"
    assert {SERVICE, "grpc.health.v1.Health"} < {service.name for service in services}
    methods = {
        method.name: method.client_streaming for method in FileDescriptorProto.FromString(contract).service[0].method
    }
    assert methods == {"FitContext": False, "EstimateTokens": False, "ClassifyError": False}


@pytest.mark.parametrize(
    ("workers", "stop_signal"), [(1, signal.SIGINT), pytest.param(2, signal.SIGTERM, marks=needs_linux)]
)
def test_a_stop_finishes_running_calls_and_refuses_new_ones(workers, stop_signal):
    with (
        watched_server("--workers", workers, "--health-port", 0, "--grace-seconds", PATIENCE) as server,
        connect(server.target) as channel,
    ):
        children = psutil.Process(server.process.pid).children()
        running = HeldCall(channel, MIB)
        eventually(lambda: server.metric("fitcontext_in_flight_size_bytes") == MIB)
        with connect(server.side_target("health_port")) as probe:
            assert health_of(probe) == "SERVING"
            assert outcome(probe, plain_request()) == "UNIMPLEMENTED"
            server.process.send_signal(stop_signal)
            if workers == 1:  # Of several, the one that answers may have had nothing to wait for.
                eventually(lambda: health_of(probe) == "NOT_SERVING")
        eventually(lambda: outcome(channel, plain_request()) == "UNAVAILABLE")
        assert running.finish(request_of_size(MIB)) == "OK"
        assert server.process.wait(PATIENCE) == 0
        assert server.process.stdout.read() == ""
        assert [line["message"] for line in server.log()] == ["listening", "stopping"]
        assert [has_ended(child) for child in children] == [True] * (workers if workers > 1 else 0)


def test_a_call_that_outlasts_the_grace_is_cut_off():
    with watched_server("--grace-seconds", 0.2) as server, connect(server.target) as channel:
        stuck = HeldCall(channel, MIB)
        eventually(lambda: server.metric("fitcontext_in_flight_size_bytes") == MIB)
        assert server.stop() == 0
        assert stuck.finish(b"") in ("UNAVAILABLE", "CANCELLED")


@pytest.mark.parametrize("flags", [["--port"], ["--workers", 2, "--port"], ["--health-port"], ["--metrics-port"]])
def test_a_taken_port_is_one_clear_line(flags):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        port = taken.getsockname()[1]
        assert failed_start(*flags, port) == f"fitcontext: cannot listen on 127.0.0.1:{port}: the port is taken"


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--threads", 0], "threads: Input should be greater than 0"),
        (["--tls-cert-file", "cert.pem"], "tls_cert_file and tls_key_file go together"),
        pytest.param(["--workers", 2, "--token-file", "absent"], "cannot use absent: No such file", marks=needs_linux),
    ],
)
def test_a_bad_setting_is_one_clear_line(flags, words):
    assert words in failed_start(*flags)


@needs_linux
def test_workers_share_the_calls_and_their_metrics_add_up():
    with watched_server("--workers", 2, "--log-level", "debug") as server:
        for _ in range(30):
            with connect(server.target) as channel:
                assert outcome(channel, plain_request()) == "OK"
        workers = {child.pid for child in psutil.Process(server.process.pid).children()}
        assert {line["pid"] for line in server.logged("a call ended")} == workers
        assert len(workers) == 2
        eventually(lambda: server.metric("fitcontext_fits_total") == 30)
        assert server.metric("rpc_server_call_duration_seconds_count") == 30
        assert "the port is taken" in failed_start("--workers", 2, "--port", server.port)


@needs_linux
@pytest.mark.parametrize("victim", ["parent", "worker"])
def test_when_one_process_is_killed_all_end(victim):
    with watched_server("--workers", 2) as server:
        workers = psutil.Process(server.process.pid).children()
        os.kill(server.process.pid if victim == "parent" else workers[0].pid, signal.SIGKILL)
        assert server.process.wait(PATIENCE) == (-signal.SIGKILL if victim == "parent" else 1)
        eventually(lambda: [has_ended(worker) for worker in workers] == [True, True])
        assert len(server.logged("a worker has ended, so the server is stopping")) == (victim == "worker")


def test_old_connections_are_renewed_and_no_call_fails():
    with (
        watched_server("--max-connection-age-seconds", 0.2) as server,
        Client(server.target, timeout=PATIENCE, retries=50) as client,
    ):
        client_ports = set()

        def is_on_its_third_connection():
            assert client.fit(chat_body(), format="openai_chat", budget=10_000).body == chat_body()
            connections = psutil.Process(server.process.pid).net_connections()
            client_ports.update(each.raddr.port for each in connections if each.raddr)
            return len(client_ports) >= 3

        eventually(is_on_its_third_connection)
