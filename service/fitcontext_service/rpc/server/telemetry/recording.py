"""What is recorded of a call: metrics, a span and a log line. All hold numbers and fixed words, never its text."""

import logging
import os
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.errors import Reason
from fitcontext_service.rpc.server.telemetry.logs import fields, log
from fitcontext_service.rpc.server.telemetry.metrics import FORMAT_NAMES, STAGE_NAMES, Metrics
lazy from fitcontext_service.rpc.server.telemetry.otlp import Exporters

# The server's own faults. A conversation that is too long, or a bad request, is an answer like any other.
_FAULT_LEVELS: dict[Reason | None, int] = {Reason.INTERNAL: logging.ERROR, Reason.OVERLOADED: logging.WARNING}
_TRACEPARENT = re.compile(r"[0-9a-f]{2}-([0-9a-f]{32})-")


@dataclass(slots=True)
class CallRecord:
    method: str
    arrived_at: float
    headers: Mapping[str, Any]
    caller: str | None = None
    status: str = "OK"
    reason: Reason | None = None
    error: BaseException | None = None
    request: Any = None
    response: Any = None


class Telemetry:
    def __init__(self) -> None:
        self.metrics = Metrics()
        self._logs_every_call = log.isEnabledFor(logging.DEBUG)
        self._exporters: Exporters | None = None
        if any(chosen := (_exporter_names("TRACES"), _exporter_names("METRICS"))):
            self._exporters = Exporters(*chosen, self.metrics)

    def record(self, call: CallRecord) -> None:
        seconds, response = time.perf_counter() - call.arrived_at, call.response
        self.metrics.count_call(call.method, call.status, seconds, call.reason)
        if type(response) is pb.FitContextResponse:
            if response.HasField("fit"):
                self.metrics.count_fit(FORMAT_NAMES[call.request.conversation.format], response.fit)
            else:
                self.metrics.count_bodies_needed()
        if self._exporters or call.reason or self._logs_every_call:
            self._report(call, seconds)

    def close(self) -> None:
        if self._exporters:
            self._exporters.close()

    def _report(self, call: CallRecord, seconds: float) -> None:
        attributes, span = _attributes(call), None
        if self._exporters:
            span = self._exporters.export_call(call.headers, seconds, attributes, call.reason in _FAULT_LEVELS)
        level = _FAULT_LEVELS.get(call.reason, logging.INFO if call.reason else logging.DEBUG)
        if not log.isEnabledFor(level):
            return
        if span:
            attributes |= {"trace_id": f"{span.trace_id:032x}", "span_id": f"{span.span_id:016x}"}
        elif parent := _TRACEPARENT.match(call.headers.get("traceparent", "")):
            attributes["trace_id"] = parent[1]
        message = "a call failed" if call.error else "a call was refused" if call.reason else "a call ended"
        log.log(level, message, exc_info=call.error, extra=fields(seconds=round(seconds, 6), **attributes))


def _attributes(call: CallRecord) -> dict[str, Any]:
    own: dict[str, Any] = {"caller": call.caller, "reason": call.reason and call.reason.name}
    if conversation := getattr(call.request, "conversation", None):
        own["format"] = FORMAT_NAMES.get(conversation.format or -1)
    has_result = isinstance(call.response, pb.FitContextResponse | pb.EstimateTokensResponse)
    match has_result and call.response.WhichOneof("result"):
        case "fit":
            fit = call.response.fit
            own |= {"stage": STAGE_NAMES[fit.stage], "budget": call.request.budget, "cache_hits": fit.cache_hit_count}
            own |= {"tokens_before": fit.tokens_before, "tokens": fit.tokens, "prefix_changed": fit.prefix_changed}
        case "estimate":
            own["tokens"] = call.response.estimate.tokens
        case "bodies_needed":
            own["bodies_needed"] = len(call.response.bodies_needed.indexes)
    standard = {"rpc.system.name": "grpc", "rpc.method": call.method, "rpc.status_code": call.status}
    return standard | {f"fitcontext.{name}": value for name, value in own.items() if value is not None}


def _exporter_names(signal: str) -> list[str]:
    """Unlike the SDK's own default, naming no exporter and no endpoint means none."""
    if os.getenv("OTEL_SDK_DISABLED", "").strip().lower() == "true":
        return []
    has_endpoint = os.getenv(f"OTEL_EXPORTER_OTLP_{signal}_ENDPOINT") or os.getenv("OTEL_EXPORTER_OTLP_ENDPOINT")
    given = os.getenv(f"OTEL_{signal}_EXPORTER") or ("otlp" if has_endpoint else "none")
    names = {name.strip().lower() for name in given.split(",")} - {"none"}
    if not names <= {"otlp", "console"}:
        raise ValueError(f"OTEL_{signal}_EXPORTER must be otlp, console or none; for Prometheus, set metrics_port")
    return sorted(names)
