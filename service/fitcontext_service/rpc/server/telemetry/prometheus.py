"""Serves /metrics: the totals of all workers, added up, under the names that Prometheus gives OpenTelemetry's."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import accumulate

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector

from fitcontext_service.rpc.server.telemetry.metrics import BUCKET_SECONDS, METRICS, SUM, Series, Totals

_UNITS = {"s": "seconds", "By": "bytes", "": ""}
_BOUNDS = [*(str(float(bound)) for bound in BUCKET_SECONDS), "+Inf"]


def serve_metrics(host: str, port: int, read_workers: Callable[[], Iterable[Totals]]) -> None:
    """Until the process ends."""
    registry = CollectorRegistry()
    registry.register(_AllWorkers(read_workers))
    start_http_server(port, host, registry)


class _AllWorkers(Collector):
    def __init__(self, read_workers: Callable[[], Iterable[Totals]]) -> None:
        self._read_workers = read_workers

    def collect(self) -> Iterator[Metric]:
        sums = defaultdict[str | int, defaultdict[Series, float]](lambda: defaultdict(int))
        for totals in self._read_workers():
            for series, value in totals.items():
                sums[series[0]][series[1:]] += value
        return (family(name, sums[name]) for name in METRICS if name in sums)


def family(name: str, values: defaultdict[Series, float]) -> Metric:
    kind, unit, description, dotted_labels = METRICS[name]
    name, labels = name.replace(".", "_"), [label.replace(".", "_") for label in dotted_labels]
    if kind == "histogram":
        histogram = HistogramMetricFamily(name, description, labels=labels, unit=_UNITS[unit])
        for series in sorted({series[:-1] for series in values}):
            counts = accumulate(values[*series, bucket] for bucket in range(len(_BOUNDS)))
            histogram.add_metric([*map(str, series)], [*zip(_BOUNDS, counts, strict=True)], values[*series, SUM])
        return histogram
    family_type = CounterMetricFamily if kind == "counter" else GaugeMetricFamily
    simple = family_type(name, description, labels=labels, unit=_UNITS[unit])
    for series, value in sorted(values.items()):
        simple.add_metric([*map(str, series)], value)
    return simple
