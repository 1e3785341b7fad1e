"""Cold counting speed of each tokenizer, as a ratio to tiktoken in the same run. All use one thread."""

import argparse
import gzip
import json
import random
import sysconfig
import time
import timeit
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest import mock

import tiktoken
import toktok
from tiktoken_ext import openai_public

from fitcontext_service.counting.tokenizers import Tokenizers
from fitcontext_service.counting.tokenizers.registry import OPENAI

Counter = Callable[[Sequence[str]], list[int]]

BATCH = 1000
SENTENCES = (
    "The booking was moved to Friday — please confirm the new seat. ✅",
    "Die Buchung wurde auf Freitag verschoben, bitte bestätigen Sie den neuen Platz.",
    "Бронирование перенесено на пятницу, пожалуйста, подтвердите новое место.",
    "预订已改到星期五，请确认新的座位。",
    "予約は金曜日に変更されました。新しい座席をご確認ください。",
    "बुकिंग शुक्रवार के लिए बदल दी गई है, कृपया नई सीट की पुष्टि करें।",
)


def offline_tiktoken(name: str) -> tiktoken.Encoding:
    """tiktoken's own definition of an encoding, with toktok's copy of the vocabulary in place of the download."""
    vocabulary = toktok._encoding(name)
    ranks = {token: vocabulary.encode_single_token(token) for token in vocabulary.token_byte_values()}
    with mock.patch.object(openai_public, "load_tiktoken_bpe", return_value=ranks):
        return tiktoken.Encoding(**openai_public.ENCODING_CONSTRUCTORS[name]())


def generated_texts(count: int = 5000) -> list[str]:
    """What tools return: Python's own library as code, and made-up records, logs and chat."""
    rng = random.Random(0)
    library = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    code = "".join(path.read_text(encoding="utf-8") for path in library)
    words = [word for word in code.split() if word.isalpha()]

    def source() -> str:
        start = rng.randrange(len(code))
        return code[start : start + rng.randint(200, 8000)]

    def prose() -> str:
        return " ".join(rng.choices(words, k=rng.randint(5, 200)))

    def records() -> str:
        rows = [{"id": rng.randbytes(8).hex(), "name": rng.choice(words), "score": rng.random()} for _ in range(20)]
        return json.dumps(rows, indent=rng.choice([None, 2]))

    def log() -> str:
        return "\n".join(
            f"12:{row:02}:{rng.randrange(60):02} INFO {' '.join(rng.sample(words, 6))}" for row in range(30)
        )

    def chat() -> str:
        return "\n".join(rng.choices(SENTENCES, k=rng.randint(1, 20)))

    return [make() for make in rng.choices([source, prose, records, log, chat], [4, 2, 2, 1, 1], k=count)]


def recorded_texts(folder: Path) -> list[str]:
    """The contents and call arguments of the OpenAI Chat requests in a folder of .json.gz files."""
    texts = []
    for path in sorted(folder.glob("*.json.gz")):
        for message in json.loads(gzip.decompress(path.read_bytes()))["messages"]:
            content = message.get("content") or []
            texts += [content] if isinstance(content, str) else [part.get("text", "") for part in content]
            texts += [call["function"]["arguments"] for call in message.get("tool_calls") or []]
    return texts


def tiktoken_counter(name: str) -> Counter:
    encoding = offline_tiktoken(name)
    return lambda texts: [len(encoding.encode_ordinary(text)) for text in texts]


def cold_seconds(counters: dict[str, Counter], texts: list[str]) -> dict[str, float]:
    """Each counter sees each text once. They take turns by batch, so that a busy moment hurts them all alike."""
    seconds = dict.fromkeys(counters, 0.0)
    for start in range(0, len(texts), BATCH):
        for name, count in counters.items():
            # Copies, as a string keeps the UTF-8 that a library once asked it for.
            batch = [text.encode(errors="replace").decode() for text in texts[start : start + BATCH]]
            began = time.process_time()
            count(batch)
            seconds[name] += time.process_time() - began
    return seconds


def warm_microseconds(count: Counter) -> float:
    texts = ['{"path": "src/app.py"}', "I will read the file first.", "3 passed in 0.12s ✅", "Now the next test."]
    return min(timeit.repeat(lambda: count(texts), number=200, repeat=5)) / 200 * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path, nargs="?", help="a folder of recorded runs, in place of generated text")
    runs = parser.parse_args().runs
    texts = recorded_texts(runs) if runs else generated_texts()
    if not texts:
        parser.error(f"{runs} holds no .json.gz requests")
    megabytes = sum(len(text.encode(errors="replace")) for text in texts) / 1e6

    tokenizers = Tokenizers()
    counters: dict[str, Counter] = {name: tokenizers.get(name).count for name in tokenizers.names}
    counters |= {f"tiktoken {name}": tiktoken_counter(name) for name in OPENAI}
    seconds = cold_seconds(counters, texts)
    for name in OPENAI:
        if counters[name](texts) != counters[f"tiktoken {name}"](texts):
            raise SystemExit(f"{name} and tiktoken disagree")

    print(f"{len(texts):,} texts, {megabytes:.1f} MB. Estimators are compared with tiktoken's o200k_base.\n")
    print("| Tokenizer | MB/s | Times tiktoken | Four short texts, µs |\n|---|--:|--:|--:|")
    for name, count in counters.items():
        baseline = seconds["tiktoken cl100k_base" if "cl100k" in name else "tiktoken o200k_base"]
        speed, ratio = megabytes / seconds[name], baseline / seconds[name]
        print(f"| {name} | {speed:.0f} | {ratio:.1f} | {warm_microseconds(count):.0f} |")


if __name__ == "__main__":
    main()
