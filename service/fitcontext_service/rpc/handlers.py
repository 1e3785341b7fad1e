"""The contract's three methods. The server, the command line and the in-process client all call these."""

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.cache.facts_cache import SharedStore
from fitcontext_service.engine.conversation import BodiesNeeded, Call
from fitcontext_service.engine.core import Engine
from fitcontext_service.errors import limit_exceeded, malformed
from fitcontext_service.feedback.errors import classify_error
from fitcontext_service.fitting.policy import AGENT_NOTICE
from fitcontext_service.rpc import responses
from fitcontext_service.rpc.requests import read_conversation, read_order
from fitcontext_service.settings import EngineSettings


class Handlers:
    """Each raises a Refusal for a request that it will not answer."""

    def __init__(self, settings: EngineSettings, shared: SharedStore | None = None) -> None:
        self.engine = Engine(settings, shared)
        self._max_messages = settings.max_messages

    def FitContext(self, request: pb.FitContextRequest, call: Call) -> pb.FitContextResponse:
        order = read_order(request)
        conversation, fields = read_conversation(request.conversation, call, self._max_messages)
        response, is_delta = pb.FitContextResponse(), not fields
        if is_delta:
            response.digests.entries = b"".join(map(conversation.digest, conversation.bodies))
            response.digests.envelope = conversation.envelope_digest
        try:
            fitted = self.engine.fit(conversation, order, request.held_edit_ids if is_delta else ())
        except BodiesNeeded as needed:
            response.bodies_needed.CopyFrom(pb.BodiesNeeded(indexes=needed.indexes, envelope=needed.envelope))
            return response
        fit, view = response.fit, fitted.outcome.view
        responses.write_summary(fit, fitted)
        if order.policy.agent_notice:
            fit.agent_notice = AGENT_NOTICE
        if is_delta:
            responses.write_delta(fit, fitted, conversation)
        elif view.edit_ids or view.layout.dropped or fitted.envelope_edit:
            fit.request_json = responses.whole_request(fitted, conversation, fields).decode()
        else:
            fit.request_json = request.conversation.request_json
        return response

    def EstimateTokens(self, request: pb.EstimateTokensRequest, call: Call) -> pb.EstimateTokensResponse:
        match request.WhichOneof("input"):
            case "texts":
                texts = request.texts
                if len(texts.texts) > self._max_messages:
                    raise limit_exceeded("max_messages", self._max_messages)
                estimate = self.engine.estimate_texts(texts.texts, texts.model, texts.tokenizer, call)
            case "conversation":
                try:
                    conversation, _ = read_conversation(request.conversation, call, self._max_messages)
                    estimate = self.engine.estimate(conversation)
                except BodiesNeeded as needed:
                    bodies = pb.BodiesNeeded(indexes=needed.indexes, envelope=needed.envelope)
                    return pb.EstimateTokensResponse(bodies_needed=bodies)
            case _:
                raise malformed("conversation", "must be set, or else texts")
        response = pb.EstimateTokensResponse()
        responses.write_estimate(response.estimate, estimate)
        return response

    def ClassifyError(self, request: pb.ClassifyErrorRequest, call: Call) -> pb.ClassifyErrorResponse:
        diagnosis = classify_error(request.http_status or None, request.text)
        return pb.ClassifyErrorResponse(
            kind=f"ERROR_KIND_{diagnosis.kind.name}",
            retryable=diagnosis.retryable,
            alert=diagnosis.alert,
            limit=diagnosis.limit,
            actual=diagnosis.actual,
            user_message=diagnosis.user_message,
        )
