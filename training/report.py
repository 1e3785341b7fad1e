"""Prints the shipped estimators' errors as Markdown, on text that fitting did not see."""

import argparse
import unicodedata
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fitcontext_service.counting.tokenizers import Tokenizers
from training.samples import Sample, read_samples
from training.targets import REFERENCES, is_held_out, reference_count

SCRIPTS = {
    "Other Latin-script languages": "LATIN",
    "Cyrillic, Greek, Armenian, Georgian": "CYRILLIC GREEK ARMENIAN GEORGIAN",
    "Arabic, Hebrew": "ARABIC HEBREW",
    "Indic scripts": "DEVANAGARI BENGALI GUJARATI GURMUKHI KANNADA MALAYALAM ORIYA SINHALA TAMIL TELUGU",
    "Chinese, Japanese, Korean": "CJK HIRAGANA KATAKANA HANGUL",
    "Thai, Khmer, Burmese, Ethiopic": "THAI LAO KHMER MYANMAR ETHIOPIC",
}
MACHINE_KINDS = {
    "Code, diffs, markup": "python js c go ruby php shell sql css html xml diff numbered docs markdown",
    "JSON, plain and escaped": "json json_pretty json_tool_result json_u_escaped quoted escaped yaml",
    "Logs, listings, lockfiles": "logs ls_l listing lockfile checksums",
    "Numbers, hex, base64": "base64 csv csv_numbers digits hex uuid",
    "Minified code": "js_min minified",
    "Chat with emoji": "emoji emoji_chat",
}


def group_of(sample: Sample) -> str:
    family, _, kind = sample.kind.partition("/")
    if family == "agent":
        return "Recorded agent runs"
    if family == "machine":
        return next((group for group, kinds in MACHINE_KINDS.items() if kind in kinds.split()), "Other")
    if kind == "en":
        return "English"
    scripts = Counter(unicodedata.name(letter, "?").split()[0] for letter in sample.text if letter.isalpha())
    [(script, _)] = scripts.most_common(1) or [("?", 0)]
    return next((group for group, names in SCRIPTS.items() if script in names.split()), "Other")


def print_report(samples: list[Sample]) -> None:
    tokenizers = Tokenizers()
    texts = [sample.text for sample in samples]
    rules = [np.ceil([len(text) / 4 for text in texts]), np.array(tokenizers.get("script").count(texts))]
    truth = {name: np.array([reference_count(sample, name) for sample in samples]) for name in REFERENCES}
    estimates = {name: np.array(tokenizers.get(name).count(texts)) for name in REFERENCES}
    columns: list[NDArray[np.number]] = [estimates[name] / truth[name] for name in REFERENCES]
    columns += [rule / truth[name] for name in ("claude47", "gemini") for rule in rules]

    groups: dict[str, list[int]] = defaultdict(list)
    for row, sample in enumerate(samples):
        groups[group_of(sample)].append(row)
    groups["All"] = list(range(len(samples)))
    headings = [f"`{name}`" for name in REFERENCES]
    headings += [f"{rule} for {name}" for name in ("Claude 4.7", "Gemini") for rule in ("÷ 4", "`script`")]
    print(f"| Text | Samples | {' | '.join(headings)} |\n|---|{'--:|' * (1 + len(headings))}")
    for group in ("Recorded agent runs", "English", *SCRIPTS, *MACHINE_KINDS, "Other", "All"):
        if rows := groups.get(group):
            errors = [f"{100 * np.abs(column[rows] - 1).mean():.1f}" for column in columns]
            print(f"| {group} | {len(rows)} | {' | '.join(errors)} |")

    print("\n| Tokenizer | Margin | Samples not undercounted | Lowest estimate ÷ count |\n|---|--:|--:|--:|")
    for name in REFERENCES:
        margin, ratios = tokenizers.get(name).margin, estimates[name] / truth[name]
        print(f"| `{name}` | {margin:.0%} | {(ratios * (1 + margin) >= 1).mean():.1%} | {ratios.min():.2f} |")

    print("\n| Vocabulary | Median `generic` ÷ count | Samples not undercounted |\n|---|--:|--:|")
    for reference in sorted(samples[0].tokens):
        ratios = estimates["generic"] / [sample.tokens[reference] for sample in samples]
        covered = (ratios * (1 + tokenizers.get("generic").margin) >= 1).mean()
        print(f"| {reference} | {np.median(ratios):.2f} | {covered:.1%} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labelled", type=Path, help="samples with counts, as .jsonl.gz")
    parser.add_argument("--all", action="store_true", help="the file was not fitted on: use all, not just the held-out")
    arguments = parser.parse_args()
    print_report([sample for sample in read_samples(arguments.labelled) if arguments.all or is_held_out(sample)])


if __name__ == "__main__":
    main()
