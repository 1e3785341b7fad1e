"""Lone surrogates: JSON can carry them, but UTF-8, and so every Rust tokenizer, cannot."""


def without_surrogates(text: str) -> str:
    """Join surrogate pairs and put U+FFFD for the lone ones, as tiktoken does."""
    return text.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "replace")
