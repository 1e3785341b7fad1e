"""Cuts unpacked packages and recorded agent runs into samples of text."""

import argparse
import difflib
import gzip
import json
import random
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from training.generated import Generator, rare_characters, repeats
from training.languages import find_passages
from training.samples import Sample, write_samples

# Characters taken from one source, for each kind of text that it has.
LANGUAGE_QUOTA = 25_000
EVERYDAY_LANGUAGE_QUOTA = 70_000
ENGLISH_QUOTA = 400_000
FILE_QUOTA = 220_000
RUN_QUOTA = 200_000
GENERATED_SAMPLES = 120

EVERYDAY_SOURCES = ("fortunes", "wesnoth", "wordfreq")
FILE_KINDS = {
    ".py": "python", ".js": "js", ".ts": "js", ".h": "c", ".c": "c", ".tcc": "c", ".go": "go", ".rb": "ruby",
    ".php": "php", ".sh": "shell", ".sql": "sql", ".css": "css", ".html": "html", ".xml": "xml", ".svg": "xml",
    ".md": "docs", ".rst": "docs", ".txt": "docs", ".json": "json", ".csv": "csv", ".yaml": "yaml", ".yml": "yaml",
    "RECORD": "checksums", "METADATA": "docs",
}  # fmt: skip


def cut(text: str, rng: random.Random) -> Iterator[str]:
    start = 0
    while start + 300 < len(text):
        end = start + rng.randint(600, 2400)
        end = text.find("\n", end, end + 200) + 1 or end
        yield text[start:end]
        start = end


def take(texts: Iterable[str], quota: int) -> Iterator[str]:
    for text in texts:
        if quota <= 0:
            return
        quota -= len(text)
        yield text


def language_samples(source: Path, rng: random.Random) -> Iterator[Sample]:
    found: dict[str, dict[str, None]] = defaultdict(dict)
    for language, passage in find_passages(source, rng):
        # Labels of a word or two are nothing like what people write to a model.
        if len(passage.encode()) > 24:
            found[language][passage] = None
    for language, unique in found.items():
        quota = EVERYDAY_LANGUAGE_QUOTA if source.name.startswith(EVERYDAY_SOURCES) else LANGUAGE_QUOTA
        passages = take(rng.sample(list(unique), len(unique)), ENGLISH_QUOTA if language == "en" else quota)
        joined = "".join(passage + rng.choice(["\n", "\n", "\n\n", " "]) for passage in passages)
        for text in cut(joined, rng):
            yield Sample(f"lang/{language}", source.name, text)
            if not text.isascii() and rng.random() < 0.03:
                rows = [{"id": rng.randrange(999), "text": line} for line in text[:700].splitlines()]
                yield Sample("machine/escaped", source.name, json.dumps(rows))


def file_samples(source: Path, rng: random.Random) -> Iterator[Sample]:
    files: dict[str, list[Path]] = defaultdict(list)
    for path in sorted(source.rglob("*")):
        name = path.with_suffix("") if path.suffix == ".gz" else path
        kind = FILE_KINDS.get(name.suffix or name.name)
        if kind and path.is_file() and "i18n" not in path.parts:
            files["minified" if ".min." in path.name else kind].append(path)
    for kind, paths in files.items():
        rng.shuffle(paths)
        quota = FILE_QUOTA // 8 if kind in ("xml", "css", "html", "checksums") else FILE_QUOTA
        for text in take((text for path in paths for text in excerpts(path, rng)), quota):
            shown, text = as_a_tool_shows_it(kind, text, rng)
            yield Sample(f"machine/{shown}", source.name, text)


def excerpts(path: Path, rng: random.Random) -> list[str]:
    try:
        text = (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).decode()
        if ".json" in path.suffixes and rng.random() < 0.6:
            indent, separators = rng.choice([(None, (",", ":")), (None, (", ", ": ")), (2, (",", ": "))])
            text = json.dumps(json.loads(text), indent=indent, separators=separators, ensure_ascii=False)
    except ValueError:
        return []
    pieces = list(cut(text, rng))
    return rng.sample(pieces, min(len(pieces), 3 + len(pieces) // 15, 20))


def as_a_tool_shows_it(kind: str, text: str, rng: random.Random) -> tuple[str, str]:
    lines, chance = text.splitlines(keepends=True), rng.random()
    if len(lines) < 10 or chance > 0.2:
        return kind, text
    if chance < 0.1:
        return "quoted", json.dumps({"content": text}, ensure_ascii=False)
    if chance < 0.14:
        style = rng.choice(["{:6}\t{}", "{:6}→{}", "{}:{}", "{}: {}"])
        return "numbered", "".join(style.format(*line) for line in enumerate(lines, rng.randrange(1, 900)))
    before, after = ([line for line in lines if rng.random() < 0.8] for _ in range(2))
    return "diff", "".join(difflib.unified_diff(before, after, "a/file", "b/file"))


def run_samples(path: Path, rng: random.Random) -> Iterator[Sample]:
    """`path` holds one OpenAI Chat request."""
    body = json.loads(gzip.decompress(path.read_bytes()))
    texts: dict[str, list[str]] = defaultdict(list, tools=[json.dumps(tool) for tool in body.get("tools", [])])
    for message in body["messages"]:
        content = message.get("content") or ""
        texts[message["role"]] += [content] if isinstance(content, str) else [part.get("text", "") for part in content]
        texts["assistant"].append(message.get("reasoning_content") or "")
        texts["calls"] += [call["function"]["arguments"] for call in message.get("tool_calls") or []]
    for role, found in texts.items():
        pieces = list(cut("\n".join(dict.fromkeys(found)), rng))
        for text in take(rng.sample(pieces, len(pieces)), RUN_QUOTA):
            yield Sample(f"agent/{role}", path.name.removesuffix(".json.gz"), text)


def generated_samples(sources: Path, prose: list[Sample], rng: random.Random) -> Iterator[Sample]:
    paths = ["/".join(path.relative_to(sources).parts[1:]) for path in sorted(sources.rglob("*.*"))]
    lines = [line for sample in prose for line in sample.text.splitlines() if line]
    for kind, make in Generator(rng, paths, lines).kinds().items():
        yield from (Sample(f"machine/{kind}", "generated", make()) for _ in range(GENERATED_SAMPLES))
    yield from (Sample("odd/characters", "generated", text) for text in rare_characters(rng))
    yield from (Sample("odd/repeats", "generated", text) for text in repeats(rng))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, help="a folder with one folder for each source")
    parser.add_argument("output", type=Path, help="a .jsonl.gz file")
    parser.add_argument("--runs", type=Path, help="a folder of OpenAI Chat requests, as .json.gz files")
    arguments = parser.parse_args()

    samples: list[Sample] = []
    for source in sorted(arguments.sources.iterdir()):
        rng = random.Random(source.name)
        samples += (*language_samples(source, rng), *file_samples(source, rng))
    prose = [sample for sample in samples if sample.source == "wordfreq" and sample.kind in ("lang/en", "lang/de")]
    samples += generated_samples(arguments.sources, prose, random.Random(0))
    for path in sorted(arguments.runs.glob("*.json.gz")) if arguments.runs else ():
        samples += run_samples(path, random.Random(path.name))
    for sample in samples:
        # Several tokenizers normalise, which would shift their tokens against the characters.
        sample.text = unicodedata.normalize("NFC", sample.text.encode(errors="replace").decode())
    write_samples(arguments.output, (sample for sample in samples if sample.text))


if __name__ == "__main__":
    main()
