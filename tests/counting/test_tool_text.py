import json
import random

import pytest

from fitcontext_service.counting.tool_text import tool_text
from fitcontext_service.formats.reading import Tool

STYLES = ["json", "compact_json", "typescript", "declaration"]
SCHEMA = {
    "type": "object",
    "properties": {
        "unit": {"enum": ["C", "F"], "default": "C"},
        "places": {"type": "array", "description": "Where", "items": {"$ref": "#/$defs/Place"}},
    },
    "required": ["places"],
    "additionalProperties": False,
    "$defs": {"Place": {"type": "object", "properties": {"title": {"type": ["string", "null"]}}}},
}


def reversed_keys(value):
    return {key: reversed_keys(value[key]) for key in reversed(value)} if isinstance(value, dict) else value


def test_openai_is_shown_a_typescript_function():
    assert tool_text(Tool("weather", "Gets it.", SCHEMA), "typescript") == (
        "// Gets it.\ntype weather = (_: {\n// Where\nplaces: {\ntitle?: string | null,\n}[],\n"
        'unit?: "C" | "F", // default: C\n}) => any;\n\n'
    )
    assert tool_text(Tool("now", "", {"type": "object", "properties": {}}), "typescript") == "type now = () => any;\n\n"


def test_gemini_is_shown_a_property_named_like_a_hidden_keyword():
    text = tool_text(Tool("weather", "", SCHEMA), "declaration")
    assert "properties:{title:{" in text
    assert "additionalProperties" not in text


@pytest.mark.parametrize("style", STYLES)
def test_key_order_and_a_schema_given_as_a_string_change_nothing(style):
    schemas = [SCHEMA, reversed_keys(SCHEMA), json.dumps(SCHEMA, indent=2)]
    assert len({tool_text(Tool("weather", "Gets it.", schema), style) for schema in schemas}) == 1


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("fan_out", [1, 4])
def test_references_cannot_multiply_a_schema_without_end(style, fan_out):
    definitions = {
        f"D{level}": {"properties": {f"p{n}": {"$ref": f"#/$defs/D{(level + 1) % 2000}"} for n in range(fan_out)}}
        for level in range(2000)
    }
    schema = {"$ref": "#/$defs/D0", "$defs": definitions}
    size = len(json.dumps(schema))
    assert size / 2 < len(tool_text(Tool("deep", "", schema), style)) < 12 * size


@pytest.mark.parametrize("style", STYLES)
def test_any_json_is_taken_as_a_schema(style):
    rng = random.Random(4)
    keys = ["type", "properties", "required", "items", "enum", "anyOf", "description", "$ref", "$defs", "a"]

    def value(depth):
        if depth == 0 or rng.random() < 0.2:
            return rng.choice([None, True, 3, "", "object", "#/$defs/a", "\ud800"])
        if rng.random() < 0.25:
            return [value(depth - 1) for _ in range(rng.randrange(3))]
        return {key: value(depth - 1) for key in rng.sample(keys, rng.randrange(6))}

    for _ in range(500):
        assert "odd" in tool_text(Tool("odd", "", value(4)), style)
