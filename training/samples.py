"""A piece of text with its origin and, once labelled, its token counts; and the files that hold them."""

import gzip
from collections.abc import Iterable
from pathlib import Path

import msgspec


class Sample(msgspec.Struct):
    kind: str
    """`lang/<code>`, `machine/<what>` or `agent/<role>`."""
    source: str
    text: str
    tokens: dict[str, int] = {}
    """Counts by reference tokenizer."""
    starts: dict[str, bytes] = {}
    """By fitted tokenizer, how many tokens start at each character. Only fitting needs it."""


def read_samples(path: Path) -> list[Sample]:
    with gzip.open(path) as lines:
        return [msgspec.json.decode(line, type=Sample) for line in lines]


def write_samples(path: Path, samples: Iterable[Sample]) -> None:
    with gzip.open(path, "wb", compresslevel=1) as file:
        for sample in samples:
            file.write(msgspec.json.encode(sample) + b"\n")
