"""What a message's facts cost with one model."""

from functools import lru_cache
from math import ceil

from fitcontext_service.counting.facts import Facts, ResultFacts
from fitcontext_service.counting.media import Media, MediaKind
from fitcontext_service.counting.models import Model
from fitcontext_service.counting.tokenizers import Tokenizer
from fitcontext_service.fitting.item import Item, Result, Role
from fitcontext_service.fitting.load import Load, pack
from fitcontext_service.formats.json_text import dump, dumps

_BLANK_IMAGE = Media(MediaKind.IMAGE, size=128, width=1, height=1)
_BLOCK_BYTES = 32
_NO_REPLY = pack(8, 80)  # May have to stand in for a message that held only reasoning.


def price(facts: Facts, model: Model, protected_tools: frozenset[int] = frozenset(), pinned: bool = False) -> Item:
    tokens = facts.tokens + model.message_tokens + facts.named + model.call_tokens * len(facts.calls)
    tokens += ceil(facts.opaque_size * model.opaque_tokens_per_character)
    load = pack(tokens, facts.size + 1)
    for media in facts.media:
        load += media_load(model, media) - pack(0, media.size)
    results = tuple([_result(result, model) for result in facts.results])
    for result, result_facts in zip(results, facts.results, strict=True):
        load += result.text_tokens + model.result_tokens
        if result.media:
            load += sum(result.media) - pack(0, sum(media.size for media in result_facts.media))

    turn_tokens, bound_reasoning = 0, None
    if facts.has_reasoning:
        reasoning = max(facts.reasoning_tokens, ceil(facts.sealed_size * model.sealed_tokens_per_character))
        always = reasoning if model.reasoning_read == "always" else 0
        turn_tokens = reasoning if model.reasoning_read == "current_turn" else 0
        load += always
        if model.reasoning_bound and facts.role is Role.MODEL:
            bound_reasoning = pack(always, facts.reasoning_size + facts.sealed_size) - _NO_REPLY * facts.only_reasoning
    protected: tuple[int, ...] = ()
    if protected_tools:
        protected = tuple(call for call, tool in zip(facts.calls, facts.tools, strict=True) if tool in protected_tools)
    return Item(
        facts.role,
        load,
        facts.fingerprint,
        facts.calls,
        protected,
        facts.answers,
        results,
        turn_tokens,
        bound_reasoning,
        facts.only_reasoning,
        facts.bond,
        facts.pinned or pinned,
        facts.compacts,
    )


@lru_cache(maxsize=256)
def note_load(note: str, tokenizer: Tokenizer, wrapper: str = "") -> Load:
    """The most that a note of ours costs once it is written into a message."""
    tokens = sum(tokenizer.count([dumps(note), wrapper] if wrapper else [note]))
    return pack(tokens, len(dump(note)) + len(wrapper) + _BLOCK_BYTES)


def margins(model: Model, tokenizer: Tokenizer) -> tuple[float, int]:
    """The share and the tokens that fitting adds to an estimate. The `script` rule is defined to have none."""
    return (0, 0) if tokenizer.name == "script" else (tokenizer.margin + model.margin, model.margin_tokens)


def media_load(model: Model, media: Media) -> Load:
    tokens = _media_tokens(model, media) if media.tokens is None else media.tokens
    return pack(tokens, media.size, max(media.pages, 1))


def _result(facts: ResultFacts, model: Model) -> Result:
    media = tuple([media_load(model, media) for media in facts.media])
    stand_in = media_load(model, _BLANK_IMAGE) if facts.media_only else 0
    return Result(facts.call, facts.tokens, facts.text_bytes, media, stand_in)


def _media_tokens(model: Model, media: Media) -> int:
    if media.kind is MediaKind.IMAGE:
        patches = ceil(media.width / 28) * ceil(media.height / 28)
        return min(patches or model.image_tokens, model.image_tokens)
    if media.kind is MediaKind.DOCUMENT:
        return media.text_bytes // 3 or (media.pages or 10) * model.page_tokens
    return (media.seconds or 300) * (32 if media.kind is MediaKind.AUDIO else 300)
