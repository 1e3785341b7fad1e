"""Prices what a request holds besides its messages: system text, tool definitions and the output schema."""

from msgspec import Struct

from fitcontext_service.counting.facts import fingerprint, measure_attachments, name_hash
from fitcontext_service.counting.models import Model
from fitcontext_service.counting.prices import media_load
from fitcontext_service.counting.tokenizers import Tokenizer
from fitcontext_service.fitting.load import pack, unpack
from fitcontext_service.fitting.policy import AGENT_NOTICE
from fitcontext_service.formats.json_text import as_text
from fitcontext_service.formats.reading import Envelope, Tool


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
    max_output_tokens: int
    stored_field: str
    system_path: tuple[str, ...]
    has_notice: bool


def measure_envelope(envelope: Envelope, size: int, model: Model, tokenizer: Tokenizer) -> EnvelopeFacts:
    system = [as_text(text) for text in envelope.texts]
    tools = [_tool_text(tool) for tool in envelope.tools]
    others = [as_text(value) for value in (*envelope.built_in_tools, envelope.output_schema) if value]
    tool_tokens = [tokens + model.tool_tokens for tokens in tokenizer.count(tools)]
    priced_tools = list(zip(envelope.tools, tool_tokens, strict=True))

    tokens = model.request_tokens + sum(tokenizer.count(system + others))
    tokens += model.message_tokens if system else 0
    tokens += sum(price for tool, price in priced_tools if not tool.deferred)
    if envelope.tools or envelope.built_in_tools:
        tokens += model.forced_tool_prompt_tokens if envelope.forces_tool else model.tool_prompt_tokens
    load = unpack(pack(tokens) + sum(media_load(model, media) for media in measure_attachments(envelope.media)))
    return EnvelopeFacts(
        model_rows=model.rows,
        model_hash=name_hash(envelope.model),
        tokenizer_fingerprint=tokenizer.fingerprint,
        tokens=load.tokens,
        size=size,
        media_count=load.media_count,
        deferred_tools={name_hash(tool.name): price for tool, price in priced_tools if tool.deferred},
        fingerprint=fingerprint([*system, *tools, *others], envelope.media),
        keeps_reasoning=envelope.keeps_reasoning,
        max_output_tokens=envelope.max_output_tokens,
        stored_field=envelope.stored_field,
        system_path=envelope.system_path,
        has_notice=any(AGENT_NOTICE in text for text in system),
    )


def _tool_text(tool: Tool) -> str:
    return f"{tool.name}\n{tool.description}\n{as_text(tool.parameters or '')}"
