import pytest

from fitcontext_service.counting.models import ModelTable

TABLE = ModelTable()
SONNET_45 = "anthropic.claude-sonnet-4-5-20250929-v1:0"


def with_rows(tmp_path, text):
    path = tmp_path / "models.toml"
    path.write_text(text)
    return ModelTable(path)


@pytest.mark.parametrize(
    ("tokenizer", "names"),
    [
        ("o200k_base", "gpt-4o GPT-4o-mini chatgpt-4o-latest gpt-4.1 gpt-41-mini gpt-4-1-nano gpt-4.5-preview"),
        ("o200k_base", "openai/gpt-5 azure/gpt-5.4-mini openai.gpt-5.6-luna gpt-7 ft:gpt-4o-2024-08-06:acme::x1"),
        ("o200k_base", "o1 o3-mini openai/o4-mini codex-mini-latest gpt-oss:120b gpt-audio-mini"),
        ("cl100k_base", "gpt-4 gpt-4-turbo gpt-4-0613 gpt-4-1106-preview gpt-4-32k gpt-3.5-turbo gpt-35-turbo"),
        ("claude3", "claude-3-opus-latest claude-3-7-sonnet@20250219 anthropic/claude-3.7-sonnet:thinking"),
        ("claude3", "claude-sonnet-4-20250514 claude-sonnet-4@20250514 claude-opus-4-1 claude-sonnet-4-0 opus-4.6"),
        ("claude3", f"eu.{SONNET_45} bedrock/converse/global.{SONNET_45} anthropic/claude-4.5-sonnet-20250929"),
        ("claude3", f"arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.{SONNET_45}"),
        ("claude3", "anthropic.claude-v2:1 anthropic.claude-instant-v1 claude-2.1 us.anthropic.claude-opus-4-6-v1"),
        ("claude47", "claude-opus-4-7 anthropic/claude-opus-4.8 claude-opus-4-10 vertex_ai/claude-sonnet-5@20260630"),
        ("claude47", "claude claude-fable-5-1 anthropic.claude-mythos-preview-v1:0 claude-saga-12 sonnet"),
        ("gemini", "gemini-2.5-flash models/gemini-3-pro-preview google/gemini-flash-latest google.gemma-3-27b-it"),
        ("generic", "llama-3.3-70b deepseek-chat grok-4.3 us.amazon.nova-pro-v1:0 octopus-v2 my-model 模型"),
    ],
)
def test_each_spelling_gets_its_tokenizer(tokenizer, names):
    assert {name: TABLE.find(name).tokenizer for name in names.split()} == dict.fromkeys(names.split(), tokenizer)


@pytest.mark.parametrize(
    ("field", "value", "names"),
    [
        ("reasoning_bound", True, "claude-fable-5-1 claude-fable-5.2 claude-mythos-5-2 claude-opus-5-5 claude-opus-6"),
        ("reasoning_bound", True, "us.anthropic.claude-sonnet-5-6-v1:0 claude-haiku-5-5@20261101 claude-5.5-sonnet"),
        ("reasoning_bound", True, "claude-saga-7 claude-mythos-6 gpt-5.6 gpt-5-6-sol openai/gpt-6.1"),
        ("reasoning_bound", False, "claude-mythos-5-1 claude-fable-5 claude-opus-5 claude-opus-5-20260601"),
        ("reasoning_bound", False, "claude-3-5-sonnet claude-haiku-4-5 gpt-5.5 gpt-5-2025-08-07 gpt-oss-20b"),
        ("reasoning_bound", False, "gpt-35-turbo gemini-4-pro deepseek-v4-flash"),
        ("reasoning_read", "always", "claude-opus-4-5 claude-sonnet-4.6 claude-haiku-5-5 claude-fable-5 gpt-5.6"),
        ("reasoning_read", "always", "gemini-3.5-flash gemini-4-pro deepseek-reasoner unknown"),
        ("reasoning_read", "current_turn", "claude-opus-4-1 claude-sonnet-4-5 claude-3-7-sonnet claude-haiku-4.5"),
        ("reasoning_read", "current_turn", "gpt-5.5 o3 gemini-2.5-pro gemini-3-flash-preview gemini-3.1-pro"),
        ("max_media_count", 100, "claude-haiku-4-5 claude-sonnet-4-5 us.anthropic.claude-opus-4-8"),
        ("max_media_count", 600, "claude-sonnet-4-6 anthropic/claude-opus-4.8 claude-fable-5"),
        ("max_media_count", 3600, "gemini-2.5-flash"),
        ("max_request_bytes", 32_000_000, "claude-3-haiku claude-opus-5"),
    ],
)
def test_rules_follow_the_version(field, value, names):
    assert [name for name in names.split() if getattr(TABLE.find(name), field) != value] == []


@pytest.mark.parametrize(
    ("name", "auto", "forced"),
    [("opus-5", 286, 406), ("opus-4-8", 290, 410), ("opus-4-7", 675, 804), ("sonnet-5", 354, 474)],
)
def test_claudes_tool_prompt_is_as_documented(name, auto, forced):
    model = TABLE.find(f"claude-{name}")
    assert 0 <= model.tool_prompt_tokens - auto <= 4
    assert model.forced_tool_tokens == forced - auto


def test_an_unknown_model_gets_a_wider_margin():
    unknown, known = TABLE.find("x" * 100_000), TABLE.find("gpt-4o")
    assert unknown.tokenizer == "generic"
    assert unknown.margin > known.margin
    assert unknown.margin_tokens > known.margin_tokens


def test_like_copies_a_known_model_over_whatever_the_name_suggests(tmp_path):
    table = with_rows(tmp_path, '[[model]]\nmatch = "^haiku-writer$"\nlike = "gpt-4o"\nmax_media_count = 50')
    expected = table.find("gpt-4o").model_dump(exclude={"rows"}) | {"max_media_count": 50}
    assert table.find("haiku-writer").model_dump(exclude={"rows"}) == expected
    assert table.fingerprint != TABLE.fingerprint


def test_an_operators_row_can_be_limited_to_versions(tmp_path):
    table = with_rows(tmp_path, '[[model]]\nmatch = "acme"\nsince = "2.5"\nbefore = "4"\nrequest_tokens = 900')
    names = ["acme", "acme-2", "acme-2.5", "v9/acme-3-70b", "acme-4"]
    assert [table.find(name).request_tokens == 900 for name in names] == [False, False, True, True, False]


@pytest.mark.parametrize(
    ("row", "complaint"),
    [
        ('like = "gpt-4o"', "row 1 needs a `match`"),
        ('match = "("', "row 1: missing"),
        ('match = "a"\nlike = "gtp-4o"', "row 1: `like` must name"),
        ('match = "a"\nsince = 4.5', "row 1: `since` must be a version"),
        ('match = "a"\nmargin = -1', "row 1, field margin"),
        ('match = "a"\nmargn = 1', "row 1, field margn"),
        ('match = "a"\nimage = { rule = "flat" }', "row 1, field image.flat.default"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, complaint):
    with pytest.raises(ValueError, match=complaint):
        with_rows(tmp_path, f"[[model]]\n{row}")
