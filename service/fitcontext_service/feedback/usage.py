"""Reads the size of the whole prompt from a provider's usage report."""

from collections.abc import Iterator
from typing import Any

# Each of these holds the whole prompt, cached tokens included. They are tried first, as LiteLLM repeats Anthropic's
# cache fields beside a `prompt_tokens` that has them already.
_WHOLE_PROMPT = ("prompt_tokens", "promptTokens", "promptTokenCount", "prompt_token_count")

# Anthropic and Bedrock leave the cache out of their input count. OpenAI Responses, LangChain and the Vercel AI SDK use
# the same two names for a count that includes it, but none of these names for the cache.
_CACHE_BESIDE = {
    "input_tokens": ("cache_read_input_tokens", "cache_creation_input_tokens"),
    "inputTokens": ("cacheReadInputTokens", "cacheWriteInputTokens"),
}

# What a server tool's results added to a Gemini prompt, and the sources that xAI's search read.
_SERVER_TOOL_COUNTS = ("toolUsePromptTokenCount", "tool_use_prompt_token_count", "num_sources_used")
_SERVER_TOOL_TALLIES = ("server_tool_use", "server_tool_use_details", "server_side_tool_usage_details")


def reported_input_tokens(usage: dict[str, Any]) -> int | None:
    """The tokens of the whole request, cached or not; None if the report is zero or covers more than the request.

    Raises ValueError if `usage` has no known count, or one that is not a whole number.
    """
    tokens = _prompt_tokens(usage)
    if iterations := usage.get("iterations"):
        return _first_pass_tokens(iterations) or None
    return None if any(_server_tool_counts(usage)) else tokens or None


def _first_pass_tokens(iterations: object) -> int:
    """Anthropic sums its passes at the top level. The first read the request alone, unless it was a compaction."""
    if not isinstance(iterations, list) or not isinstance(first := iterations[0], dict):
        raise ValueError("usage field iterations must be a list of objects")
    return _prompt_tokens(first) if first.get("type") in ("message", "fallback_message") else 0


def _prompt_tokens(usage: dict[str, Any]) -> int:
    # The Vercel AI SDK's provider interface nests the count.
    if isinstance(nested := usage.get("inputTokens"), dict):
        return _count(nested, "total")
    fields = [field for field in (*_WHOLE_PROMPT, *_CACHE_BESIDE) if field in usage]
    if not fields:
        raise ValueError(f"usage has no input count: expected one of {', '.join((*_WHOLE_PROMPT, *_CACHE_BESIDE))}")
    for field in fields:
        if usage[field] is None:
            continue
        if tokens := sum(_count(usage, part) for part in (field, *_CACHE_BESIDE.get(field, ()))):
            return tokens
    return 0


def _server_tool_counts(usage: dict[str, Any]) -> Iterator[object]:
    yield from (_count(usage, field) for field in _SERVER_TOOL_COUNTS)
    for field in _SERVER_TOOL_TALLIES:
        if isinstance(tally := usage.get(field), dict):
            yield from tally.values()


def _count(usage: dict[str, Any], field: str) -> int:
    match usage.get(field):
        case None:
            return 0
        case bool():
            pass
        case int(count) if count >= 0:
            return count
        case float(count) if count >= 0 and count.is_integer():  # A protobuf Struct has no integers.
            return int(count)
    raise ValueError(f"usage field {field} must be a whole number, 0 or more")
