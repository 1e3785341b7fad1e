"""Adds reference counts to samples."""

import argparse
import base64
import json
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path

import ctok
import numpy as np
import tiktoken
import tokenizers
from ctok.main import normalize
from numpy.typing import ArrayLike, NDArray

from training.samples import Sample, read_samples, write_samples
from training.targets import REFERENCES

type Reference = Callable[[str], NDArray[np.intp]]
"""Gives the index of the character at which each token starts."""

_CTOK_MARKER = re.compile("⟨(?:bow|eow|shift|caps)⟩")
_CTOK_OPENERS = ("⟨bow⟩", "⟨shift⟩", "⟨caps⟩")
_CTOK_BYTE = re.compile("⟨0x..⟩")


def characters_at(offsets: ArrayLike, utf8: bytes) -> NDArray[np.intp]:
    begins_character = np.frombuffer(utf8 + b" ", np.uint8) & 0xC0 != 0x80
    character_of_byte: NDArray[np.intp] = begins_character.cumsum() - 1
    return character_of_byte.take(np.asarray(offsets, np.intp), mode="clip")


def claude(version: str) -> Reference:
    @cache
    def size(token: str) -> int:
        return len(_CTOK_BYTE.sub("?", _CTOK_MARKER.sub("", token.replace("⟨eow⟩⟨bow⟩", " "))).encode())

    def starts(text: str) -> NDArray[np.intp]:
        # ctok shows tokens of its own normal form, which has straight quotation marks in some versions.
        data, found, offset, after_word = normalize(text, version).encode(), [], 0, True
        for token in ctok.tokenize(text, version):
            if token != "⟨pad⟩":  # Pads are the message's frame, which is priced with the request.
                found.append(offset)
                space_left_out = after_word and token.startswith(_CTOK_OPENERS) and data[offset : offset + 1] == b" "
                offset += size(token) + space_left_out
                after_word = token.endswith("⟨eow⟩")
        return characters_at(found, data)

    return starts


def from_sizes(encode: Callable[[str], list[int]], sizes: dict[int, int]) -> Reference:
    by_id = np.array([sizes.get(token, 1) for token in range(max(sizes) + 1)])

    def starts(text: str) -> NDArray[np.intp]:
        lengths = by_id[encode(text)]
        return characters_at(lengths.cumsum() - lengths, text.encode())

    return starts


def tokenizer_json(folder: Path, *, byte_level: bool = True) -> Reference:
    tokenizer = tokenizers.Tokenizer.from_file(str(folder / "models" / "tokenizer.json")).compile()
    sizes = {
        number: len(token) if byte_level else len(re.sub("▁|^<0x..>$", " ", token).encode())
        for token, number in tokenizer.get_vocab().items()
    }
    return from_sizes(lambda text: tokenizer.encode(text, add_special_tokens=False).ids, sizes)


def tekken(folder: Path) -> Reference:
    model = json.loads(max(folder.rglob("tekken_*.json")).read_bytes())
    config = model["config"]
    used = model["vocab"][: config["default_vocab_size"] - config["default_num_special_tokens"]]
    ranks = {base64.b64decode(token["token_bytes"]): token["rank"] for token in used}
    encoding = tiktoken.Encoding("tekken", pat_str=config["pattern"], mergeable_ranks=ranks, special_tokens={})
    return from_sizes(encoding.encode_ordinary, {rank: len(token) for token, rank in ranks.items()})


def label(sample: Sample, references: dict[str, Reference]) -> Sample:
    starts = {name: reference(sample.text) for name, reference in references.items()}
    sample.tokens = {name: len(found) for name, found in starts.items()}
    for target, names in REFERENCES.items():
        most = max((starts[name] for name in names), key=len)
        by_character = np.bincount(most.clip(max=len(sample.text) - 1), minlength=len(sample.text))
        sample.starts[target] = by_character.clip(max=255).astype(np.uint8).tobytes()
    return sample


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("samples", type=Path)
    parser.add_argument("vocabularies", type=Path, help="the folder of that name that fetch.sh fills")
    parser.add_argument("output", type=Path)
    arguments = parser.parse_args()

    folder = arguments.vocabularies
    references = {
        "claude3_ctok": claude("3.0"),
        "claude47_ctok": claude("4.7"),
        "gemma3": tokenizer_json(folder / "tokenizer-gemma3", byte_level=False),
        "llama3": tokenizer_json(folder / "tokenizer-llama3"),
        "qwen2": tokenizer_json(folder / "tokenizer-qwen3"),  # Qwen 3 kept the vocabulary.
        "deepseek": tokenizer_json(folder / "tokenizer-deepseek_v3"),
        "tekken": tekken(folder / "mistral-common"),
    }
    write_samples(arguments.output, (label(sample, references) for sample in read_samples(arguments.samples)))


if __name__ == "__main__":
    main()
