"""Prints, as Markdown, how whole-request counts compare with what providers reported."""

import argparse
import gzip
import json
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from fitcontext import Client
from fitcontext.options import FormatName

FORMATS: tuple[FormatName, ...] = ("openai_chat", "openai_responses", "anthropic", "gemini", "bedrock")
MIN_TOKENS = 200  # Below this, a handful of tokens is a large share.
LARGE_TOKENS = 3_000
UNLIMITED_BUDGET = 10**8


@dataclass(frozen=True)
class Count:
    source: str
    format: str
    model: str
    reported: int
    estimate: int
    with_margin: int

    @property
    def held_out(self) -> bool:
        """A third of the source files. The requests of one file share most of their text, so they stay together."""
        return zlib.crc32(self.source.partition("#")[0].encode()) % 3 == 0


def count_requests(client: Client, folder: Path, format: FormatName) -> Iterator[Count]:
    with gzip.open(folder / f"{format}.jsonl.gz", "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            if row.get("self_contained", True) and (row["input_tokens"] or 0) >= MIN_TOKENS:
                body, model = row["body"], row["model"]
                estimate = client.estimate(body, format=format, model=model).tokens
                with_margin = client.fit(body, format=format, model=model, budget=UNLIMITED_BUDGET).tokens
                yield Count(row["source"], format, model, row["input_tokens"], estimate, with_margin)


def cells(counts: list[Count]) -> str:
    if not counts:
        return "0 | | | "
    median, tail = np.percentile([abs(count.estimate / count.reported - 1) for count in counts], [50, 90])
    under = np.mean([count.with_margin < count.reported for count in counts])
    return f"{len(counts)} | {median:.1%} | {tail:.1%} | {under:.1%}"


def print_report(counts: list[Count]) -> None:
    print("| Format | Requests | Median error | 90th percentile | Under | Held out | Median error | 90th | Under |")
    print("|---" + "|--:" * 8 + "|")
    groups = {f"`{format}`": [count for count in counts if count.format == format] for format in FORMATS}
    for name, group in (groups | {"All": counts}).items():
        print(f"| {name} | {cells(group)} | {cells([count for count in group if count.held_out])} |")
    if padding := [count.with_margin / count.reported for count in counts if count.reported >= LARGE_TOKENS]:
        print(f"\nMedian count with margin ÷ report, from {LARGE_TOKENS:,} tokens up: {np.median(padding):.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds FORMAT.jsonl.gz: source, model, body and input_tokens")
    parser.add_argument("--under", action="store_true", help="list the requests that the margin does not cover")
    arguments = parser.parse_args()
    formats = [format for format in FORMATS if (arguments.folder / f"{format}.jsonl.gz").exists()]
    if not formats:
        parser.error(f"{arguments.folder} holds no file such as {FORMATS[0]}.jsonl.gz")
    with Client() as client:
        counts = [count for format in formats for count in count_requests(client, arguments.folder, format)]
    print_report(counts)
    for count in counts:
        if arguments.under and count.with_margin < count.reported:
            print(f"- {count.with_margin} for {count.reported}: {count.model}, {count.source}")


if __name__ == "__main__":
    main()
