"""A request has three budgets: tokens, bytes and media count. A load holds one number for each.

The three are packed into one integer, so that a single list of prefix sums and a single subtraction serve them all.
A difference may be negative in any part, but only a load with no negative part can be unpacked or compared.
"""

from typing import NamedTuple

type Load = int

_WIDTH = 50
_MASK = (1 << _WIDTH) - 1
_BORROWS = sum(1 << (_WIDTH * part - 1) for part in (1, 2, 3))


class Parts(NamedTuple):
    tokens: int
    request_bytes: int
    media_count: int


def pack(tokens: int, request_bytes: int = 0, media_count: int = 0) -> Load:
    return tokens + (request_bytes << _WIDTH) + (media_count << 2 * _WIDTH)


def unpack(load: Load) -> Parts:
    return Parts(load & _MASK, load >> _WIDTH & _MASK, load >> 2 * _WIDTH)


def tokens_of(load: Load) -> int:
    return load & _MASK


def has_media(load: Load) -> bool:
    return load >> 2 * _WIDTH > 0


def fits(load: Load, limit: Load) -> bool:
    """Whether each part is within its limit: a part that is over it borrows the spare bit above it."""
    return (limit + _BORROWS - load) & _BORROWS == _BORROWS


def share_of_gap(low: Load, high: Load, share: float) -> Load:
    """That share of what lies between two loads, and nothing in a part where `low` is the higher."""
    return pack(*(int(max(top - bottom, 0) * share) for bottom, top in zip(unpack(low), unpack(high), strict=True)))
