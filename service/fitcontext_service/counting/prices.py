"""What a message's facts cost with one model."""

from functools import lru_cache
from math import ceil
from typing import assert_never

from fitcontext_service.counting.facts import Facts, ResultFacts
from fitcontext_service.counting.media import Detail, Media, MediaKind
from fitcontext_service.counting.models import Model
from fitcontext_service.counting.tokenizers import Tokenizer
from fitcontext_service.fitting.item import NO_CALLS, Item, Result, Role
from fitcontext_service.fitting.load import Load, pack, share_of_gap, tokens_of
from fitcontext_service.formats.json_text import dump

_BLANK_IMAGE = Media(MediaKind.IMAGE, size=128, width=1, height=1)
_BLOCK_BYTES = 32
# For media that cannot be sized, such as a file given by URL or id.
_UNKNOWN_PAGES = 10
_UNKNOWN_SECONDS = 300
_BINARY_BYTES_PER_TOKEN = 2  # Office files are compressed, so their text can be far longer than prose of their size.
_NO_REPLY = pack(8, 80)  # May have to stand in for a message that held only reasoning.


def price(facts: Facts, model: Model, protected_tools: frozenset[int] = frozenset(), pinned: bool = False) -> Item:
    tokens = facts.tokens + model.message_tokens + facts.named
    if calls := len(facts.calls):
        tokens += calls * (model.call_tokens + model.parallel_call_tokens * (calls > 1))
        tokens += facts.arguments * model.argument_tokens
    if facts.opaque_size:
        tokens += ceil(facts.opaque_size * model.opaque_tokens_per_character)
    if facts.adds_tools:
        tokens += model.added_tools_tokens
    if facts.cites:  # The provider adds it once a request, but any other message with it may be dropped.
        tokens += model.citation_prompt_tokens
    load = pack(tokens, facts.size + 1)
    for media in facts.media:
        load += media_load(model, media) - pack(0, media.size)
    pinned = pinned or facts.pinned
    results = tuple([_result(result, model, pinned) for result in facts.results])
    for result, result_facts in zip(results, facts.results, strict=True):
        load += result.text_tokens + model.result_tokens
        if result.media:
            load += sum(result.media) - pack(0, sum(media.size for media in result_facts.media))

    turn_tokens, bound_reasoning = 0, None
    if facts.has_reasoning:
        # The text may be a summary, and the seal hold the whole thought.
        sealed = ceil((facts.sealed_size - facts.seals * model.seal_characters) * model.sealed_tokens_per_character)
        reasoning = max(facts.reasoning_tokens, sealed)
        always = reasoning if model.reasoning_read == "always" else 0
        turn_tokens = reasoning if model.reasoning_read == "current_turn" else 0
        load += always
        if model.reasoning_bound and facts.role is Role.MODEL:
            removed, stand_in = pack(always, facts.reasoning_size + facts.sealed_size), _NO_REPLY * facts.only_reasoning
            # A stand-in that is the larger is paid for at once, so that removing reasoning never adds to a view.
            bound_reasoning = share_of_gap(stand_in, removed, 1)
            load += share_of_gap(removed, stand_in, 1)
    protected = NO_CALLS
    if protected_tools:
        protected = frozenset(
            call for call, tool in zip(facts.calls, facts.tools, strict=True) if tool in protected_tools
        )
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
        pinned or bool(facts.loads),  # Later calls need the tools that it loads.
        facts.compacts,
        facts.continues,
        facts.steers,
        facts.ends_message,
        facts.cites_by_index,
    )


def guessed_tokens(facts: Facts, model: Model) -> int:
    """The prices that may be far too high: of PDFs, of media that cannot be sized, and of the citation prompt."""
    every = [*facts.media, *(media for result in facts.results for media in result.media)]
    unsized = [media for media in every if media.tokens is None and not (media.width or media.seconds)]
    return sum(_media_tokens(model, media) for media in unsized) + model.citation_prompt_tokens * facts.cites


def edit_slack(model: Model) -> int:
    """The most by which a join, a note or an emptied message is priced too high."""
    return model.message_tokens + tokens_of(_NO_REPLY)


@lru_cache(maxsize=256)
def note_load(note: str, tokenizer: Tokenizer) -> Load:
    """The most that a note of ours costs once it is written into a message."""
    return pack(tokenizer.count([note])[0], len(dump(note)) + _BLOCK_BYTES)


def margins(model: Model, tokenizer: Tokenizer) -> tuple[float, int]:
    """The share and the tokens that fitting adds to an estimate."""
    return tokenizer.margin + model.margin, model.margin_tokens


def media_load(model: Model, media: Media) -> Load:
    tokens = _media_tokens(model, media) if media.tokens is None else media.tokens
    return pack(tokens, media.size, max(media.pages, 1))


def _result(facts: ResultFacts, model: Model, pinned: bool) -> Result:
    media = tuple([media_load(model, media) for media in facts.media])
    stand_in = media_load(model, _BLANK_IMAGE) if facts.media_only else 0
    return Result(facts.call, facts.tokens, facts.text_bytes, media, stand_in, pinned or facts.loads_tools)


def _media_tokens(model: Model, media: Media) -> int:
    seconds = media.seconds or _UNKNOWN_SECONDS
    high = model.high_resolution or media.detail >= Detail.HIGH
    match media.kind:
        case MediaKind.IMAGE:
            return model.image.tokens(media)
        case MediaKind.DOCUMENT if media.text_bytes:
            return ceil(media.text_bytes / _BINARY_BYTES_PER_TOKEN)
        case MediaKind.DOCUMENT:
            return (media.pages or _UNKNOWN_PAGES) * (model.page_tokens + model.high_page_extra_tokens * high)
        case MediaKind.AUDIO:
            window = model.audio_window_seconds
            return ceil(ceil(seconds / window) * window * model.audio_tokens_per_second)
        case MediaKind.VIDEO:
            return ceil(seconds * (model.high_video_tokens_per_second if high else model.video_tokens_per_second))
        case _:
            assert_never(media.kind)
