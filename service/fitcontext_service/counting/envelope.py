"""Prices what a request holds besides its messages: system text, tool definitions and the output schema."""

from msgspec import Struct

from fitcontext_service.counting.facts import fingerprint, measure_attachments, name_hash
from fitcontext_service.counting.models import Model
from fitcontext_service.counting.prices import media_load
from fitcontext_service.counting.tokenizers import Tokenizer
from fitcontext_service.counting.tool_text import schema_text, tool_text
from fitcontext_service.fitting.load import pack, unpack
from fitcontext_service.fitting.policy import AGENT_NOTICE
from fitcontext_service.formats.json_text import Json, as_text
from fitcontext_service.formats.reading import Envelope, Tool
from fitcontext_service.formats.shapes import dig


class EnvelopeFacts(Struct, frozen=True, array_like=True, gc=False):
    """Unlike a message's facts, these are for one model, since the envelope is what names it."""

    model_rows: tuple[int, ...]
    model_hash: int
    tokenizer_fingerprint: str
    tokens: int
    size: int
    media_count: int
    deferred_tools: dict[int, int]  # The tokens of each, by the hash of its name.
    fingerprint: bytes
    keeps_reasoning: bool | None
    high_resolution: bool
    max_output_tokens: int
    stored_field: str
    system_path: tuple[str, ...]
    has_notice: bool


def measure_envelope(envelope: Envelope, size: int, model: Model, tokenizer: Tokenizer) -> EnvelopeFacts:
    system = [as_text(text) for text in envelope.texts]
    built_in = [as_text(tool) for tool in envelope.built_in_tools]
    schema = [schema_text(envelope.output_schema, model.tool_style)] if envelope.output_schema else []
    tool_counts = tokenizer.count([tool_text(tool, model.tool_style) for tool in envelope.tools])
    priced_tools = [(tool, count + model.tool_tokens) for tool, count in zip(envelope.tools, tool_counts, strict=True)]

    tokens = _hidden_tokens(envelope, model) + sum(tokenizer.count(system + built_in + schema))
    tokens += model.message_tokens if system else 0
    tokens += sum(price for tool, price in priced_tools if not tool.deferred)
    attachments = measure_attachments(envelope.media, tokenizer)
    load = unpack(pack(tokens) + sum(media_load(model, media) for media in attachments))
    return EnvelopeFacts(
        model_rows=model.rows,
        model_hash=name_hash(envelope.model),
        tokenizer_fingerprint=tokenizer.fingerprint,
        tokens=load.tokens,
        size=size,
        media_count=load.media_count,
        deferred_tools={name_hash(tool.name): price for tool, price in priced_tools if tool.deferred},
        fingerprint=fingerprint([*system, *map(_identity, envelope.tools), *built_in, *schema], envelope.media),
        keeps_reasoning=envelope.keeps_reasoning,
        high_resolution=envelope.high_resolution,
        max_output_tokens=envelope.max_output_tokens,
        stored_field=envelope.stored_field,
        system_path=envelope.system_path,
        has_notice=any(AGENT_NOTICE in text for text in system),
    )


def _hidden_tokens(envelope: Envelope, model: Model) -> int:
    """What the provider writes into the prompt by itself."""
    tokens = model.request_tokens
    if envelope.tools or envelope.built_in_tools:
        tokens += model.tool_prompt_tokens + sum(_built_in_tokens(tool, model) for tool in envelope.built_in_tools)
        tokens += model.forced_tool_tokens * envelope.forces_tool + model.chat_tool_tokens * envelope.is_chat
    if envelope.output_schema:
        tokens += model.schema_prompt_tokens
    if envelope.thinks or (envelope.thinks is None and model.thinks_by_default):
        tokens += model.thinking_prompt_tokens
    if envelope.cites:
        tokens += model.citation_prompt_tokens
    return tokens


def _built_in_tokens(tool: Json, model: Model) -> int:
    kind, prices = as_text(dig(tool, "type") or ""), model.built_in_tool_tokens
    if kind == "custom":  # The caller's own, so its definition is all there is.
        return model.tool_tokens
    return prices.get(max(filter(kind.startswith, prices), key=len, default=""), 0)


def _identity(tool: Tool) -> str:
    """All of a definition, as a change to what the model is not shown may still break the provider's cache."""
    return f"{tool.name}\n{tool.description}\n{as_text(tool.parameters or '')}"
