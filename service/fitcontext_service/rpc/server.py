"""Starts the gRPC server, and drains it on SIGTERM or Ctrl-C."""

import logging
import signal
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.engine.conversation import Call
from fitcontext_service.errors import Reason, Refusal
from fitcontext_service.rpc.handlers import Handlers
from fitcontext_service.rpc.statuses import abort
from fitcontext_service.settings import ServerSettings

SERVICE = pb.DESCRIPTOR.services_by_name["ContextService"]
log = logging.getLogger("fitcontext")


class StartError(Exception):
    """The server cannot start. The message says why."""


def serve(settings: ServerSettings) -> None:
    stopping = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stopping.set())
    handlers = Handlers(settings)
    options = [
        ("grpc.so_reuseport", 0),  # Or a second server would silently share the port.
        ("grpc.max_receive_message_length", int(settings.max_request_size)),
    ]
    server = grpc.server(ThreadPoolExecutor(settings.threads), options=options)
    methods = {
        method.name: grpc.unary_unary_rpc_method_handler(
            _served(getattr(handlers, method.name)),
            getattr(pb, method.input_type.name).FromString,
            getattr(pb, method.output_type.name).SerializeToString,
        )
        for method in SERVICE.methods
    }
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(SERVICE.full_name, methods)])
    checks = health.HealthServicer()
    checks.set(SERVICE.full_name, health_pb2.HealthCheckResponse.SERVING)
    health_pb2_grpc.add_HealthServicer_to_server(checks, server)
    reflection.enable_server_reflection([SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME], server)

    host = f"[{settings.host}]" if ":" in settings.host else settings.host
    try:
        port = server.add_insecure_port(f"{host}:{settings.port}")
    except RuntimeError:
        raise StartError(
            f"cannot listen on {host}:{settings.port}: the port is taken or the address is wrong"
        ) from None
    server.start()
    print(f"fitcontext is listening on {host}:{port}", flush=True)
    stopping.wait()
    checks.enter_graceful_shutdown()
    server.stop(settings.grace_seconds).wait()


def _served(handle: Callable[[Any, Call], Any]) -> Callable[[Any, grpc.ServicerContext], Any]:
    def method(request: Any, context: grpc.ServicerContext) -> Any:
        try:
            return handle(request, Call())
        except Refusal as refusal:
            abort(context, refusal)
        except Exception as error:  # Its text may quote the conversation, so only its type goes anywhere.
            log.error("a call failed with %s", type(error).__name__)
            abort(context, Refusal(Reason.INTERNAL, "the server failed on this request"))

    return method
