"""Each refusal names its cause, quotes nothing of the conversation, and leaves the server serving."""

import json

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2

from fitcontext import FitContextError
from fitcontext.v1 import context_service_pb2 as pb
from fitcontext.v1.context_service_pb2_grpc import ContextServiceStub

SECRET = "hunter2"
TASK = {"role": "user", "content": SECRET}


@pytest.fixture
def stub(server):
    with grpc.insecure_channel(server.target) as channel:
        yield ContextServiceStub(channel)


@pytest.mark.parametrize(
    ("format", "message", "field"),
    [
        ("openai_chat", SECRET, None),
        ("openai_chat", {"role": SECRET}, "role"),
        ("openai_chat", {"role": "user", "content": 7}, "content"),
        ("openai_chat", {"role": "user", "content": [{"type": "text", "text": [SECRET]}]}, "content[0].text"),
        ("openai_chat", {"role": "assistant", "tool_calls": [{"id": SECRET}]}, "tool_calls[0].function"),
        ("anthropic", {"role": "user", "content": [{"type": "tool_result"}]}, "content[0].tool_use_id"),
        ("openai_responses", {"type": "function_call_output", "output": 7}, "output"),
    ],
)
def test_a_message_of_the_wrong_shape(remote, format, message, field):
    with pytest.raises(FitContextError, match="message 1") as refusal:
        remote.fit([TASK, message], format=format, budget=1_000)
    assert (refusal.value.reason, refusal.value.details.get("field")) == ("MALFORMED", field)
    assert SECRET not in f"{refusal.value} {refusal.value.details}"
    assert remote.fit([TASK], format=format, budget=1_000).body == [TASK]


@pytest.mark.parametrize(
    ("conversation", "reason", "words"),
    [
        ({"request_json": f'{{"messages":\n [{SECRET}]}}'}, "MALFORMED", "not valid JSON at line 2, column 3"),
        ({"request_json": f'["{SECRET}"]'}, "MALFORMED", "must be a JSON object"),
        ({"request_json": '{"messages": []}'}, "MALFORMED", "at least one message"),
        ({"request_json": '{"messages": [' + "[" * 100_000}, "LIMIT_EXCEEDED", "nesting"),
        ({"entries": [{"json": b'"\xff"'}]}, "MALFORMED", "message 0: not UTF-8"),
        ({"entries": [{"sha256": b"short"}]}, "MALFORMED", "message 0, field sha256"),
        ({"entries": [{"sha256": bytes(32) * 250_001}]}, "LIMIT_EXCEEDED", "max_messages"),
        ({"entries": [{"message": {}}]}, "MALFORMED", "field json"),
        ({"entries": [{"json": b"{}"}], "envelope": b"[]"}, "MALFORMED", "field envelope"),
        ({"request_json": json.dumps({"messages": [TASK]}), "tokenizer": SECRET}, "UNKNOWN_TOKENIZER", "o200k_base"),
        ({"request_json": json.dumps({"messages": [TASK]}), "format": 0}, "MALFORMED", "field format"),
    ],
)
def test_a_bad_conversation_from_a_bare_stub(stub, conversation, reason, words):
    with pytest.raises(grpc.RpcError) as refusal:
        stub.FitContext(pb.FitContextRequest(conversation={"format": "FORMAT_OPENAI_CHAT"} | conversation, budget=100))
    trailers, info = dict(refusal.value.trailing_metadata()), error_details_pb2.ErrorInfo()
    status_pb2.Status.FromString(trailers["grpc-status-details-bin"]).details[0].Unpack(info)
    assert refusal.value.code() is grpc.StatusCode.INVALID_ARGUMENT
    assert info.reason == trailers["fitcontext-reason"] == reason
    assert words in refusal.value.details()
    assert SECRET not in f"{refusal.value.details()} {trailers}"


def test_too_long_is_out_of_range_with_its_details(stub):
    conversation = {"format": "FORMAT_OPENAI_CHAT", "request_json": json.dumps({"messages": [TASK]})}
    with pytest.raises(grpc.RpcError) as refusal:
        stub.FitContext(pb.FitContextRequest(conversation=conversation, budget=2))
    details = json.loads(dict(refusal.value.trailing_metadata())["fitcontext-details"])
    assert refusal.value.code() is grpc.StatusCode.OUT_OF_RANGE
    assert int(details["minBudget"]) > int(details["budget"]) == 2


def test_plain_mode_gives_back_every_digit(stub):
    numbers = '"n":[0.10000000000000000000001,1e400,-1.50,123456789012345678901234567890]'
    call = '{"role":"assistant","tool_calls":[{"id":"1","function":{"name":"read","arguments":"{}"}}]}'
    for text in ("word", "\\ud835"):
        result = f'{{"role":"tool","tool_call_id":"1","content":"{text * 9000}",{numbers}}}'
        request_json = f'{{{numbers},"messages":[{json.dumps(TASK)},{call},{result}]}}'
        conversation = {"format": "FORMAT_OPENAI_CHAT", "request_json": request_json}
        cut = stub.FitContext(pb.FitContextRequest(conversation=conversation, budget=500)).fit
        assert (cut.stage, cut.request_json.count(numbers)) == (pb.STAGE_TRUNCATE, 2)
        assert (
            stub.FitContext(pb.FitContextRequest(conversation=conversation, budget=10**6)).fit.request_json
            == request_json
        )
