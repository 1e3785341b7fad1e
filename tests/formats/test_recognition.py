from itertools import permutations

import pytest

from fitcontext import FitContextError
from tests.support.chats import rounds
from tests.support.dialects import JSON_DIALECTS


@pytest.mark.parametrize("is_whole", [True, False])
@pytest.mark.parametrize(("real", "given"), list(permutations(JSON_DIALECTS, 2)))
def test_a_request_sent_as_another_format_is_refused_with_its_real_one(client, real, given, is_whole):
    dialect = JSON_DIALECTS[real]
    messages = dialect.user("Read.") + rounds(2, result=10, dialect=dialect)
    with pytest.raises(FitContextError, match="looks like") as refusal:
        client.fit(dialect.request("Be brief.", messages) if is_whole else messages, format=given, budget=1_000)
    assert refusal.value.reason == "WRONG_FORMAT"
    # Three formats write a plain user message alike, so a bare list may be refused before the difference shows.
    alike = {"openai_chat"} if not is_whole and real in ("anthropic", "openai_responses") else set()
    assert refusal.value.details["looksLike"] in {real} | alike


def test_a_chat_with_a_leading_system_message_is_not_anthropic(client):
    chat = JSON_DIALECTS["openai_chat"]
    with pytest.raises(FitContextError, match="looks like openai_chat"):
        client.fit(chat.system("Be brief.") + chat.user("Hello."), format="anthropic", budget=1_000)


@pytest.mark.parametrize(
    ("format", "change", "field"),
    [
        ("openai_responses", {"previous_response_id": "resp_1"}, "previous_response_id"),
        ("openai_responses", {"conversation": {"id": "conv_1"}}, "conversation"),
        ("openai_responses", {"input": [{"type": "item_reference", "id": "msg_1"}]}, "item_reference"),
        ("openai_responses", {"input": [{"id": "msg_1"}]}, "item_reference"),
        ("anthropic", {"thread": {"type": "continue", "previous_message_id": "msg_1"}}, "thread"),
    ],
)
def test_history_on_the_server_is_refused(client, format, change, field):
    request = JSON_DIALECTS[format].request("Be brief.", JSON_DIALECTS[format].user("Hello.")) | change
    with pytest.raises(FitContextError) as refusal:
        client.fit(request, format=format, budget=10_000, extra_tokens=5)
    assert (refusal.value.reason, refusal.value.details["field"]) == ("HISTORY_ON_SERVER", field)


@pytest.mark.parametrize(
    ("format", "change"),
    [
        ("gemini", {"cachedContent": "c/1"}),
        ("gemini", {"config": {"cached_content": "c/1"}}),
        ("openai_responses", {"prompt": {"id": "p"}}),
    ],
)
def test_a_stored_prompt_needs_its_size(client, format, change):
    request = {JSON_DIALECTS[format].key: JSON_DIALECTS[format].user("Hello.")} | change
    with pytest.raises(FitContextError, match="extra_tokens"):
        client.fit(request, format=format, budget=10_000)
    assert client.fit(request, format=format, budget=10_000, extra_tokens=5_000).tokens > 5_000


def test_other_ids_pass(client):
    request = {
        "container": "container_1",
        "thread": {"type": "create"},
        "messages": JSON_DIALECTS["anthropic"].user("Hi"),
    }
    assert client.fit(request, format="anthropic", budget=1_000).body == request
