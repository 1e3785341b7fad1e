"""Tool definitions as each family of models is shown them, which is seldom the JSON that the request holds.

Keys are sorted throughout, so that a count does not depend on their order.
"""

from contextlib import suppress
from typing import Literal, assert_never

import simplejson

from fitcontext_service.errors import Refusal
from fitcontext_service.formats.json_text import Json, as_text, load
from fitcontext_service.formats.reading import Tool
from fitcontext_service.formats.shapes import Object, dig, objects, without

type ToolStyle = Literal["json", "compact_json", "typescript", "declaration"]

_DEFINITIONS = ("$defs", "definitions")
# References can multiply a schema without end. Past these bounds the rest is counted as it was written.
_MAX_GROWTH = 10
_MAX_DEPTH = 50
_GEMINI_REPEATS = 6  # Its reports show that it unrolls a recursive definition about this far.
_UNSHOWN = ("$schema", "additionalProperties", "title")
_IN_THE_TYPE = ("type", "description", "properties", "required", "items", "enum", "anyOf", "oneOf", *_UNSHOWN)


def tool_text(tool: Tool, style: ToolStyle) -> str:
    parameters = _parsed(tool.parameters)
    function = {"name": tool.name, "description": tool.description, "parameters": parameters}
    match style:
        case "json":
            return _spaced(function)
        case "compact_json":
            return as_text(function)
        case "typescript":
            return _typescript_function(tool, _inlined(parameters, 1))
        case "declaration":
            parameters = _inlined(parameters, _GEMINI_REPEATS)
            return tool.name + _declaration({"description": tool.description, "parameters": parameters})
        case _:
            assert_never(style)


def schema_text(schema: Json, style: ToolStyle) -> str:
    """The schema that the model's answer must follow."""
    return _spaced(_parsed(schema)) if style == "json" else as_text(_parsed(schema))


def _parsed(schema: Json) -> Json:
    """Bedrock and typed messages give a schema as a string."""
    if type(schema) is str:
        with suppress(Refusal):
            return load(schema)
    return schema


def _spaced(value: Json) -> str:
    return simplejson.dumps(value, ensure_ascii=False, sort_keys=True)


def _inlined(schema: Json, repeats: int) -> Json:
    """The schema with each definition written out wherever it is used, and that many times within itself."""
    definitions = {
        f"#/{key}/{name}": definition
        for key in _DEFINITIONS
        if type(dig(schema, key)) is dict
        for name, definition in schema[key].items()
        if type(definition) is dict
    }
    if not definitions:
        return schema
    room = _MAX_GROWTH * len(as_text(schema))

    def inline(value: Json, within: tuple[str, ...], depth: int) -> Json:
        nonlocal room
        if type(value) is list:
            return [inline(item, within, depth + 1) for item in value]
        if type(value) is not dict:
            return value
        reference = value.get("$ref")
        if type(reference) is str and reference in definitions and within.count(reference) < repeats:
            room = room - len(as_text(definitions[reference])) if room > 0 and depth < _MAX_DEPTH else 0
            if room > 0:
                return inline(definitions[reference] | without(value, "$ref"), (*within, reference), depth + 1)
        return {key: inline(value[key], within, depth + 1) for key in sorted(value)}

    inlined = inline(without(schema, *_DEFINITIONS), (), 0)
    return inlined if room > 0 else inlined | {key: schema[key] for key in _DEFINITIONS if key in schema}


def _typescript_function(tool: Tool, schema: Json) -> str:
    """OpenAI's form, which gpt-oss's published template shows."""
    has_parameters = schema and (type(schema) is not dict or schema.get("properties") or _notes(schema))
    parameters = f"_: {_comment(dig(schema, 'description'))}{_type(schema)}" if has_parameters else ""
    return f"{_comment(tool.description)}type {tool.name} = ({parameters}) => any;{_notes(schema)}\n\n"


def _type(schema: Json) -> str:
    if type(schema) is not dict:
        return as_text(schema)
    if type(schema.get("enum")) is list:
        return " | ".join(map(_spaced, schema["enum"]))
    if choices := objects(schema.get("anyOf") or schema.get("oneOf")):
        return " | ".join([_comment(choice.get("description")) + _type(choice) + _notes(choice) for choice in choices])
    if type(schema.get("properties")) is dict:
        return "{\n" + _fields(schema) + "}"
    if items := schema.get("items"):
        return f"{_comment(dig(items, 'description'))}{_type(items)}[]{_notes(items)}"
    kind = schema.get("type", "any")
    return " | ".join(map(as_text, kind)) if type(kind) is list else as_text(kind)


def _fields(schema: Object) -> str:
    required = set(map(as_text, schema["required"])) if type(schema.get("required")) is list else set()
    lines = []
    for name, field in sorted(schema["properties"].items()):
        mark = "" if name in required else "?"
        lines.append(f"{_comment(dig(field, 'description'))}{name}{mark}: {_type(field)},{_notes(field)}\n")
    return "".join(lines)


def _comment(text: Json) -> str:
    return "".join(f"// {line}\n" for line in as_text(text).split("\n")) if text else ""


def _notes(schema: Json) -> str:
    """Defaults, bounds and whatever else a type cannot say."""
    rest = without(schema, *_IN_THE_TYPE) if type(schema) is dict else {}
    return " // " + ", ".join(f"{key}: {as_text(rest[key])}" for key in sorted(rest)) if rest else ""


def _declaration(value: Json, are_names: bool = False) -> str:
    """Gemini's form, as Gemma's published template shows it: bare keys, and strings between two single tokens."""
    if type(value) is list:
        return "[" + ",".join([_declaration(item) for item in value]) + "]"
    if type(value) is not dict:
        return f' "{value}" ' if type(value) is str else as_text(value)
    keys = [key for key in sorted(value) if are_names or (value[key] and key not in _UNSHOWN)]
    fields = [f"{key}:{_declaration(value[key], key == 'properties' and not are_names)}" for key in keys]
    return "{" + ",".join(fields) + "}"
