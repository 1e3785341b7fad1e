"""A typed message means the same however it is held."""

import random

import pytest
from google.protobuf.json_format import MessageToDict

from fitcontext import FitContextError
from fitcontext.typed import typed_message
from fitcontext.v1 import context_service_pb2 as pb

LEAVES = (
    {"text": "привет"},
    {"text": ""},
    {"extra": b"\xff\x00"},
    {"tool_call": {}},
    {"tool_call": {"id": "a", "name": "read", "arguments_json": "{}"}},
    {"reasoning": {"text": "hm", "signature": b"abcd"}},
    {"media": {"mime_type": "image/png", "data": b"\x89PNG", "tokens": 0}},
    {"media": {"uri": "file:chart.png"}},
)


@pytest.mark.parametrize("seed", range(50))
def test_objects_and_both_spellings_of_a_dict_agree(seed):
    rng = random.Random(seed)
    result = {"tool_result": {"call_id": "a", "parts": rng.sample(LEAVES, 2), "is_error": rng.random() < 0.5}}
    fields = {"role": rng.choice(["ROLE_USER", pb.ROLE_TOOL]), "parts": rng.sample([*LEAVES, result], 3)}
    message = pb.Message(**fields)
    for held in (message, fields, MessageToDict(message), MessageToDict(message, preserving_proto_field_name=True)):
        assert typed_message(held) == message


@pytest.mark.parametrize(
    "parts",
    [
        [{"text": "secret", "tool_call": {"id": "a"}}],
        [{"tool_result": {"parts": [{"text": "secret", "media": {}}]}}],
        [{"media": {"data": b"secret", "uri": "file:secret"}}],
        [{"txet": "secret"}],
        [{"text": 1}],
        [{"media": 1}],
        {"text": "secret"},
        "secret",
    ],
)
def test_a_dict_that_would_lose_something_is_refused(client, parts):
    with pytest.raises(FitContextError) as caught:
        client.estimate([{"role": "ROLE_USER", "parts": parts}], format="typed")
    assert caught.value.reason == "MALFORMED"
    assert "message 0" in str(caught.value)
    assert "secret" not in str(caught.value)


def test_an_iterator_of_parts_is_not_used_up(client):
    parts = iter([{"text": "Hello"}])
    with pytest.raises(FitContextError, match="iterator"):
        client.estimate([{"role": "ROLE_USER", "parts": parts}], format="typed")
    assert list(parts) == [{"text": "Hello"}]
