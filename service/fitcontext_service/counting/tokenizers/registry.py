"""Tokenizers by name, each loaded on first use."""

import threading
from collections.abc import Mapping
from pathlib import Path

from fitcontext_service.counting.tokenizers.mounted import MountedTokenizer
from fitcontext_service.counting.tokenizers.protocol import Tokenizer
lazy from fitcontext_service.counting.tokenizers.fitted import FittedTokenizer
lazy from fitcontext_service.counting.tokenizers.openai import OpenAITokenizer
lazy from fitcontext_service.counting.tokenizers.script import ScriptTokenizer

OPENAI = ("o200k_base", "cl100k_base")
FITTED = ("claude3", "claude47", "gemini", "generic")
BUILT_IN = (*OPENAI, *FITTED, "script")


class Tokenizers:
    """The built-in tokenizers and an operator's own. Safe to share between threads."""

    def __init__(self, files: Mapping[str, Path] = frozendict()) -> None:
        """`files` maps names to `tokenizer.json` files. They load now, so a bad one stops the start, not a call."""
        for name, path in files.items():
            if name in BUILT_IN:
                raise ValueError(f"tokenizer {name!r} is built in: give {path} another name")
        self.names: tuple[str, ...] = (*BUILT_IN, *files)
        self._loaded: dict[str, Tokenizer] = {name: MountedTokenizer(name, path) for name, path in files.items()}
        # A lock for each, so that loading one vocabulary holds up no caller of another.
        self._locks = {name: threading.Lock() for name in BUILT_IN}

    def get(self, name: str) -> Tokenizer:
        """Raises KeyError for a name that is not in `names`."""
        if name not in self._loaded:
            with self._locks[name]:
                if name not in self._loaded:
                    self._loaded[name] = _load(name)
        return self._loaded[name]


def _load(name: str) -> Tokenizer:
    if name in OPENAI:
        return OpenAITokenizer(name)
    if name in FITTED:
        return FittedTokenizer.shipped(name)
    return ScriptTokenizer()
