import pytest
from anthropic.types import Usage
from google.genai.types import GenerateContentResponseUsageMetadata
from openai.types import CompletionUsage

from fitcontext_service.feedback.usage import reported_input_tokens

ANTHROPIC = {"input_tokens": 100, "cache_read_input_tokens": 700, "cache_creation_input_tokens": 200}
GEMINI = GenerateContentResponseUsageMetadata(prompt_token_count=1000, cached_content_token_count=700)
REPORTS_OF_1000 = {
    "openai_chat": CompletionUsage(
        prompt_tokens=1000, completion_tokens=5, total_tokens=1005, prompt_tokens_details={"cached_tokens": 700}
    ).model_dump(),
    "litellm": {"prompt_tokens": 1000, "cache_read_input_tokens": 700, "cache_creation_input_tokens": 200},
    "deepseek": {"prompt_tokens": 1000, "prompt_cache_hit_tokens": 700, "prompt_cache_miss_tokens": 300},
    "gateway with both names": {"prompt_tokens": 0, "input_tokens": 1000},
    "responses": {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 700, "cache_write_tokens": 200}},
    "anthropic": Usage(**ANTHROPIC, output_tokens=5).model_dump(),
    "anthropic, no cache": Usage(input_tokens=1000, output_tokens=5).model_dump(),
    "anthropic, all cached": {"input_tokens": 0, "cache_read_input_tokens": 1000},
    "anthropic, idle tools": {**ANTHROPIC, "server_tool_use": {"web_search_requests": 0}, "iterations": []},
    "anthropic, several passes": {
        "input_tokens": 9000,
        "server_tool_use": {"web_search_requests": 1},
        "iterations": [{"type": "message", **ANTHROPIC}, {"type": "message", "input_tokens": 8900}],
    },
    "gemini": GEMINI.model_dump(by_alias=True),
    "gemini, snake case": GEMINI.model_dump(),
    "bedrock": {"inputTokens": 100, "cacheReadInputTokens": 700, "cacheWriteInputTokens": 200},
    "langchain": {"input_tokens": 1000, "input_token_details": {"cache_read": 700, "cache_creation": 200}},
    "ai sdk 4": {"promptTokens": 1000},
    "ai sdk": {"inputTokens": 1000, "cachedInputTokens": 700, "inputTokenDetails": {"cacheReadTokens": 700}},
    "ai sdk provider": {"inputTokens": {"total": 1000, "noCache": 300, "cacheRead": 700}},
    "protobuf struct": {"prompt_tokens": 1000.0},
}


@pytest.mark.parametrize("name", REPORTS_OF_1000)
def test_whole_prompt_is_counted_once(name):
    assert reported_input_tokens(REPORTS_OF_1000[name]) == 1000


@pytest.mark.parametrize(
    "usage",
    [
        {"prompt_tokens": 0},
        {"input_tokens": None, "cache_read_input_tokens": 700},
        {**ANTHROPIC, "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 2}},
        {**ANTHROPIC, "iterations": [{"type": "compaction", **ANTHROPIC}, {"type": "message", **ANTHROPIC}]},
        {"promptTokenCount": 1000, "toolUsePromptTokenCount": 4000},
        {"prompt_token_count": 1000, "tool_use_prompt_token_count": 4000},
        {"prompt_tokens": 1000, "num_sources_used": 3},
    ],
)
def test_report_that_says_nothing_of_the_request(usage):
    assert reported_input_tokens(usage) is None


@pytest.mark.parametrize(
    ("usage", "field"),
    [
        ({}, "promptTokenCount"),
        ({"secret": "secret"}, "prompt_tokens"),
        ({"prompt_tokens": "secret"}, "prompt_tokens"),
        ({"prompt_tokens": True}, "prompt_tokens"),
        ({"inputTokens": -1}, "inputTokens"),
        ({"inputTokens": 1.5}, "inputTokens"),
        ({"inputTokens": float("inf")}, "inputTokens"),
        ({"input_tokens": 1, "cache_read_input_tokens": ["secret"]}, "cache_read_input_tokens"),
        ({"input_tokens": 1, "iterations": "secret"}, "iterations"),
    ],
)
def test_bad_report_names_the_field_and_no_value(usage, field):
    with pytest.raises(ValueError, match=field) as error:
        reported_input_tokens(usage)
    assert "secret" not in str(error.value)
