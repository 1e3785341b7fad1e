"""A refusal as a gRPC status: a code, an ErrorInfo, and the same again in plain trailers."""

import json
from typing import NoReturn

import grpc
from google.rpc import error_details_pb2, status_pb2

from fitcontext_service.errors import Reason, Refusal

_CODES = {
    Reason.CONTEXT_TOO_LONG: grpc.StatusCode.OUT_OF_RANGE,
    Reason.HISTORY_ON_SERVER: grpc.StatusCode.FAILED_PRECONDITION,
    Reason.UNAUTHENTICATED: grpc.StatusCode.UNAUTHENTICATED,
    Reason.OVERLOADED: grpc.StatusCode.UNAVAILABLE,
    Reason.INTERNAL: grpc.StatusCode.INTERNAL,
}


def status_code(reason: Reason) -> grpc.StatusCode:
    return _CODES.get(reason, grpc.StatusCode.INVALID_ARGUMENT)


def abort(context: grpc.ServicerContext, refusal: Refusal) -> NoReturn:
    code = status_code(refusal.reason)
    status = status_pb2.Status(code=code.value[0], message=str(refusal))
    info = error_details_pb2.ErrorInfo(reason=refusal.reason.name, domain="fitcontext", metadata=refusal.details)
    status.details.add().Pack(info)
    context.set_trailing_metadata(
        (
            ("grpc-status-details-bin", status.SerializeToString()),
            ("fitcontext-reason", refusal.reason.name),
            ("fitcontext-details", json.dumps(refusal.details)),
        )
    )
    context.abort(code, str(refusal))
