"""Calls to a server: the channel, its credentials, and gRPC's errors as ours."""

import json
import re
import sys
from asyncio import AbstractEventLoop, get_running_loop
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import grpc
lazy from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

from fitcontext.errors import FitContextError, error_for
from fitcontext.exchanges import Rpc
from fitcontext.options import ClientOptions, FilePath
from fitcontext.v1 import context_service_pb2 as pb

# The default balancing, pick_first, keeps one connection, so that one replica's cache stays warm.
_CHANNEL_OPTIONS = (
    ("grpc.max_receive_message_length", -1),
    ("grpc.enable_retries", 0),
    ("grpc.enable_channelz", 0),
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 1000),
    ("grpc.use_local_subchannel_pool", 1),
    ("SingleThreadedUnaryStream", 1),  # Otherwise a second thread hands the answer over.
)
_LOST_CONNECTION = (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.CANCELLED)
_SERVICE = pb.DESCRIPTOR.services_by_name["ContextService"]
_TOKEN = re.compile(r"[!-~]+")


class _Connection:
    def __init__(self, channels: Any, call_kind: str, target: str, options: ClientOptions) -> None:
        self._channels, self._call_kind, self._target, self._tls = channels, call_kind, target, options.get("tls")
        self._token_file, self._token = options.get("token_file"), options.get("token") or ""
        self.opened: list[Any] = []  # Calls may still run on a channel that was replaced.
        self._open(self._read_tls())

    def start(self, rpc: Rpc) -> Any:
        body = rpc.request.SerializeToString()
        headers = {"fitcontext-request-bytes": str(len(body))}  # A server with no room says so before the upload.
        if self._token or self._token_file:
            headers["authorization"] = f"Bearer {self._current_token()}"
        if "opentelemetry.trace" in sys.modules:  # Only an application that traces has loaded it.
            _trace_propagator().inject(headers)
        return self._methods[rpc.method](body, timeout=rpc.timeout, metadata=tuple(headers.items()))

    def error(self, error: Any) -> FitContextError:
        trailers = dict(tuple(error.trailing_metadata() or ()))
        if reason := trailers.get("fitcontext-reason"):
            return error_for(reason, error.details(), json.loads(trailers.get("fitcontext-details", "{}")))
        code = error.code()
        if code is grpc.StatusCode.RESOURCE_EXHAUSTED:  # gRPC itself refuses a request past the size limit.
            return error_for("LIMIT_EXCEEDED", f"the request is too large for the server: {error.details()}")
        if code is grpc.StatusCode.UNAVAILABLE:
            self._take_up_rotated_tls()
        reason = "UNAVAILABLE" if code in _LOST_CONNECTION else code.name
        return error_for(reason, f"no answer from fitcontext at {self._target}: {error.details()}")

    def _open(self, pems: list[bytes | None] | None) -> None:
        if pems:
            channel = self._channels.secure_channel(self._target, grpc.ssl_channel_credentials(*pems), _CHANNEL_OPTIONS)
        else:
            channel = self._channels.insecure_channel(self._target, _CHANNEL_OPTIONS)
        self.opened.append(channel)
        self._pems = pems
        self._methods = {
            method.name: getattr(channel, self._call_kind)(
                f"/{_SERVICE.full_name}/{method.name}",
                response_deserializer=getattr(pb, method.output_type.name).FromString,
                _registered_method=True,  # As in generated stubs.
            )
            for method in _SERVICE.methods
        }

    def _read_tls(self) -> list[bytes | None] | None:
        tls = self._tls
        if tls and bool(tls.key_file) != bool(tls.cert_file):
            raise ValueError("cert_file and key_file go together")
        return [_read(path) for path in (tls.ca_file, tls.key_file, tls.cert_file)] if tls else None

    def _take_up_rotated_tls(self) -> None:
        """A channel keeps the files that it was made with, so when it cannot connect the retry gets the new ones."""
        with suppress(OSError):
            if (pems := self._read_tls()) != self._pems:
                self._open(pems)

    def _current_token(self) -> str:
        """The file is read at each call, so that it can be rotated. While it is gone or empty the last token stands."""
        token = self._token.strip()
        if self._token_file:
            try:
                token = Path(self._token_file).read_bytes().decode("utf-8-sig", "replace").strip() or token
            except OSError:
                if not token:
                    raise
        if not _TOKEN.fullmatch(token):  # gRPC's own error for a bad header would quote it.
            raise FitContextError("the token must be one word of ASCII, alone in its file", "UNAUTHENTICATED")
        self._token = token
        return token


class Remote:
    def __init__(self, target: str, options: ClientOptions) -> None:
        # On the wire a stream of one answer is a unary call. It lets this thread work between sending and receiving.
        self._connection = _Connection(grpc, "unary_stream", target, options)

    def call(self, rpc: Rpc) -> Any:
        try:
            answers = self._connection.start(rpc)
            rpc.meanwhile()
            [answer] = answers
        except grpc.RpcError as error:
            raise self._connection.error(error) from None
        return answer

    def close(self) -> None:
        for channel in self._connection.opened:
            channel.close()


class AsyncRemote:
    def __init__(self, target: str, options: ClientOptions) -> None:
        self._target, self._options = target, options
        self._connections: dict[AbstractEventLoop, _Connection] = {}  # A channel belongs to the loop that made it.

    async def call(self, rpc: Rpc) -> Any:
        loop = get_running_loop()
        if (connection := self._connections.get(loop)) is None:
            connection = self._connections[loop] = _Connection(grpc.aio, "unary_unary", self._target, self._options)
            for other in list(self._connections):
                if other.is_closed() and (abandoned := self._connections.pop(other, None)):
                    await _close(abandoned)
        try:
            return await connection.start(rpc)
        except grpc.RpcError as error:
            raise connection.error(error) from None

    async def close(self) -> None:
        for connection in list(self._connections.values()):
            await _close(connection)


async def _close(connection: _Connection) -> None:
    for channel in connection.opened:
        await channel.close()


def _read(path: FilePath | None) -> bytes | None:
    return Path(path).read_bytes() if path else None


@cache
def _trace_propagator() -> TraceContextTextMapPropagator:
    return TraceContextTextMapPropagator()
