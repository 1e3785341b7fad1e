"""Finds text in many languages in an unpacked package: translations, manuals, sayings and word frequencies."""

import gettext
import gzip
import html
import json
import random
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import msgspec

# The tables have little room, so it goes to the languages that are written most.
LANGUAGES = frozenset(
    re.findall(
        r"\w+",
        """af am ar as az be bg bn bs ca cs cy da de el en eo es et eu fa fi fr ga gl gu ha he hi hr hu hy id ig is it
        ja jv ka kk km kn ko ku ky lo lt lv mk ml mn mr ms my nb ne nl or pa pl ps pt ro ru si sk sl so sq sr sv sw ta
        te tg th tl tr ug uk ur uz vi xh yo zh zu""",
    )
)
_ALIASES = {"fil": "tl", "br": "pt"}
_UNSPACED = ("ja", "zh")
_SAMPLED_WORDS = 40_000


def find_passages(source: Path, rng: random.Random) -> Iterator[tuple[str, str]]:
    """Yield (language, passage)."""
    for path in sorted(source.rglob("*")):
        if not path.is_file() or path.is_symlink():
            continue
        locale, passages = _read(source.name, path, rng)
        language = re.split(r"[-_@.]", locale)[0]
        if source.name.startswith("fortunes") or source.name == "wordfreq":
            language = _ALIASES.get(language, language)
        if language in LANGUAGES and not locale.startswith("en@"):  # Such as English in the Shavian alphabet.
            yield from ((language, passage) for passage in passages if passage.strip())


def _read(source: str, path: Path, rng: random.Random) -> tuple[str, Iterator[str]]:
    if path.suffix == ".mo":
        return path.parts[-3], _catalogue(path)
    if path.suffix == ".po" and not path.with_suffix(".mo").exists():
        return path.parts[-3], _catalogue_source(path)
    if path.suffix == ".qm":
        return path.stem.partition("_")[2], _qt_catalogue(path)
    if path.suffix == ".json" and path.parent.name == "i18n":
        return path.stem, (text for text in json.loads(path.read_bytes()).values() if isinstance(text, str))
    if path.suffix == ".page":
        return path.parts[-3].replace("C", "en"), _paragraphs(path, r"<p>(.*?)</p>")
    if source == "debian-handbook" and path.suffix == ".html":
        return path.parent.name, _translated_paragraphs(path)
    if source.startswith("fortunes") and path.with_name(path.name + ".dat").exists():
        sayings = re.sub(r"\x1b\[[\d;]*m", "", path.read_text(errors="ignore")).split("\n%\n")
        return source.partition("-")[2] or "en", iter(sayings)
    if source == "wordfreq" and path.name.startswith("small_"):
        language = path.name.removeprefix("small_").partition(".")[0]
        return language, _sentences_by_frequency(path, "" if language in _UNSPACED else " ", rng)
    return "", iter(())


def _catalogue(path: Path) -> Iterator[str]:
    with path.open("rb") as file:
        try:
            messages: dict[object, str] = vars(gettext.GNUTranslations(file))["_catalog"]
        except ValueError, IndexError:  # A malformed header.
            return
    yield from (text for original, text in messages.items() if original and text != original)


def _catalogue_source(path: Path) -> Iterator[str]:
    for quoted in re.findall(r'^msgstr ((?:".*"\n)+)', path.read_text(errors="ignore"), re.MULTILINE)[1:]:
        yield "".join(line[1:-1] for line in quoted.splitlines()).replace("\\n", "\n").replace('\\"', '"')


def _qt_catalogue(path: Path) -> Iterator[str]:
    # A translation is the tag 3, a length of four bytes, UTF-16 text, and then the tag 8.
    data = path.read_bytes()
    for record in re.finditer(rb"\x03\x00\x00(..)", data, re.DOTALL):
        end = record.end() + int.from_bytes(record[1])
        if data[end : end + 2] == b"\x08\x00":
            yield data[record.end() : end].decode("utf-16-be", "ignore")


def _paragraphs(path: Path, pattern: str) -> Iterator[str]:
    for markup in re.findall(pattern, path.read_text(), re.DOTALL):
        yield " ".join(html.unescape(re.sub(r"<[^>]*>", "", markup)).split())


def _translated_paragraphs(path: Path) -> Iterator[str]:
    """The handbook keeps the English wherever a translation is missing."""
    pattern = r'<div class="para">(.*?)</div>'
    english = path.parents[1] / "en-US" / path.name
    untranslated = set(_paragraphs(english, pattern)) if english != path and english.exists() else set()
    yield from (text for text in _paragraphs(path, pattern) if text not in untranslated)


def _sentences_by_frequency(path: Path, space: str, rng: random.Random) -> Iterator[str]:
    """Tokens rarely span words, so everyday words at their true rates cost what everyday prose does."""
    bands = msgspec.msgpack.decode(gzip.decompress(path.read_bytes()))[1:]
    words = [word for band in bands for word in band]
    rates = [10 ** (-centibels / 100) for centibels, band in enumerate(bands) for _ in band]
    drawn = iter(rng.choices(words, rates, k=_SAMPLED_WORDS))
    comma, stops = (", ", "....?!") if space else ("，", "。。。？")
    while sentence := list(islice(drawn, rng.randint(4, 20))):
        opening = "".join(word + (comma if rng.random() < 0.06 else space) for word in sentence[:-1])
        yield (opening + sentence[-1]).capitalize() + rng.choice(stops)
