"""Counting plain text. Importing this package loads no numpy and no vocabulary."""

from fitcontext_service.counting.tokenizers.protocol import Tokenizer
from fitcontext_service.counting.tokenizers.registry import Tokenizers

__all__ = ["Tokenizer", "Tokenizers"]
