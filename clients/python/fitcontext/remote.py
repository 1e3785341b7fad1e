"""Calls to a server: the channel, its credentials, and gRPC's errors as ours."""

import json
import sys
from pathlib import Path
from typing import Any

import grpc

from fitcontext.errors import FitContextError, error_for
from fitcontext.exchanges import Rpc
from fitcontext.options import ClientOptions, FilePath
from fitcontext.v1.context_service_pb2_grpc import ContextServiceStub

# The default balancing, pick_first, keeps one connection, so that one replica's cache stays warm.
_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_retries", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
)
_LOST_CONNECTION = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)


class _Connection:
    def __init__(self, channels: Any, target: str, options: ClientOptions) -> None:
        if tls := options.get("tls"):
            credentials = grpc.ssl_channel_credentials(*map(_read, (tls.ca_file, tls.key_file, tls.cert_file)))
            self.channel = channels.secure_channel(target, credentials, _CHANNEL_OPTIONS)
        else:
            self.channel = channels.insecure_channel(target, _CHANNEL_OPTIONS)
        self._stub = ContextServiceStub(self.channel)  # type: ignore[no-untyped-call]
        self._target, self._token, self._token_file = target, options.get("token"), options.get("token_file")

    def start(self, rpc: Rpc) -> Any:
        headers: dict[str, str] = {}
        # Read at each call, so that the file can be rotated.
        if token := Path(self._token_file).read_text("utf-8-sig") if self._token_file else self._token:
            headers["authorization"] = f"Bearer {token.strip()}"
        if "opentelemetry.trace" in sys.modules:  # Only an application that traces has loaded it.
            from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

            TraceContextTextMapPropagator().inject(headers)
        return getattr(self._stub, rpc.method)(rpc.request, timeout=rpc.timeout, metadata=tuple(headers.items()))

    def error(self, error: Any) -> FitContextError:
        trailers = dict(tuple(error.trailing_metadata() or ()))
        if reason := trailers.get("fitcontext-reason"):
            return error_for(reason, error.details(), json.loads(trailers.get("fitcontext-details", "{}")))
        code = error.code()
        if code is grpc.StatusCode.RESOURCE_EXHAUSTED:  # gRPC itself refuses a request past the size limit.
            return error_for("LIMIT_EXCEEDED", f"the request is too large for the server: {error.details()}")
        reason = "UNAVAILABLE" if code in _LOST_CONNECTION else code.name
        return error_for(reason, f"no answer from fitcontext at {self._target}: {error.details()}")


class Remote:
    def __init__(self, target: str, options: ClientOptions) -> None:
        self._connection = _Connection(grpc, target, options)

    def call(self, rpc: Rpc) -> Any:
        try:
            return self._connection.start(rpc)
        except grpc.RpcError as error:
            raise self._connection.error(error) from None

    def close(self) -> None:
        self._connection.channel.close()


class AsyncRemote:
    def __init__(self, target: str, options: ClientOptions) -> None:
        self._target, self._options = target, options
        self._connection: _Connection | None = None

    async def call(self, rpc: Rpc) -> Any:
        # Made on first use, as a channel belongs to the event loop that is running.
        connection = self._connection = self._connection or _Connection(grpc.aio, self._target, self._options)
        try:
            return await connection.start(rpc)
        except grpc.RpcError as error:
            raise connection.error(error) from None

    async def close(self) -> None:
        if self._connection:
            await self._connection.channel.close()


def _read(path: FilePath | None) -> bytes | None:
    return Path(path).read_bytes() if path else None
