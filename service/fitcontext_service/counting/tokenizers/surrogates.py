"""Lone surrogates: JSON can carry them, but UTF-8, and so every Rust tokenizer, cannot."""

import re

# Short stretches that never part a pair. The codec is slow on surrogates, and holds the GIL for all that it is given.
_SURROGATES = re.compile("(?:[\ud800-\udbff][\udc00-\udfff]|[\ud800-\udfff]){1,1000}")


def without_surrogates(text: str) -> str:
    """Join surrogate pairs and put U+FFFD for the lone ones, as tiktoken does."""
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        return _SURROGATES.sub(_repair, text)
    return text


def _repair(stretch: re.Match[str]) -> str:
    return stretch[0].encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
