"""From the engine's answers to the contract's responses."""

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.engine.conversation import Conversation
from fitcontext_service.engine.core import Estimate, Fitted
from fitcontext_service.engine.step import CursorStatus
from fitcontext_service.engine.views import EDITED
from fitcontext_service.fitting.layout import Stage
from fitcontext_service.formats import json_text
from fitcontext_service.rpc.requests import MAX_INT32, TYPED

_STAGES = {stage: getattr(pb, f"STAGE_{stage.name}") for stage in Stage}
_CURSOR_STATUSES = {status: getattr(pb, f"CURSOR_STATUS_{status.name}") for status in CursorStatus}


def write_summary(fit: pb.Fit, fitted: Fitted) -> None:
    outcome, layout = fitted.outcome, fitted.outcome.view.layout
    fit.stage = _STAGES[layout.stage]
    fit.tokens, fit.tokens_before = outcome.tokens, min(outcome.tokens_before, MAX_INT32)
    fit.cleared_indexes.extend(layout.cleared)
    fit.shortened_indexes.extend(layout.shortened)
    for start, end in layout.dropped:
        fit.dropped_ranges.add(start=start, end=end)
    fit.prefix_changed, fit.cache_hit_count = outcome.prefix_changed, fitted.cache_hits
    fit.cursor, fit.cursor_status = outcome.cursor, _CURSOR_STATUSES[outcome.cursor_status]


def write_delta(fit: pb.Fit, fitted: Fitted, conversation: Conversation) -> None:
    view = fitted.outcome.view
    fit.view.extend([*view.indexes, *range(view.length, len(conversation))])
    fit.edit_ids.extend(view.edit_ids)
    if fitted.envelope_edit:
        fit.envelope_edit.id = fitted.envelope_edit.id
        fit.envelope_edit.path.extend(fitted.envelope_edit.path)
    for id, body in fitted.new_edits.items():
        sources = [index for index, _ in view.edits.get(id, ())]
        if conversation.format is TYPED:
            fit.new_edits.add(id=id, source_indexes=sources).message.ParseFromString(body)
        else:
            fit.new_edits.add(id=id, source_indexes=sources, json=body)


def whole_request(fitted: Fitted, conversation: Conversation, fields: dict[str, bytes]) -> bytes:
    """Does for a caller in plain mode what the clients do with a delta."""
    view, bodies = fitted.outcome.view, conversation.bodies
    if view.edit_ids or view.layout.dropped:
        edits = (fitted.new_edits[id] for id in view.edit_ids)
        indexes = (*view.indexes, *range(view.length, len(conversation)))
        messages = [next(edits) if index == EDITED else bodies[index] for index in indexes]
        fields = fields | {conversation.format.messages_key: json_text.join_array(messages)}
    if fitted.envelope_edit:
        fields = _with_value(fields, fitted.envelope_edit.path, fitted.new_edits[fitted.envelope_edit.id])
    return json_text.join_object(fields)


def write_estimate(answer: pb.Estimate, estimate: Estimate) -> None:
    answer.tokens, answer.margin_tokens = min(estimate.tokens, MAX_INT32), min(estimate.margin_tokens, MAX_INT32)
    shares = estimate.entry_tokens
    answer.entry_tokens.extend(shares if estimate.tokens <= MAX_INT32 else [min(share, MAX_INT32) for share in shares])
    answer.tokenizer, answer.exact = estimate.tokenizer.name, estimate.tokenizer.exact


def _with_value(fields: dict[str, bytes], path: tuple[str, ...], value: bytes) -> dict[str, bytes]:
    if path[1:]:
        inner = json_text.load(fields.get(path[0], b"{}")) or {}
        inner = {key: json_text.dump(item) for key, item in inner.items()}
        value = json_text.join_object(_with_value(inner, path[1:], value))
    return fields | {path[0]: value}
