"""What is left of each result under a common cap."""

from collections.abc import Iterator
from typing import NamedTuple

from fitcontext_service.fitting.cut import Cut
from fitcontext_service.fitting.item import Result
from fitcontext_service.fitting.ledger import Ledger
from fitcontext_service.fitting.load import Load, fits, pack, tokens_of

_MARKER_TOKENS = 40
_MARKER_BYTES = 200
MIN_CAP = 2 * _MARKER_TOKENS
# A cap in tokens bounds the bytes too: what is kept may be this many times as bulky as the whole, escapes included.
_BULK = 2


class Shortening(NamedTuple):
    """The most that the result's text may cost, markers included, and the media that stay."""

    text_tokens: int
    text_bytes: int
    kept_media: tuple[int, ...]


def shortenings(ledger: Ledger, cut: Cut) -> Iterator[tuple[int, int, Shortening, Load]]:
    """For each result that the cut shortens: its message, its place there, how, and the load that is freed."""
    if not cut.shorten_tokens:
        return
    for index in range(cut.shorten_from, cut.made_at):
        for place, result in enumerate(ledger.items[index].results):
            if result.stays_whole:
                continue
            shortening = _shorten(result, cut.shorten_tokens)
            load = pack(shortening.text_tokens, shortening.text_bytes)
            load += sum(result.media[kept] for kept in shortening.kept_media) or result.stand_in
            if not fits(result.load, load):
                yield index, place, shortening, result.load - load


def _shorten(result: Result, cap: int) -> Shortening:
    wanted = result.text_tokens + _MARKER_TOKENS
    room = cap - min(wanted, cap // 2)
    kept, media_tokens = [], 0
    for place in sorted(range(len(result.media)), key=lambda place: tokens_of(result.media[place])):
        tokens = tokens_of(result.media[place])
        if media_tokens + tokens > room:
            break
        kept.append(place)
        media_tokens += tokens
    left = cap - media_tokens
    text_bytes = min(result.text_bytes, result.text_bytes * left * _BULK // wanted) + _MARKER_BYTES
    return Shortening(min(wanted, left), text_bytes, tuple(sorted(kept)))
