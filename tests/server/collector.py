"""A real OTLP receiver on loopback, which keeps what it is sent."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import grpc
from opentelemetry.proto.collector.metrics.v1 import metrics_service_pb2 as metrics_pb
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2_grpc import add_MetricsServiceServicer_to_server
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2 as trace_pb
from opentelemetry.proto.collector.trace.v1.trace_service_pb2_grpc import add_TraceServiceServicer_to_server


class Receiver:
    def __init__(self, response):
        self.exports, self._response = [], response

    def Export(self, request, context):
        self.exports.append(request)
        return self._response


class Collector:
    def __init__(self):
        self.traces = Receiver(trace_pb.ExportTraceServiceResponse())
        self.metrics = Receiver(metrics_pb.ExportMetricsServiceResponse())
        self.endpoints = {}

    def spans(self):
        """Each with its service's name."""
        groups = [group for export in self.traces.exports for group in export.resource_spans]
        return [
            (attributes(g.resource)["service.name"], span)
            for g in groups
            for scope in g.scope_spans
            for span in scope.spans
        ]

    def last_metrics(self):
        [group] = self.metrics.exports[-1].resource_metrics
        return {metric.name: metric for scope in group.scope_metrics for metric in scope.metrics}

    def everything(self):
        return b"".join(export.SerializeToString() for export in self.traces.exports + self.metrics.exports)


def attributes(owner):
    return {pair.key: getattr(pair.value, pair.value.WhichOneof("value")) for pair in owner.attributes}


@contextmanager
def running_collector():
    collector = Collector()

    class OverHttp(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path == "/v1/traces":
                collector.traces.Export(trace_pb.ExportTraceServiceRequest.FromString(body), None)
            else:
                collector.metrics.Export(metrics_pb.ExportMetricsServiceRequest.FromString(body), None)
            self.send_response(200)
            self.end_headers()

    over_grpc = grpc.server(ThreadPoolExecutor(2))
    add_TraceServiceServicer_to_server(collector.traces, over_grpc)
    add_MetricsServiceServicer_to_server(collector.metrics, over_grpc)
    collector.endpoints["grpc"] = f"http://127.0.0.1:{over_grpc.add_insecure_port('127.0.0.1:0')}"
    over_grpc.start()
    with HTTPServer(("127.0.0.1", 0), OverHttp) as over_http:
        collector.endpoints["http/protobuf"] = f"http://127.0.0.1:{over_http.server_port}"
        threading.Thread(target=over_http.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield collector
        finally:
            over_http.shutdown()
            over_grpc.stop(None)
