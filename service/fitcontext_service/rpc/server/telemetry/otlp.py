"""Spans and metrics through the OpenTelemetry SDK. Loaded only when a variable asks for an exporter."""

import os
import sys
import threading
import time
from collections.abc import Iterator, Mapping
from functools import partial
from importlib import import_module
from importlib.metadata import version
from typing import Any
from uuid import uuid4

from opentelemetry.metrics import CallbackOptions, Histogram, Observation
from opentelemetry.propagate import extract
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import ConsoleMetricExporter, PeriodicExportingMetricReader
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor, ConsoleSpanExporter
from opentelemetry.trace import SpanContext, SpanKind, StatusCode, Tracer

from fitcontext_service.rpc.server.telemetry.metrics import BUCKET_SECONDS, DURATION, METRICS, Metrics

_PACKAGES = {
    "grpc": "opentelemetry.exporter.otlp.proto.grpc",
    "http/protobuf": "opentelemetry.exporter.otlp.proto.http",
}
_FLUSH_SECONDS = 3


class Exporters:
    def __init__(self, trace_exporters: list[str], metric_exporters: list[str], metrics: Metrics) -> None:
        # Each worker is an instance of its own, or their running totals would overwrite one another.
        given = OTELResourceDetector().detect().attributes
        instance = "-".join(filter(None, [str(given.get("service.instance.id", "")), str(uuid4())]))
        defaults = {"service.name": "fitcontext", "service.version": version("fitcontext")}
        resource = Resource.create({**defaults, **given, "service.instance.id": instance})
        self._providers: list[TracerProvider | MeterProvider] = []
        self._tracer = self._start_traces(trace_exporters, resource) if trace_exporters else None
        self._duration = self._start_metrics(metric_exporters, resource, metrics) if metric_exporters else None

    def export_call(
        self, headers: Mapping[str, Any], seconds: float, attributes: dict[str, Any], is_fault: bool
    ) -> SpanContext | None:
        """The span is written once the call is over, as nothing inside it makes spans of its own."""
        if self._duration:
            self._duration.record(seconds, {label: attributes[label] for label in METRICS[DURATION].labels})
        if not self._tracer:
            return None
        now = time.time_ns()
        span = self._tracer.start_span(
            attributes["rpc.method"], extract(headers), SpanKind.SERVER, attributes, start_time=now - int(seconds * 1e9)
        )
        if is_fault:
            span.set_attribute("error.type", attributes["rpc.status_code"])
            span.set_status(StatusCode.ERROR)
        span.end(now)
        return span.get_span_context()

    def close(self) -> None:
        """Sends what is left, but lets no absent collector hold up a stop."""
        threads = [threading.Thread(target=provider.shutdown, daemon=True) for provider in self._providers]
        deadline = time.monotonic() + _FLUSH_SECONDS
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(max(deadline - time.monotonic(), 0))

    def _start_traces(self, names: list[str], resource: Resource) -> Tracer:
        provider = TracerProvider(resource=resource, shutdown_on_exit=False)
        for name in names:
            if name == "otlp":
                exporter = import_module(f"{_package('TRACES')}.trace_exporter").OTLPSpanExporter()
            else:
                exporter = ConsoleSpanExporter(out=sys.stderr, formatter=lambda span: f"{span.to_json(None)}\n")
            provider.add_span_processor(BatchSpanProcessor(exporter))
        self._providers.append(provider)
        return provider.get_tracer("fitcontext")

    def _start_metrics(self, names: list[str], resource: Resource, metrics: Metrics) -> Histogram:
        readers = []
        for name in names:
            if name == "otlp":
                exporter = import_module(f"{_package('METRICS')}.metric_exporter").OTLPMetricExporter()
            else:
                exporter = ConsoleMetricExporter(out=sys.stderr, formatter=lambda data: f"{data.to_json(None)}\n")
            readers.append(PeriodicExportingMetricReader(exporter))
        provider = MeterProvider(readers, resource, shutdown_on_exit=False)
        self._providers.append(provider)
        meter = provider.get_meter("fitcontext")
        for name, metric in METRICS.items():
            observers = [partial(_observe, metrics, name)]
            if metric.kind == "counter":
                meter.create_observable_counter(name, observers, metric.unit, metric.description)
            elif metric.kind == "gauge":
                meter.create_observable_gauge(name, observers, metric.unit, metric.description)
        _, unit, description, _ = METRICS[DURATION]
        return meter.create_histogram(DURATION, unit, description, explicit_bucket_boundaries_advisory=BUCKET_SECONDS)


def _observe(metrics: Metrics, name: str, _: CallbackOptions) -> Iterator[Observation]:
    for series, value in metrics.totals().items():
        if series[0] == name:
            yield Observation(value, dict(zip(METRICS[name].labels, series[1:], strict=True)))


def _package(signal: str) -> str:
    protocol = os.getenv(f"OTEL_EXPORTER_OTLP_{signal}_PROTOCOL") or os.getenv("OTEL_EXPORTER_OTLP_PROTOCOL") or "grpc"
    if protocol not in _PACKAGES:
        raise ValueError(f"the OTLP protocol must be {' or '.join(_PACKAGES)}")
    return _PACKAGES[protocol]
