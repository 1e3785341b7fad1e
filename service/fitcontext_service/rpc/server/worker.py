"""One worker: a gRPC server with its own engine and caches."""

import ctypes
import gc
import platform
import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc

from fitcontext_service.rpc.handlers import Handlers
from fitcontext_service.rpc.server.calls import SERVICE, Calls
from fitcontext_service.rpc.server.limits.admission import STREAM_WINDOW_BYTES, Admission
from fitcontext_service.rpc.server.ports import address
from fitcontext_service.rpc.server.security.auth import Authenticator
from fitcontext_service.rpc.server.security.tls import Tls
from fitcontext_service.rpc.server.telemetry.metrics import Totals
from fitcontext_service.rpc.server.telemetry.recording import Telemetry
from fitcontext_service.settings import ServerSettings
lazy from fitcontext_service.cache.valkey import ValkeyStore

_HEALTH_THREADS = 4
_MALLOC_OPTIONS = {-1: 2**22, -3: 2**20, -8: 1}  # M_TRIM_THRESHOLD, M_MMAP_THRESHOLD and M_ARENA_MAX of malloc.h.
_MAX_HEALTH_REQUEST_BYTES = 4096
_KEEPALIVE_MS = 30_000  # A peer that vanishes in the middle of an upload would hold its thread for ever.


class Worker:
    """It serves from the moment it is made. A ValueError says why it cannot."""

    def __init__(self, settings: ServerSettings) -> None:
        _tune_allocator()  # Before gRPC starts its threads.
        self._settings = settings
        self._telemetry = Telemetry()
        auth = Authenticator(settings.token_file, by_certificate=settings.tls_client_ca_file is not None)
        cert_file, key_file = settings.tls_cert_file, settings.tls_key_file
        tls = Tls(cert_file, key_file, settings.tls_client_ca_file) if cert_file and key_file else None
        self._credential_files = [files for files in (auth.tokens, tls and tls.files) if files]
        self._valkey = _shared_store(settings)
        self._handlers = Handlers(settings, self._valkey)
        self._admission = Admission(settings.max_request_size, settings.max_in_flight_size)
        self._calls = Calls(self._handlers, settings, auth, self._admission, self._telemetry)
        self._telemetry.metrics.add_source(self._readings)

        self._health = health.HealthServicer()
        self._health.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
        self._servers = [self._listen(settings.port, settings.max_request_size, tls)]
        self._servers[0].add_generic_rpc_handlers([self._calls])
        if settings.health_port is not None:
            self._servers.append(self._listen(settings.health_port, _MAX_HEALTH_REQUEST_BYTES, None))
        _tune_interpreter()
        for files in self._credential_files:
            files.watch()
        for server in self._servers:
            server.start()

    def totals(self) -> Totals:
        return self._telemetry.metrics.totals()

    def stop(self) -> None:
        """Refuses new calls and finishes those that run. Meanwhile the health port says NOT_SERVING."""
        self._health.enter_graceful_shutdown()
        self._servers[0].stop(self._settings.grace_seconds).wait()
        for server in self._servers[1:]:
            server.stop(None)
        if self._valkey:
            self._valkey.close()
        self._telemetry.close()

    def _listen(self, port: int, max_request_bytes: int, tls: Tls | None) -> grpc.Server:
        settings = self._settings
        options = {
            "grpc.so_reuseport": int(settings.workers > 1),
            "grpc.max_receive_message_length": int(max_request_bytes),
            "grpc.compression_enabled_algorithms_bitset": 1,  # None: a request is unpacked before it is measured.
            "grpc.http2.bdp_probe": 0,  # It would widen the window of calls that are still waiting.
            "grpc.http2.lookahead_bytes": STREAM_WINDOW_BYTES,
            "grpc.keepalive_time_ms": _KEEPALIVE_MS,
            "grpc.enable_channelz": 0,  # Nothing reads its books, and each call would pay for them.
        }
        if settings.max_connection_age_seconds:
            options["grpc.max_connection_age_ms"] = max(int(settings.max_connection_age_seconds * 1000), 1)
        # The server's own pool is left to health, which must answer however busy the calls are.
        server = grpc.server(ThreadPoolExecutor(_HEALTH_THREADS, "health"), options=list(options.items()))
        health_pb2_grpc.add_HealthServicer_to_server(self._health, server)
        target = address(settings.host, port)
        try:
            if tls:
                server.add_secure_port(target, tls.credentials())
            else:
                server.add_insecure_port(target)
        except RuntimeError:
            raise ValueError(f"cannot listen on {target}: the port is taken, or gRPC refused the certificate") from None
        return server

    def _readings(self) -> Totals:
        readings: Totals = {
            ("fitcontext.cache.size",): self._handlers.engine.cache_bytes,
            ("fitcontext.in_flight.size",): self._admission.in_flight_bytes,
            ("fitcontext.calls.waiting",): self._calls.waiting,
            ("fitcontext.credentials.stale",): sum(files.is_stale for files in self._credential_files),
        }
        if self._valkey:
            readings["fitcontext.valkey.down",] = int(self._valkey.is_down)
            readings |= {("fitcontext.valkey.entries", name): count for name, count in self._valkey.counts.items()}
        return readings


def _shared_store(settings: ServerSettings) -> ValkeyStore | None:
    if settings.valkey_url is None:
        return None
    url = settings.valkey_url.get_secret_value()
    return ValkeyStore(url, settings.valkey_password_file, settings.valkey_ttl_seconds, settings.valkey_timeout_seconds)


def _tune_interpreter() -> None:
    # A call takes the interpreter's lock some ten times. At the default 5 ms each, one long call stalls all the rest.
    sys.setswitchinterval(0.0005)
    # The caches hold millions of objects and no cycles, and a full collection stops every call while it walks them.
    gc.freeze()
    gc.set_threshold(10_000, 10, 1_000)


def _tune_allocator() -> None:
    """Left to itself, glibc gives each thread a heap, which keeps the copies of the largest request it has seen."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in _MALLOC_OPTIONS.items():
            ctypes.CDLL(None).mallopt(option, value)
