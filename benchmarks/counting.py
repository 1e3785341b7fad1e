"""Cold counting speed of each tokenizer, as a ratio to tiktoken in the same run. All use one thread.

The texts are the runs' contents and call arguments. Time is the processor's, and the exact tokenizers must agree with
tiktoken on every text.
"""

import argparse
import time
import timeit
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from unittest import mock

import tiktoken
import toktok
from tiktoken_ext import openai_public

from benchmarks.options import Options
from benchmarks.tables import Target, print_table, print_targets
from benchmarks.timing import Contender, race
from benchmarks.workloads.runs import Run
from fitcontext_service.counting.tokenizers import Tokenizers
from fitcontext_service.counting.tokenizers.registry import OPENAI

type Counter = Callable[[Sequence[str]], list[int]]

BATCH = 1000


def offline_tiktoken(name: str) -> tiktoken.Encoding:
    """tiktoken's own definition of an encoding, with toktok's copy of the vocabulary in place of the download."""
    vocabulary = toktok._encoding(name)
    ranks = {token: vocabulary.encode_single_token(token) for token in vocabulary.token_byte_values()}
    with mock.patch.object(openai_public, "load_tiktoken_bpe", return_value=ranks):
        return tiktoken.Encoding(**openai_public.ENCODING_CONSTRUCTORS[name]())


def texts_of(run: Run) -> list[str]:
    texts = []
    for message in run.messages:
        content = message.get("content") or []
        texts += [content] if isinstance(content, str) else [part.get("text", "") for part in content]
        texts += [call["function"]["arguments"] for call in message.get("tool_calls") or []]
    return texts


def tiktoken_counter(name: str) -> Counter:
    encoding = offline_tiktoken(name)
    return lambda texts: [len(encoding.encode_ordinary(text)) for text in texts]


def cold_seconds(counters: dict[str, Counter], texts: list[str]) -> dict[str, float]:
    """Each counter sees each text once, and they take turns by batch."""

    def batches(count: Counter) -> Contender:
        for start in range(0, len(texts), BATCH):
            # Copies, as a string keeps the UTF-8 that a library once asked it for.
            yield partial(count, [text.encode(errors="replace").decode() for text in texts[start : start + BATCH]])

    times = race({name: batches(count) for name, count in counters.items()}, time.process_time)
    return {name: sum(own.values()) / 1000 for name, own in times.items()}


def warm_microseconds(count: Counter) -> float:
    texts = ['{"path": "src/app.py"}', "I will read the file first.", "3 passed in 0.12s ✅", "Now the next test."]
    return min(timeit.repeat(lambda: count(texts), number=200, repeat=5)) / 200 * 1e6


def measure(options: Options) -> None:
    texts = [text for run in options.runs() for text in texts_of(run)]
    megabytes = sum(len(text.encode(errors="replace")) for text in texts) / 1e6

    tokenizers = Tokenizers()
    counters: dict[str, Counter] = {name: tokenizers.get(name).count for name in tokenizers.names}
    counters |= {f"tiktoken {name}": tiktoken_counter(name) for name in OPENAI}
    seconds = cold_seconds(counters, texts)
    for name in OPENAI:
        if counters[name](texts) != counters[f"tiktoken {name}"](texts):
            raise SystemExit(f"{name} and tiktoken disagree")

    speedups = {
        name: seconds["tiktoken cl100k_base" if "cl100k" in name else "tiktoken o200k_base"] / seconds[name]
        for name in counters
    }
    print_table(
        f"{len(texts):,} texts, {megabytes:.1f} MB. Estimators are compared with tiktoken's o200k_base.",
        ["Tokenizer", "MB/s", "Times tiktoken", "Four short texts, µs"],
        [
            (name, megabytes / seconds[name], speedups[name], warm_microseconds(count))
            for name, count in counters.items()
        ],
    )
    estimators = [name for name in tokenizers.names if name not in OPENAI]
    print_targets(
        Target("Slowest exact tokenizer, times tiktoken", min(speedups[name] for name in OPENAI), "at least", 2),
        Target("Slowest estimator, times tiktoken", min(speedups[name] for name in estimators), "at least", 10),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="?", help="a folder of recorded runs, in place of generated ones")
    measure(Options(parser.parse_args().runs))
