"""The model table: what a model's name says about its tokenizer, its prices and its rules."""

import re
import tomllib
from dataclasses import dataclass
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, NonNegativeFloat, NonNegativeInt, PositiveInt, ValidationError

from fitcontext_service.counting.image_prices import ImageRule
from fitcontext_service.counting.tool_text import ToolStyle

type Version = tuple[int, int]

_BUILT_IN = Path(__file__).with_name("models.toml")
_MAX_NAME_LENGTH = 512
# 4.5, 4-5 or 45, but no date, size (27b, 32k) or cloud revision (-v1:0).
_VERSION = re.compile(r"(?<![\dv:])(1\d|[1-9])(?:[-._]?(\d|(?<=[-._])1\d)(?![\dbk]))?(?![\dbk])", re.IGNORECASE)


class Model(BaseModel):
    """One model's values. `models.toml` describes each field."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)

    rows: tuple[int, ...]  # The rows that it was made from: an id that holds nothing of the caller's text.
    high_resolution: bool = False  # Set by a request, for all its media.
    tokenizer: str
    margin: NonNegativeFloat
    margin_tokens: NonNegativeInt
    max_request_bytes: PositiveInt
    max_media_count: PositiveInt

    request_tokens: NonNegativeInt
    message_tokens: PositiveInt
    call_tokens: NonNegativeInt
    parallel_call_tokens: NonNegativeInt
    argument_tokens: NonNegativeInt
    result_tokens: NonNegativeInt

    tool_style: ToolStyle
    tool_tokens: NonNegativeInt
    tool_prompt_tokens: NonNegativeInt
    forced_tool_tokens: NonNegativeInt
    chat_tool_tokens: NonNegativeInt
    added_tools_tokens: NonNegativeInt
    built_in_tool_tokens: dict[str, NonNegativeInt]
    schema_prompt_tokens: NonNegativeInt
    thinking_prompt_tokens: NonNegativeInt
    thinks_by_default: bool
    citation_prompt_tokens: NonNegativeInt

    reasoning_bound: bool
    reasoning_read: Literal["always", "current_turn", "never"]
    seal_characters: NonNegativeInt
    sealed_tokens_per_character: NonNegativeFloat
    opaque_tokens_per_character: NonNegativeFloat

    image: ImageRule
    page_tokens: PositiveInt
    high_page_extra_tokens: NonNegativeInt
    audio_tokens_per_second: NonNegativeFloat
    audio_window_seconds: PositiveInt
    video_tokens_per_second: NonNegativeFloat
    high_video_tokens_per_second: NonNegativeFloat


@dataclass(frozen=True, slots=True)
class _Row:
    pattern: re.Pattern[str]
    since: Version | None
    before: Version | None
    values: dict[str, Any]

    def applies_to(self, name: str) -> bool:
        found = self.pattern.search(name)
        if not found or not (self.since or self.before):
            return bool(found)
        if not (number := _VERSION.search(name, found.start())):
            return False
        version = int(number[1]), int(number[2] or 0)
        return (not self.since or version >= self.since) and (not self.before or version < self.before)


class ModelTable:
    """Every row whose pattern is found in a name applies, later rows over earlier ones. The operator's come last."""

    def __init__(self, extra_file: Path | None = None) -> None:
        self._rows: list[_Row] = []
        self.by_rows = lru_cache(maxsize=1024)(self._merged)
        digest = sha256()
        for path in filter(None, (_BUILT_IN, extra_file)):
            try:
                text = path.read_text(encoding="utf-8-sig")
                self._add_table(tomllib.loads(text))
            except (OSError, ValueError) as error:
                raise ValueError(f"cannot use the model table {path}: {error}") from None
            digest.update(text.encode())
        self.fingerprint = digest.hexdigest()

    @property
    def tokenizers(self) -> set[str]:
        return {row.values["tokenizer"] for row in self._rows if "tokenizer" in row.values}

    def find(self, name: str) -> Model:
        return self.by_rows(self._matching(name[:_MAX_NAME_LENGTH]))

    def _matching(self, name: str) -> tuple[int, ...]:
        return tuple(number for number, row in enumerate(self._rows) if row.applies_to(name))

    def _values(self, rows: tuple[int, ...]) -> dict[str, Any]:
        return {key: value for row in rows for key, value in self._rows[row].values.items()}

    def _merged(self, rows: tuple[int, ...]) -> Model:
        return Model.model_validate(self._values(rows) | {"rows": rows})

    def _add_table(self, table: dict[str, Any]) -> None:
        rows = table.pop("model", [])
        if table or not isinstance(rows, list):
            raise ValueError("it may hold only [[model]] rows")
        for number, values in enumerate(rows, 1):
            if not isinstance(values, dict) or not isinstance(values.get("match"), str):
                raise ValueError(f"row {number} needs a `match` pattern")
            try:
                self._add_row(values)
            except ValidationError as error:
                fault = error.errors()[0]
                raise ValueError(f"row {number}, field {'.'.join(map(str, fault['loc']))}: {fault['msg']}") from None
            except (ValueError, re.error) as error:
                raise ValueError(f"row {number}: {error}") from None

    def _add_row(self, values: dict[str, Any]) -> None:
        pattern = re.compile(values.pop("match"), re.IGNORECASE)
        since, before = _bound(values, "since"), _bound(values, "before")
        if "like" in values:
            like = values.pop("like")
            if not isinstance(like, str) or (rows := self._matching(like)) == self._matching(""):
                raise ValueError("`like` must name a model that an earlier row knows")
            values = self._values(rows) | values
        self._rows.append(_Row(pattern, since, before, values))
        self._merged((0, len(self._rows) - 1))


def _bound(values: dict[str, Any], key: str) -> Version | None:
    if key not in values:
        return None
    text = values.pop(key)
    if not isinstance(text, str) or not (number := re.fullmatch(r"(\d+)(?:\.(\d+))?", text)):
        raise ValueError(f'`{key}` must be a version in quotes, such as "4.5"')
    return int(number[1]), int(number[2] or 0)
