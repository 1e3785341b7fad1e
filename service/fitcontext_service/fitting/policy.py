"""How to cut: the two presets and the fields that a caller may override."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt, StringConstraints

CLEARED_NOTE = (
    "[This result was cleared to keep the conversation within the model's context. "
    "Run the tool again if it is still needed and safe to repeat.]"
)
# No counts in it: a note that changed would break the provider's cache, and any reasoning bound to the prefix.
TRIMMED_NOTE = (
    "[Earlier parts of this conversation, replies included, were trimmed to fit the model's context. "
    "Carry on from the newest messages.]"
)
AGENT_NOTICE = (
    "When this conversation grows long, old tool results are cleared automatically and the newest stay whole. "
    "So do not stop a long task early to save room: carry on, and read again whatever you still need."
)

type Share = Annotated[float, Field(ge=0, le=1)]
type Note = Annotated[str, StringConstraints(max_length=4_000, pattern=r"\S")]


class Policy(BaseModel):
    """The defaults are the STABLE preset. `Policy` in the contract describes each field."""

    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True, allow_inf_nan=False)

    stable: bool = True
    keep_results_share: Share = 0.25
    clear_batch_count: PositiveInt = 4
    min_clear_ratio: Annotated[float, Field(ge=1, le=1e9)] = 2
    free_share: Share = 0.5
    keep_earliest_share: Share = 0.15
    keep_requests_share: Share = 0.1
    never_clear_tools: tuple[str, ...] = ()
    pinned_indexes: tuple[NonNegativeInt, ...] = ()
    cleared_note: Note = CLEARED_NOTE
    trimmed_note: Note = TRIMMED_NOTE
    max_request_bytes: PositiveInt | None = None
    max_media_count: NonNegativeInt | None = None
    agent_notice: bool = False
    extra_tokens: NonNegativeInt | None = None


CLASSIC: dict[str, Any] = {"stable": False, "free_share": 0, "keep_earliest_share": 0, "keep_requests_share": 0}
