"""The model table: what a model's name says about its tokenizer, its prices and its rules."""

import re
import tomllib
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt, PositiveInt, ValidationError

_BUILT_IN = Path(__file__).with_name("models.toml")
_MAX_NAME_LENGTH = 512


class Model(BaseModel):
    """One model's values. `models.toml` describes each field."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)

    rows: tuple[int, ...]  # The rows that it was made from: an id that holds nothing of the caller's text.
    tokenizer: str
    reasoning_bound: bool
    reasoning_read: Literal["always", "current_turn", "never"]
    max_request_bytes: PositiveInt
    max_media_count: PositiveInt
    margin: NonNegativeFloat
    margin_tokens: NonNegativeInt
    request_tokens: NonNegativeInt
    message_tokens: NonNegativeInt
    call_tokens: NonNegativeInt
    result_tokens: NonNegativeInt
    tool_tokens: NonNegativeInt
    tool_prompt_tokens: NonNegativeInt
    forced_tool_prompt_tokens: NonNegativeInt
    sealed_tokens_per_character: NonNegativeFloat
    opaque_tokens_per_character: NonNegativeFloat
    image_tokens: PositiveInt
    page_tokens: PositiveInt


class ModelTable:
    """Every row whose pattern is found in a name applies, later rows over earlier ones. The operator's come last."""

    def __init__(self, extra_file: Path | None = None) -> None:
        self._patterns: list[re.Pattern[str]] = []
        self._values: list[dict[str, Any]] = []
        self.by_rows = lru_cache(maxsize=1024)(self._merged)
        digest = sha256()
        for path in filter(None, (_BUILT_IN, extra_file)):
            try:
                text = path.read_text(encoding="utf-8-sig")
                self._add(tomllib.loads(text))
            except (OSError, ValueError, re.error) as error:
                raise ValueError(f"cannot use the model table {path}: {error}") from None
            digest.update(text.encode())
        self.fingerprint = digest.hexdigest()

    @property
    def tokenizers(self) -> set[str]:
        return {values["tokenizer"] for values in self._values if "tokenizer" in values}

    def find(self, name: str) -> Model:
        name = name[:_MAX_NAME_LENGTH]
        return self.by_rows(tuple(row for row, pattern in enumerate(self._patterns) if pattern.search(name)))

    def _merged(self, rows: tuple[int, ...]) -> Model:
        return Model(rows=rows, **{key: value for row in rows for key, value in self._values[row].items()})

    def _add(self, table: dict[str, Any]) -> None:
        rows = table.pop("model", [])
        if table or not isinstance(rows, list):
            raise ValueError("it may hold only [[model]] rows")
        for number, values in enumerate(rows, 1):
            if not isinstance(values, dict) or not isinstance(values.get("match"), str):
                raise ValueError(f"row {number} needs a `match` pattern")
            self._patterns.append(re.compile(values.pop("match"), re.IGNORECASE))
            self._values.append(values)
            try:
                self._merged((0, len(self._values) - 1))
            except ValidationError as error:
                fault = error.errors()[0]
                raise ValueError(f"row {number}, field {fault['loc'][0]}: {fault['msg']}") from None
