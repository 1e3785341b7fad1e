"""Exact counts from an operator's `tokenizer.json`, for self-hosted models."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

lazy import tokenizers

from fitcontext_service.counting.tokenizers.surrogates import without_surrogates


class MountedTokenizer:
    exact = True
    margin = 0.0

    def __init__(self, name: str, path: Path) -> None:
        self.name = name
        try:
            digest = hashlib.sha256(path.read_bytes()).hexdigest()
            self._count_one = _counter(tokenizers.Tokenizer.from_file(str(path)))
        except Exception as error:  # Before 1.0 the library raises a bare Exception.
            raise ValueError(f"tokenizer {name!r}: cannot load {path} as a tokenizer.json: {error}") from error
        self.fingerprint = f"{digest[:16]}:tokenizers-{tokenizers.__version__}"

    def count(self, texts: Sequence[str]) -> list[int]:
        return [self._count_one(without_surrogates(text)) if text else 0 for text in texts]


def _counter(tokenizer: Any) -> Callable[[str], int]:
    """Count with no truncation, padding or special tokens. Users' environments hold either API of the library."""
    if hasattr(tokenizer, "compile"):
        tokenizer.truncation = tokenizer.padding = None
        compiled = tokenizer.compile()
        return lambda text: len(compiled.encode(text, add_special_tokens=False, encode_special_tokens=True))
    tokenizer.no_truncation()
    tokenizer.no_padding()
    tokenizer.encode_special_tokens = True
    # Before 1.0, only the batch calls release the GIL.
    return lambda text: len(tokenizer.encode_batch_fast([text], add_special_tokens=False)[0])
