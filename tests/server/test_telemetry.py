import os
import socket
from base64 import b64encode, urlsafe_b64decode

import grpc
import pytest
from opentelemetry.exporter.otlp.proto.grpc.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor

from fitcontext import Client, ContextTooLong, FitContextError
from tests.server.collector import attributes, running_collector
from tests.server.harness import (
    FIT,
    PATIENCE,
    SERVICE,
    chat_body,
    connect,
    eventually,
    failed_start,
    outcome,
    patched_by,
    plain_request,
    watched_server,
)
from tests.support.dialects import DIALECTS
from tests.support.server import running_server
from tests.support.simulation import MARKER, Agent

# A stop waits only briefly for the last exports, which a slow machine could miss. So the tests wait for them first.
EXPORT_OFTEN = {"OTEL_BSP_SCHEDULE_DELAY": "100", "OTEL_METRIC_EXPORT_INTERVAL": "500"}
# No input should make the real handlers fail.
FAULTY_HANDLER = """
import logging, warnings
from fitcontext_service.rpc.handlers import Handlers

def quote_and_fail(self, request, call):
    logging.getLogger("some.library").error("cannot read %s", request.text)
    warnings.warn(request.text)
    raise KeyError(request.text)

Handlers.ClassifyError = quote_and_fail
"""


@pytest.mark.parametrize("protocol", ["grpc", "http/protobuf"])
def test_one_trace_runs_from_the_application_to_the_server(protocol):
    with running_collector() as collector:
        application = TracerProvider(resource=Resource({"service.name": "agent"}), shutdown_on_exit=False)
        application.add_span_processor(
            SimpleSpanProcessor(OTLPSpanExporter(collector.endpoints["grpc"], timeout=PATIENCE))
        )
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoints[protocol], "OTEL_EXPORTER_OTLP_PROTOCOL": protocol}
        with watched_server(env=env | EXPORT_OFTEN) as server, Client(server.target) as client:
            with application.get_tracer("test").start_as_current_span("step"):
                fit = client.fit(chat_body(rounds=12, words=300), format="openai_chat", budget=2_500)
                with pytest.raises(ContextTooLong):
                    client.fit(chat_body(), format="openai_chat", budget=5)
            exports = len(collector.metrics.exports)
            eventually(lambda: len(collector.spans()) == 3 and len(collector.metrics.exports) > exports + 1)
            assert server.stop() == 0
            [logged] = server.logged("a call was refused")
        application.shutdown()

    [step] = [span for service, span in collector.spans() if service == "agent"]
    fitted, too_long = [span for service, span in collector.spans() if service == "fitcontext"]
    for span in (fitted, too_long):
        assert (span.trace_id, span.parent_span_id) == (step.trace_id, step.span_id)
        assert (span.name, span.kind, span.status.code) == (
            FIT[1:],
            span.SPAN_KIND_SERVER,
            span.status.STATUS_CODE_UNSET,
        )
        assert step.start_time_unix_nano < span.start_time_unix_nano < span.end_time_unix_nano
    assert attributes(fitted) == {
        "rpc.system.name": "grpc",
        "rpc.method": FIT[1:],
        "rpc.status_code": "OK",
        "fitcontext.format": "openai_chat",
        "fitcontext.stage": "CLEAR_TOOL_RESULTS",
        "fitcontext.budget": 2_500,
        "fitcontext.tokens_before": fit.tokens_before,
        "fitcontext.tokens": fit.tokens,
        "fitcontext.prefix_changed": True,
        "fitcontext.cache_hits": 0,
    }
    assert attributes(too_long)["fitcontext.reason"] == "CONTEXT_TOO_LONG"
    assert (logged["level"], logged["trace_id"], logged["span_id"]) == (
        "info",
        step.trace_id.hex(),
        too_long.span_id.hex(),
    )

    metrics = collector.last_metrics()
    assert metrics["fitcontext.tokens.saved"].sum.data_points[0].as_int == fit.tokens_before - fit.tokens
    assert metrics["fitcontext.cache.size"].gauge.data_points[0].as_int > 0
    durations = metrics["rpc.server.call.duration"].histogram.data_points
    assert {attributes(point)["rpc.status_code"]: point.count for point in durations} == {"OK": 1, "OUT_OF_RANGE": 1}


def test_prometheus_counts_what_happened():
    body = chat_body(rounds=12, words=300)
    with watched_server() as server, Client(server.target) as client, connect(server.target) as channel:
        fits = [client.fit(body, format="openai_chat", budget=budget) for budget in (100_000, 2_500)]
        assert (
            outcome(channel, plain_request(budget=5), traceparent=f"00-{'ab' * 16}-{'cd' * 8}-01") == "CONTEXT_TOO_LONG"
        )
        assert server.logged("a call was refused")[0]["trace_id"] == "ab" * 16

        samples = server.samples()
    values = {(sample.name, *sorted(sample.labels.values())): sample.value for sample in samples}
    assert values["fitcontext_fits_total", "NONE", "openai_chat"] == 1
    assert values["fitcontext_fits_total", "CLEAR_TOOL_RESULTS", "openai_chat"] == 1
    assert values["fitcontext_tokens_saved_total",] == fits[1].tokens_before - fits[1].tokens
    assert values["fitcontext_prefix_changes_total",] == 1
    assert values["fitcontext_cache_hits_total",] == 25
    assert values["fitcontext_refusals_total", "CONTEXT_TOO_LONG"] == 1
    assert values["fitcontext_refusals_total", "INTERNAL"] == 0
    assert values["rpc_server_call_duration_seconds_bucket", "+Inf", "OK", FIT[1:]] == 2
    assert values["rpc_server_call_duration_seconds_sum", "OK", FIT[1:]] > 0


def test_no_exporter_is_even_loaded_until_asked_for(tmp_path):
    with (tmp_path / "imports").open("w+") as imports:
        with (
            running_server(env={"PYTHONPROFILEIMPORTTIME": "1"}, stderr=imports) as server,
            connect(server.target) as channel,
        ):
            assert outcome(channel, plain_request()) == "OK"
        imports.seek(0)
        packages = {line.rpartition("|")[2].strip().partition(".")[0] for line in imports}
    assert "grpc" in packages
    assert not packages & {"opentelemetry", "prometheus_client", "valkey"}


def test_an_absent_collector_holds_up_neither_calls_nor_a_stop():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        env = {
            "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{closed.getsockname()[1]}",
            "OTEL_EXPORTER_OTLP_TIMEOUT": "600",
        }
        with watched_server(env=env) as server, connect(server.target) as channel:
            assert outcome(channel, plain_request()) == "OK"
            assert server.stop() == 0


def test_an_unknown_exporter_is_one_clear_line():
    assert "must be otlp, console or none" in failed_start(env=os.environ | {"OTEL_TRACES_EXPORTER": "zipkin"})


def bad_calls(client):
    user = {"role": "user", "content": MARKER}
    fit = {"format": "openai_chat", "budget": 10_000}
    yield lambda: client.fit({"messages": [user]}, **fit | {"budget": 1})
    yield lambda: client.fit({"messages": [{"role": MARKER, "content": {MARKER: MARKER}}]}, **fit)
    yield lambda: client.fit({"messages": [user, MARKER]}, **fit)
    yield lambda: client.fit({"messages": [user]}, **fit, tokenizer=MARKER)
    yield lambda: client.fit({"messages": [user]}, **fit, free_share=7, cleared_note=MARKER)
    yield lambda: client.fit({"messages": [user]}, **fit, usage={"input_tokens": MARKER})
    yield lambda: client.fit({"messages": [{"role": "user", "parts": [{"text": MARKER}]}]}, **fit)
    yield lambda: client.fit({"input": [user], "previous_response_id": MARKER}, **fit | {"format": "openai_responses"})
    yield lambda: client.classify_error(400, MARKER)


def test_no_text_of_a_conversation_is_in_any_span_metric_log_error_or_cursor(tmp_path):
    said = []
    with running_collector() as collector:
        env = {"OTEL_EXPORTER_OTLP_ENDPOINT": collector.endpoints["grpc"], **EXPORT_OFTEN}
        env |= patched_by(FAULTY_HANDLER, tmp_path)
        with (
            watched_server("--log-level", "debug", env=env) as server,
            Client(server.target) as client,
            connect(server.target) as channel,
        ):
            for format in DIALECTS:
                agent = Agent(format, 1, binds=False)
                chat = client.conversation(format=format, budget=9_000, model=MARKER, never_clear_tools=[MARKER])
                for _ in range(10):
                    chat.fit(agent.request(), overflow=None if chat.cursor else MARKER)
                    said += [chat.cursor, urlsafe_b64decode(chat.cursor.partition(".")[2] + "==")]
                    agent.answer(agent.request())
            broken_pdf = (
                f"data:application/pdf;base64,{b64encode(f'%PDF-{MARKER} startxref {MARKER}'.encode()).decode()}"
            )
            attached = {"role": "user", "content": [{"type": "file", "file": {"file_data": broken_pdf}}]}
            client.estimate({"messages": [attached]}, format="openai_chat")
            for call in bad_calls(client):
                with pytest.raises(FitContextError) as refused:
                    call()
                said += [str(refused.value), refused.value.details]
            for path, body in [
                (FIT, b"\xff" + MARKER.encode()),
                (FIT, plain_request(f'{{"{MARKER}": {MARKER}').SerializeToString()),
                (f"/{SERVICE}/{MARKER}", b""),
            ]:
                with pytest.raises(grpc.RpcError) as refused:
                    headers = [(name, MARKER) for name in ("traceparent", "tracestate", "baggage", "authorization")]
                    channel.unary_unary(path)(body, metadata=headers)
                said += [refused.value.details(), refused.value.trailing_metadata()]
            said.append(server.metrics_text())
            calls = server.metric("rpc_server_call_duration_seconds_count")
            eventually(lambda: len(collector.spans()) >= calls and collector.metrics.exports)
            assert server.stop() == 0
            said += [server.log_file.read_text(), collector.everything()]
            [failure] = server.logged("a call failed")
            assert server.logged("a library's message was withheld")

    assert MARKER not in repr(said)
    assert len(collector.spans()) > 70
    assert (failure["level"], failure["exception"]) == ("error", "KeyError")
    assert failure["frames"][-1].endswith("quote_and_fail")
    errors = [span for _, span in collector.spans() if span.status.code == span.status.STATUS_CODE_ERROR]
    assert [attributes(span)["error.type"] for span in errors] == ["INTERNAL"]
