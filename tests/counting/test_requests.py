import base64
import random

import pytest

from tests.support.chats import SCRIPT, rounds, user

SCHEMA = {"type": "object", "properties": {"shelf": {"type": "string"}}, "required": ["shelf"]}
TOOL = {"name": "read_shelf", "description": "Read the record of one shelf.", "input_schema": SCHEMA}
QUESTION = {"role": "user", "content": "Which shelves are empty?"}
MODELS = ["gpt-4o", "claude-sonnet-4-5", "claude-opus-5", "gemini-2.5-flash", "deepseek-chat", "grok-4.3", "other"]


@pytest.fixture
def count(client):
    def tokens(model, messages=(QUESTION,), format="anthropic", **fields):
        key = {"openai_responses": "input", "gemini": "contents"}.get(format, "messages")
        return client.estimate({key: list(messages), **fields}, format=format, model=model).tokens

    return tokens


def test_openai_chat_has_the_published_overheads(count):
    # Three tokens and the role for each message, and three for the reply.
    assert count("gpt-4o", [{"role": "user", "content": "hello"}], "openai_chat") == 8


def test_openais_margin_is_small_and_the_script_rule_has_none(client):
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": "word" + " word" * 292}]}
    assert client.fit(body, format="openai_chat", budget=1000).tokens == 300 + 3 + 8
    assert client.fit(body, format="openai_chat", budget=1000, tokenizer="script").tokens == 366 + 7


@pytest.mark.parametrize("model", MODELS)
def test_plain_text_costs_the_same_in_every_format(count, model):
    turns = [("user", "Count the pears."), ("assistant", "Twelve crates."), ("user", "And plums?")]
    plain = [{"role": role, "content": text} for role, text in turns]
    blocks = [{"role": role, "content": [{"text": text}]} for role, text in turns]
    parts = [{"role": role.replace("assistant", "model"), "parts": [{"text": text}]} for role, text in turns]
    assert {
        count(model, plain, "anthropic", system="Be brief."),
        count(model, plain, "openai_responses", instructions="Be brief."),
        count(model, blocks, "bedrock", system=[{"text": "Be brief."}]),
        count(model, parts, "gemini", systemInstruction="Be brief."),
    } == {count(model, [{"role": "system", "content": "Be brief."}, *plain], "openai_chat")}


@pytest.mark.parametrize("model", MODELS)
def test_joining_two_messages_costs_no_more_than_keeping_them_apart(count, model):
    rng = random.Random(1)
    words = ["Check", "the", "shelf.", "42", "полка", "货架。", "{x}", "ok?", "Plums", "def f():", "🙂"]
    for _ in range(60):
        texts = [" ".join(rng.choices(words, k=rng.randint(1, 6))) for _ in range(2)]
        apart = count(model, [{"role": "user", "content": text} for text in texts], "openai_chat")
        assert count(model, [{"role": "user", "content": "\n\n".join(texts)}], "openai_chat") <= apart


def test_a_request_that_names_no_model_gets_its_formats_family(client):
    assert client.estimate({"messages": [QUESTION]}, format="anthropic").tokenizer == "claude47"
    assert client.estimate({"contents": "Hello"}, format="gemini").tokenizer == "gemini"
    assert client.estimate({"messages": [QUESTION]}, format="openai_chat").tokenizer == "generic"


def test_claudes_hidden_prompts_count(count):
    model = "claude-sonnet-4-5"
    bare, with_tool = count(model), count(model, tools=[TOOL])
    assert 496 + 40 < with_tool - bare < 496 + 70
    assert count(model, tools=[TOOL], tool_choice={"type": "any"}) - with_tool == 588 - 496
    assert count(model, thinking={"type": "enabled", "budget_tokens": 1024}) - bare == 29
    assert 125 < count(model, output_config={"format": {"type": "json_schema", "schema": SCHEMA}}) - bare < 170
    assert count(model, tools=[TOOL, {"type": "web_search_20250305", "name": "web_search"}]) - with_tool > 2000


def test_citations_bring_a_hidden_prompt(count):
    def cost(enabled):
        source = {"type": "text", "media_type": "text/plain", "data": "Shelf 4 is empty."}
        document = {"type": "document", "source": source, "citations": {"enabled": enabled}}
        return count("claude-haiku-4-5", [{"role": "user", "content": [document]}])

    assert cost(True) - cost(False) == 590


def test_a_deferred_tool_counts_once_it_is_loaded(count):
    deferred = TOOL | {"name": "audit", "description": "word " * 500, "defer_loading": True}
    loaded = {"type": "tool_result", "tool_use_id": "a", "content": [{"type": "tool_reference", "tool_name": "audit"}]}
    search = [
        QUESTION,
        {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "read_shelf", "input": {}}]},
        {"role": "user", "content": [loaded]},
    ]
    model = "claude-sonnet-4-6"
    assert count(model, tools=[TOOL, deferred]) == count(model, tools=[TOOL])
    assert count(model, search, tools=[TOOL, deferred]) - count(model, search, tools=[TOOL]) > 400


def test_arguments_cost_the_same_as_an_object_or_as_a_string(count):
    use = {"type": "tool_use", "id": "a", "name": "move", "input": {"from": {"bay": 1}, "to": 2}}
    call = {"id": "a", "type": "function", "function": {"name": "move", "arguments": '{"from":{"bay":1},"to":2}'}}
    direct = count("claude-opus-5", [QUESTION, {"role": "assistant", "content": [use]}])
    assert count("claude-opus-5", [QUESTION, {"role": "assistant", "tool_calls": [call]}], "openai_chat") == direct


def test_old_thinking_counts_only_where_it_is_kept(count):
    def cost(model, **fields):
        thinking = {"type": "thinking", "thinking": "A summary.", "signature": "s" * 4200}
        answer = {"type": "text", "text": "None."}
        histories = [[QUESTION, {"role": "assistant", "content": c}, QUESTION] for c in ([thinking, answer], [answer])]
        return count(model, histories[0], **fields) - count(model, histories[1], **fields)

    assert cost("claude-sonnet-4-5") == 0
    assert cost("claude-sonnet-4-6") == 840
    keep_all = {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]}
    assert cost("claude-sonnet-4-5", context_management=keep_all) == 840


def test_encrypted_reasoning_counts_beyond_its_seal(count):
    def cost(size):
        return count("gpt-5", [QUESTION, {"type": "reasoning", "encrypted_content": "e" * size}], "openai_responses")

    assert cost(100) == cost(900)
    assert cost(10_900) - cost(900) == 2100


def test_a_text_document_is_counted_as_its_text(client, count):
    text = "\n".join(f"{n},{n * 7919 % 1000},{n % 3}" for n in range(500))
    file = {"type": "input_file", "file_data": "data:text/csv;base64," + base64.b64encode(text.encode()).decode()}
    [expected] = client.estimate_texts([text], tokenizer="o200k_base")
    assert 0 < count("gpt-4o", [{"role": "user", "content": [file]}], "openai_responses") - expected < 50


def test_the_script_rule_prices_a_round_alike_for_every_model(client):
    models = ("gpt-4o", "claude-opus-4-6", "deepseek-chat", "unheard-of")
    estimates = [client.estimate(user("task") + rounds(2), **SCRIPT | {"model": model}) for model in models]
    assert {tuple(estimate.message_tokens) for estimate in estimates} == {tuple(estimates[-1].message_tokens)}
    assert {estimate.margin_tokens for estimate in estimates} == {0}


@pytest.mark.parametrize(("mime_type", "more"), [("video/mp4", 300 * (280 - 70)), ("application/pdf", 10 * 560)])
def test_geminis_request_wide_high_resolution_raises_the_price_of_media(count, mime_type, more):
    # Enough messages for the engine to keep the history, which must not be reused at the other price.
    messages = [{"parts": [{"fileData": {"mimeType": mime_type, "fileUri": "files/a"}}]}] + ["More."] * 20
    usual = count("gemini-3-flash", messages, "gemini")
    high = count("gemini-3-flash", messages, "gemini", generationConfig={"mediaResolution": "MEDIA_RESOLUTION_HIGH"})
    assert high - usual == more
