"""The way of a call through the server: a thread, authentication, admission, its handler, then telemetry."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, NoReturn

import grpc
from google.protobuf.message import DecodeError
from grpc_health.v1 import health
from grpc_reflection.v1alpha import reflection, reflection_pb2

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.engine.conversation import Call
from fitcontext_service.errors import Reason, Refusal
from fitcontext_service.rpc.handlers import Handlers
from fitcontext_service.rpc.server.limits.admission import SIZE_HEADER, Admission, is_declared_large, overloaded
from fitcontext_service.rpc.server.limits.lanes import MAX_WAITING_LARGE_CALLS, MAX_WAITING_STEPS, Lane, giving_way
from fitcontext_service.rpc.server.limits.message_room import MessageRoom
from fitcontext_service.rpc.server.security.auth import Authenticator
from fitcontext_service.rpc.server.statuses import abort, status_code
from fitcontext_service.rpc.server.telemetry.recording import CallRecord, Telemetry
from fitcontext_service.rpc.server.wire import request_type
from fitcontext_service.settings import ServerSettings

SERVICE = pb.DESCRIPTOR.services_by_name["ContextService"]
_REFLECTION = f"{reflection.SERVICE_NAME}/ServerReflectionInfo"
_SIDE_THREADS = 4


class _Method(NamedTuple):
    name: str
    request_type: Any
    handle: Callable[[Any, Call], Any]


class _Abandoned(BaseException):
    """The caller has gone. Not an Exception, so that nothing on the way up takes it for bad input."""


class Calls(grpc.GenericRpcHandler):
    """Serves every method but health.

    The unary methods are declared to gRPC as taking a stream of bytes. On the wire that is the same, and it lets us
    choose whether and when a request is received and parsed.
    """

    def __init__(
        self,
        handlers: Handlers,
        settings: ServerSettings,
        auth: Authenticator,
        admission: Admission,
        telemetry: Telemetry,
    ) -> None:
        self._auth, self._admission, self._telemetry = auth, admission, telemetry
        self._steps = Lane("step", settings.threads, MAX_WAITING_STEPS)
        self._large = Lane("large", settings.threads, MAX_WAITING_LARGE_CALLS)
        self._message_room = MessageRoom(settings.max_messages)
        self._methods: dict[str, tuple[dict[Lane, Any], Any]] = {}
        refusing = ThreadPoolExecutor(1, "refusal")
        for described in SERVICE.methods:
            name = f"{SERVICE.full_name}/{described.name}"
            method = _Method(name, request_type(described.input_type.full_name), getattr(handlers, described.name))
            self._methods[f"/{name}"] = (
                {
                    lane: grpc.stream_unary_rpc_method_handler(_run_in(lane.pool, self._serve, lane, method))
                    for lane in (self._steps, self._large)
                },
                grpc.stream_unary_rpc_method_handler(_run_in(refusing, self._turn_away, name)),
            )
        # Tools keep a reflection stream open while they call, so it must take no thread from calls or from health.
        describer = reflection.ReflectionServicer([SERVICE.full_name, health.SERVICE_NAME, reflection.SERVICE_NAME])
        self._reflection: Any = grpc.stream_stream_rpc_method_handler(
            _run_in(ThreadPoolExecutor(_SIDE_THREADS, "reflection"), self._reflect, describer),
            response_serializer=reflection_pb2.ServerReflectionResponse.SerializeToString,
        )

    @property
    def waiting(self) -> int:
        return len(self._steps.arrivals) + len(self._large.arrivals)

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> Any:
        """gRPC calls this from its one polling thread, as each call arrives."""
        path = handler_call_details.method
        if path not in self._methods:
            return self._reflection if path == f"/{_REFLECTION}" else None
        serve, turn_away = self._methods[path]
        lane = self._large if is_declared_large(handler_call_details.invocation_metadata) else self._steps
        if len(lane.arrivals) >= lane.max_waiting:
            return turn_away
        lane.arrivals.append(time.perf_counter())
        return serve[lane]

    def _serve(self, lane: Lane, method: _Method, requests: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
        lane.running.add(context)
        record = CallRecord(method.name, lane.arrivals.popleft(), dict(context.invocation_metadata()))
        try:
            answer = self._answer(method, requests, context, record)
        except Refusal as refusal:
            self._refuse(record, context, refusal)
        except _Abandoned, grpc.RpcError:
            code = grpc.StatusCode.CANCELLED if context.time_remaining() else grpc.StatusCode.DEADLINE_EXCEEDED
            record.status = code.name
            self._telemetry.record(record)
            context.abort(code, "the call was given up")
        except BaseException as error:  # A panic in a native library is no Exception.
            record.error = error
            self._refuse(record, context, Refusal(Reason.INTERNAL, "the server failed on this request"))
        finally:
            lane.running.discard(context)
        self._telemetry.record(record)
        return answer

    def _answer(
        self, method: _Method, requests: Iterator[bytes], context: grpc.ServicerContext, record: CallRecord
    ) -> bytes:
        key_space, record.caller = self._auth.identify(record.headers, context)
        body, reserved = self._admission.receive(requests, record.headers.get(SIZE_HEADER))
        checkpoint = partial(_stop_if_abandoned, context)
        if not reserved:
            record.request = _parse(method.request_type, body)
            return _handle(method, record, Call(key_space, checkpoint))
        self._steps.running.discard(context)  # A large call that declared no size came by that lane.
        try:
            with self._message_room.taken_for(reserved, checkpoint):
                record.request = _parse(method.request_type, body)
                del body
                return _handle(method, record, Call(key_space, giving_way(self._steps, checkpoint)))
        finally:
            if not context.add_callback(release := partial(self._admission.release, reserved)):
                release()

    def _turn_away(self, name: str, _: Iterator[bytes], context: grpc.ServicerContext) -> bytes:
        self._refuse(CallRecord(name, time.perf_counter(), dict(context.invocation_metadata())), context, overloaded())

    def _reflect(self, describer: Any, requests: Iterator[bytes], context: grpc.ServicerContext) -> Iterator[Any]:
        record = CallRecord(_REFLECTION, time.perf_counter(), dict(context.invocation_metadata()))
        try:
            self._auth.identify(record.headers, context)
            parsed = (_parse(reflection_pb2.ServerReflectionRequest, body) for body in requests)
            yield from describer.ServerReflectionInfo(parsed, context)
        except Refusal as refusal:
            self._refuse(record, context, refusal)

    def _refuse(self, record: CallRecord, context: grpc.ServicerContext, refusal: Refusal) -> NoReturn:
        record.status, record.reason, record.response = status_code(refusal.reason).name, refusal.reason, None
        self._telemetry.record(record)
        # Tracebacks and frames make cycles, which would hold the request until the collector next runs.
        record.request = record.error = refusal.__traceback__ = refusal.__context__ = None
        abort(context, refusal)


def _run_in(pool: ThreadPoolExecutor, behaviour: Callable[..., Any], *arguments: Any) -> Any:
    bound: Any = partial(behaviour, *arguments)
    bound.experimental_thread_pool = pool
    return bound


def _parse(message_type: Any, body: bytes) -> Any:
    try:
        return message_type.FromString(body)
    except DecodeError, UnicodeDecodeError:
        problem = f"the request is not a {message_type.DESCRIPTOR.full_name} in protobuf, with its strings in UTF-8"
        raise Refusal(Reason.MALFORMED, problem) from None


def _handle(method: _Method, record: CallRecord, call: Call) -> bytes:
    record.response = method.handle(record.request, call)
    return record.response.SerializeToString()  # type: ignore[no-any-return]


def _stop_if_abandoned(context: grpc.ServicerContext) -> None:
    if not context.is_active():
        raise _Abandoned
