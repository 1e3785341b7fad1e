"""Estimates from a fitted table, for tokenizers that are not public: a text costs the sum of its characters' prices."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.resources import files
from typing import IO, Self

import numpy as np
from numpy.typing import NDArray

from fitcontext_service.counting.tokenizers.code_points import code_points
from fitcontext_service.counting.tokenizers.features import CHUNK_CHARACTERS, LOOKBACK, PADDING, table_indexes

# Prices are whole numbers of this fraction of a token, so that sums are the same on every machine.
UNITS_PER_TOKEN = 256
# Context entries are coarser, which lets the file compress.
UNITS_PER_CONTEXT_STEP = 16
# A repeated pattern multiplies the error of a few entries, which can be negative. No text counts as cheaper than this.
MOST_CHARACTERS_PER_TOKEN = 32


@dataclass(frozen=True)
class Table:
    base: NDArray[np.int16]
    """In units."""
    context: NDArray[np.int8]
    """In context steps."""
    margin_percent: int

    @classmethod
    def read(cls, file: IO[bytes]) -> Self:
        with np.load(file) as arrays:
            return cls(arrays["base"], arrays["context"], int(arrays["margin_percent"]))

    def write(self, file: IO[bytes]) -> None:
        np.savez_compressed(file, base=self.base, context=self.context, margin_percent=self.margin_percent)


class FittedTokenizer:
    exact = False

    def __init__(self, name: str, table: Table) -> None:
        self.name = name
        self.margin = table.margin_percent / 100
        self._base = table.base
        self._context = table.context.astype(np.int16) * np.int16(UNITS_PER_CONTEXT_STEP)
        digest = hashlib.sha256(self._base.astype("<i2").tobytes() + self._context.astype("<i2").tobytes())
        # The number is the version of this module's arithmetic.
        self.fingerprint = f"fitted-1:{digest.hexdigest()[:16]}"

    @classmethod
    def shipped(cls, name: str) -> Self:
        with files(__package__).joinpath("tables", f"{name}.npz").open("rb") as file:
            return cls(name, Table.read(file))

    def count(self, texts: Sequence[str]) -> list[int]:
        units = [0] * len(texts)
        for chunk, owners, bounds in _chunks(texts):
            base, context = table_indexes(code_points(chunk), all_ascii=chunk.isascii())
            prices = self._base.take(base, mode="clip")
            prices += self._context.take(context, mode="wrap")  # None wraps: this mode just checks bounds fastest.
            # Every second span is the lookback between two pieces.
            sums = np.add.reduceat(prices, bounds[:-1], dtype=np.int32)[::2]
            for owner, total in zip(owners, sums.tolist(), strict=True):
                units[owner] += total
        return [
            max((total + UNITS_PER_TOKEN // 2) // UNITS_PER_TOKEN, -(-len(text) // MOST_CHARACTERS_PER_TOKEN))
            for text, total in zip(texts, units, strict=True)
        ]


def _chunks(texts: Sequence[str]) -> Iterator[tuple[str, list[int], list[int]]]:
    """Pack short texts together and slice long ones, each piece after its own lookback.

    Yields the chunk, the text that each piece is from, and where each piece's prices start and end.
    """
    parts: list[str] = []
    owners: list[int] = []
    bounds: list[int] = []
    used = 0
    for owner, text in enumerate(texts):
        start = 0
        while start < len(text):
            piece = text[start : start + CHUNK_CHARACTERS - used]
            parts += (text[start - LOOKBACK : start] if start else PADDING, piece)
            owners.append(owner)
            bounds += (used, used + len(piece))
            start += len(piece)
            used += len(piece) + LOOKBACK
            # With less room left, a piece could be too short to serve as the next one's lookback.
            if used > CHUNK_CHARACTERS - LOOKBACK:
                yield "".join(parts), owners, bounds
                parts, owners, bounds, used = [], [], [], 0
    if parts:
        yield "".join(parts), owners, bounds
