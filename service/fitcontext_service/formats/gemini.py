"""Gemini generateContent: the REST body in camelCase or snake_case, or the arguments of Google's SDKs."""

from contextlib import suppress
from functools import cache

from pydantic.alias_generators import to_snake

from fitcontext_service.errors import Refusal, malformed
from fitcontext_service.fitting.item import Role
from fitcontext_service.formats.base import NO_REPLY, PARAGRAPH, Format, output_tokens
from fitcontext_service.formats.json_text import Json, dumps, load
from fitcontext_service.formats.reading import Attachment, Content, Envelope, Payload, Reading, Tool
from fitcontext_service.formats.shapes import Object, as_object, dig, each, objects, one_of, optional, required, without

_ROLES = {"user": Role.USER, "model": Role.MODEL, "tool": Role.USER, "function": Role.USER, "system": Role.SYSTEM}
_PART_KINDS = ("text", "inlineData", "fileData", "functionCall", "functionResponse")
_snake = cache(to_snake)


class Gemini(Format):
    name = "gemini"
    messages_key = "contents"

    def read(self, message: Json) -> Reading:
        content = _as_content(message)
        reading = Reading(role=one_of(content, "role", _ROLES) if content.get("role") else Role.USER)
        each(content, "parts", _read_part, reading)
        reading.steers = len(reading.texts) > len(reading.results) > 0  # Each result's name is a text too.
        reading.continues = type(message) is not list and not _is_content(message)  # The SDKs gather bare parts.
        return reading

    def read_envelope(self, envelope: Object) -> Envelope:
        request = envelope | optional(envelope, "config", dict)
        generation = _get(request, "generationConfig") or request
        thinking = _get(generation, "thinkingConfig")
        found = Envelope(
            system_path=_system_path(envelope),
            model=optional(envelope, "model", str) or "gemini",  # The REST API takes the name in the URL.
            forces_tool=dig(_get(_get(request, "toolConfig"), "functionCallingConfig"), "mode") == "ANY",
            output_schema=_get(generation, "responseJsonSchema") or _get(generation, "responseSchema"),
            thinks=bool(thinking) and _get(thinking, "thinkingBudget") != 0,
            high_resolution=str(_get(generation, "mediaResolution")).upper().endswith("HIGH"),
            max_output_tokens=output_tokens(_get(generation, "maxOutputTokens")),
            stored_field=_key(request, "cachedContent") if _get(request, "cachedContent") else "",
        )
        if system := _get(request, "systemInstruction"):
            try:
                reading = self.read(_as_content(system) | {"role": "system"})
            except Refusal as error:
                raise error.within(_key(request, "systemInstruction")) from None
            found.texts, found.media = reading.texts, reading.media
        each({"tools": _as_list(request.get("tools"))}, "tools", _read_tool, found)
        return found

    def claims(self, message: Object) -> bool:
        return "parts" in message

    def claims_envelope(self, envelope: Object) -> bool:
        return any(_get(envelope, key) for key in ("contents", "systemInstruction"))

    def result_text(self, text: str) -> str:
        return dumps(_as_response(text))

    def write_result(self, result: Payload, text: str, media: list[Attachment]) -> None:
        result.holder["response"] = _as_response(text)
        if media:
            result.holder["parts"] = [attachment.block for attachment in media]
        else:
            result.holder.pop("parts", None)

    def strip_reasoning(self, message: Json) -> Json:
        content = _as_content(message)
        parts = [without(part, _key(part, "thoughtSignature")) for part in content["parts"] if not part.get("thought")]
        return content | {"parts": [part for part in parts if part] or [{"text": NO_REPLY}]}

    def append_text(self, message: Json, text: str) -> Json:
        return self.join(message, text)

    def join(self, first: Json, second: Json) -> Json:
        first, second = _as_content(first), _as_content(second)
        parts = optional(first, "parts", list) + optional(second, "parts", list)  # Never merged: one may be signed.
        return first | without(second, *first) | {"parts": parts}

    def system_with(self, envelope: Object, text: str) -> Json:
        system = dig(envelope, *_system_path(envelope))
        if type(system) is str:
            return system + PARAGRAPH + text
        return self.append_text(system, text) if system else {"parts": [{"text": text}]}


def _system_path(envelope: Object) -> tuple[str, ...]:
    """The SDKs take the system text in `config`, and name the model, which the REST body leaves to the URL."""
    is_rest = any(_get(envelope, key) for key in ("systemInstruction", "generationConfig", "tools"))
    if "config" in envelope or ("model" in envelope and not is_rest):
        return "config", _key(optional(envelope, "config", dict), "systemInstruction")
    return (_key(envelope, "systemInstruction"),)


def _key(owner: Object, camel: str) -> str:
    snake = _snake(camel)
    return snake if snake in owner and owner.get(camel) is None else camel


def _get(owner: Json, camel: str) -> Json:
    return owner.get(camel) or owner.get(_snake(camel), owner.get(camel)) if type(owner) is dict else None


def _as_list(value: Json) -> Json:
    return [value] if type(value) is dict else value


def _is_content(value: Json) -> bool:
    return type(value) is dict and ("parts" in value or "role" in value)


def _as_response(text: str) -> Json:
    """A function's response must be an object."""
    response = None
    with suppress(Refusal):
        response = load(text) if text.startswith("{") else None
    return response or {"output": text}


def _as_content(value: Json) -> Object:
    """The SDKs also take a string, a part, an uploaded file or a list of those where a message belongs."""
    if _is_content(value):
        if "parts" not in value and len(without(value)) > 1:
            raise malformed("parts", "must be a list")
        return as_object(value | {"parts": [value["parts"]]} if type(value.get("parts")) is dict else value)
    parts = [_as_part(part) for part in (value if type(value) is list else [value])]
    if not all(any(_get(part, kind) is not None for kind in _PART_KINDS) for part in parts):
        raise malformed("parts", "must be a list")
    return {"role": "model" if any(_get(part, "functionCall") for part in parts) else "user", "parts": parts}


def _as_part(value: Json) -> Object:
    if type(value) is str:
        return {"text": value}
    if "uri" in as_object(value):
        return {"fileData": {"fileUri": value["uri"], "mimeType": _get(value, "mimeType")}}
    return as_object(value)


def _read_part(part: Object, reading: Reading) -> None:
    for key, value in part.items():
        if value is None:
            continue
        match key:
            case "text":
                is_thought = part.get("thought") and reading.role is Role.MODEL
                (reading.reasoning if is_thought else reading.texts).append(required(part, key, str))
            case "functionCall" | "function_call":
                name = optional(required(part, key, dict), "name", str)
                # Paired by name, as responses come in the very next message, and the SDKs build them with no id.
                reading.add_call(name or optional(value, "id", str), name, value.get("args"))
            case "functionResponse" | "function_response":
                _read_result(required(part, key, dict), reading)
            case "thoughtSignature" | "thought_signature":
                reading.sealed.append(required(part, key, str))
            case "inlineData" | "inline_data" | "fileData" | "file_data":
                _read_media(part, reading)
            case "thought" | "mediaResolution" | "media_resolution" | "videoMetadata" | "video_metadata":
                pass
            case _:
                reading.texts.append(value)


def _read_result(response: Object, reading: Reading) -> None:
    name = optional(response, "name", str)
    result = Payload(call=name or optional(response, "id", str), holder=response)
    result.texts.append(response.get("response") or {})
    each(response, "parts", _read_media, result)
    reading.texts.append(name)
    reading.results.append(result)
    reading.role = Role.RESULTS


def _read_media(part: Object, target: Content) -> None:
    key = _key(part, "inlineData" if _get(part, "inlineData") else "fileData")
    blob = optional(part, key, dict)
    mime_type, level = optional(blob, _key(blob, "mimeType"), str), dig(_get(part, "mediaResolution"), "level")
    data = optional(blob, "data", str)
    target.media.append(Attachment(part, data or None, None, mime_type, level if type(level) is str else ""))


def _read_tool(tool: Object, envelope: Envelope) -> None:
    key = _key(tool, "functionDeclarations")
    for function in objects(_as_list(tool.get(key))):
        name, description = optional(function, "name", str), optional(function, "description", str)
        parameters = _get(function, "parametersJsonSchema") or function.get("parameters")
        envelope.tools.append(Tool(name, description, parameters))
    if built_in := without(tool, key):
        envelope.built_in_tools.append(built_in)
