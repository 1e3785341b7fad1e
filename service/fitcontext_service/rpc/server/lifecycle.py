"""Starts the workers, says so, and drains them on SIGTERM or Ctrl-C."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from multiprocessing.connection import wait

from fitcontext_service.rpc.server import ports
from fitcontext_service.rpc.server.processes import WorkerProcesses
from fitcontext_service.rpc.server.signals import stop_signals
from fitcontext_service.rpc.server.telemetry.logs import fields, log, start_logging
from fitcontext_service.rpc.server.telemetry.metrics import Totals
from fitcontext_service.rpc.server.worker import Worker
from fitcontext_service.settings import ServerSettings
lazy from fitcontext_service.rpc.server.telemetry.prometheus import serve_metrics


class WorkerLost(Exception):
    """One worker ended by itself, so the others were drained. Whatever runs the server should start it again."""


def serve(settings: ServerSettings) -> None:
    """Returns once told to stop. A ValueError says why the server cannot start."""
    stop_signal = stop_signals()
    start_logging(settings.log_level)
    is_exposed = not ports.is_loopback(settings.host)
    if is_exposed and not (settings.token_file or settings.tls_client_ca_file or settings.allow_unauthenticated):
        raise ValueError(
            f"anyone who can reach {settings.host} could call this server: "
            "set --token-file or --tls-client-ca-file, or else --allow-unauthenticated"
        )
    with ExitStack() as running:
        wanted = settings.model_dump(include={"port", "health_port", "metrics_port"}, exclude_none=True)
        claimed = {name: ports.claim(settings.host, port, running) for name, port in wanted.items()}
        settings = settings.model_copy(update=claimed)
        sentinels, read_totals = _start_workers(settings, running)
        if settings.metrics_port is not None:
            _serve_metrics(settings.host, settings.metrics_port, read_totals)
        if is_exposed and not settings.tls_cert_file:
            log.warning("without TLS, conversations and tokens cross the network in the clear")
        log.info("listening", extra=fields(host=settings.host, workers=settings.workers, **claimed))
        print(f"fitcontext is listening on {ports.address(settings.host, settings.port)}", flush=True)
        if stop_signal not in wait([stop_signal, *sentinels]):
            log.error("a worker has ended, so the server is stopping")
            raise WorkerLost
        log.info("stopping")


def _start_workers(settings: ServerSettings, running: ExitStack) -> tuple[list[int], Callable[[], Iterable[Totals]]]:
    if settings.workers == 1:
        worker = Worker(settings)
        running.callback(worker.stop)
        return [], lambda: [worker.totals()]
    processes = WorkerProcesses(settings)
    running.callback(processes.stop)
    return processes.sentinels, processes.totals


def _serve_metrics(host: str, port: int, read_totals: Callable[[], Iterable[Totals]]) -> None:
    try:
        serve_metrics(host, port, read_totals)
    except OSError as error:
        raise ValueError(f"cannot listen on {ports.address(host, port)}: {error.strerror}") from None
