"""The rule of thumb: ASCII is 4 characters a token, Chinese, Japanese and Korean 1, and all else 2."""

from collections.abc import Sequence

import numpy as np

from fitcontext_service.counting.tokenizers.code_points import code_points

CHUNK_CHARACTERS = 1 << 15

_CJK_RANGES = (
    (0x1100, 0x11FF),  # Hangul jamo
    (0x2E80, 0x9FFF),  # radicals, punctuation, kana, bopomofo and ideographs
    (0xA960, 0xA97F),  # more jamo
    (0xAC00, 0xD7FF),  # Hangul syllables
    (0xF900, 0xFAFF),  # compatibility ideographs
    (0xFF00, 0xFFEF),  # full-width and half-width forms
    (0x20000, 0x3FFFF),  # rare ideographs
)


class ScriptTokenizer:
    name = "script"
    fingerprint = "script:1"
    exact = False
    margin = 0.0

    def __init__(self) -> None:
        # Quarters of a token by code point. The last entry stands for all that lie past the table.
        self._quarters = np.full(0x40001, 2, np.uint8)
        self._quarters[:0x80] = 1
        for first, last in _CJK_RANGES:
            self._quarters[first : last + 1] = 4

    def count(self, texts: Sequence[str]) -> list[int]:
        return [((len(text) if text.isascii() else self._sum_quarters(text)) + 3) // 4 for text in texts]

    def _sum_quarters(self, text: str) -> int:
        total = 0
        for start in range(0, len(text), CHUNK_CHARACTERS):
            points = code_points(text[start : start + CHUNK_CHARACTERS])
            total += int(self._quarters.take(points, mode="clip").sum(dtype=np.uint32))
        return total
