"""Long work asks, again and again, whether its caller is still waiting."""

import json

import pytest

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.engine.conversation import Call
from fitcontext_service.rpc.handlers import Handlers
from fitcontext_service.settings import EngineSettings
from tests.support.chats import rounds, user


class GaveUp(Exception):
    pass


def giving_up_after(checks):
    left = iter(range(checks))

    def checkpoint():
        if next(left, None) is None:
            raise GaveUp

    return Call(checkpoint=checkpoint)


def test_a_long_list_of_texts_is_not_counted_to_its_end():
    request = pb.EstimateTokensRequest(texts=pb.Texts(texts=["word"] * 2_000))
    with pytest.raises(GaveUp):
        Handlers(EngineSettings()).EstimateTokens(request, giving_up_after(1))


def test_giving_up_at_any_point_leaves_the_caches_right():
    body = json.dumps({"messages": user("task") + rounds(1_100, result=5)})
    conversation = pb.Conversation(format=pb.FORMAT_OPENAI_CHAT, request_json=body, tokenizer="script")
    request = pb.FitContextRequest(conversation=conversation, budget=40_000)
    expected = Handlers(EngineSettings()).FitContext(request, Call()).fit
    for checks in range(8):  # Through counting, pricing and indexing.
        handlers = Handlers(EngineSettings())
        with pytest.raises(GaveUp):
            handlers.FitContext(request, giving_up_after(checks))
        fit = handlers.FitContext(request, Call()).fit
        assert (fit.request_json, fit.cursor) == (expected.request_json, expected.cursor)
