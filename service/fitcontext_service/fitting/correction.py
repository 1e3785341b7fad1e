"""From our own estimate to the provider's tokens: a margin at first, then what the provider's reports have taught."""

from bisect import bisect_right
from functools import lru_cache
from math import ceil

from msgspec import Struct
from msgspec.structs import replace

from fitcontext_service.fitting.cut import Count

_PRIOR_TOKENS = 2_000  # The weight of the belief that the estimate is right.
_MEMORY_TOKENS = 100_000  # Older steps fade, as what an agent reads changes over a run.
_MAX_STEP_RATIO = 3  # Beyond it the step says something else changed, such as content that the request hides.
_OVERFLOW_SHARE = 0.75
_LIMIT_SHARE = 0.97


class Correction(Struct, frozen=True, array_like=True):
    """Stored in cursors: a field's place and meaning never change."""

    estimated: Count = 0  # The last view that the provider reported on, by our estimate and by its report.
    reported: Count = 0
    estimated_steps: Count = 0  # The sums of the changes from report to report, which give the scale.
    reported_steps: Count = 0
    ceiling: Count = 0  # If set, it stands in for a higher budget.
    in_proportion: bool = False  # What the report has above the estimate is in the messages, and goes with them.
    history_length: Count = 0  # At the report.

    def after_report(self, estimated: int, reported: int, history_length: int) -> Correction:
        ours, theirs = self.estimated_steps, self.reported_steps
        our_step, their_step = estimated - self.estimated, reported - self.reported
        if self.reported and our_step and 1 / _MAX_STEP_RATIO <= their_step / our_step <= _MAX_STEP_RATIO:
            fading = min(_MEMORY_TOKENS / (ours + abs(our_step)), 1)
            ours, theirs = int((ours + abs(our_step)) * fading), int((theirs + abs(their_step)) * fading)
        return Correction(estimated, reported, ours, theirs, self.ceiling, history_length=history_length)

    def after_overflow(self, refused_tokens: int, input_limit: int | None) -> Correction:
        """The provider's limit if it explains the refusal, or else a fixed share of the view that it refused."""
        explains = input_limit is not None and 0 < input_limit < refused_tokens
        ceiling = input_limit * _LIMIT_SHARE if input_limit and explains else refused_tokens * _OVERFLOW_SHARE
        return replace(self, ceiling=max(int(min(ceiling, self.ceiling or ceiling)), 1))


class Meter(Struct, frozen=True):
    correction: Correction
    margin: float = 0
    margin_tokens: int = 0
    extra_tokens: int = 0
    new_tokens: int = 0  # Our estimate of the messages that came after the report.

    def tokens(self, estimate: int) -> int:
        """What the provider should count at most. It never falls as the estimate rises."""
        known = self.correction
        if not known.reported:
            return estimate + ceil(estimate * self.margin) + self.margin_tokens + self.extra_tokens
        scale = (known.reported_steps + _PRIOR_TOKENS) / (known.estimated_steps + _PRIOR_TOKENS)
        scale = min(max(scale, 1 / _MAX_STEP_RATIO), _MAX_STEP_RATIO)
        # New messages need their margin even where a cut frees as much as they add.
        new = min(self.new_tokens, estimate)
        with_new_apart = self._from_report(estimate - new, scale) + new * scale * (1 + self.margin)
        return ceil(max(self._from_report(estimate, scale), with_new_apart))

    def _from_report(self, estimate: int, scale: float) -> float:
        """The report covers all that was sent then, hidden parts too. Only the change since is uncertain."""
        known = self.correction
        change = (estimate - known.estimated) * scale
        if change >= 0:
            return known.reported + change * (1 + self.margin)
        in_proportion = known.reported * estimate / known.estimated
        if known.in_proportion:
            return max(in_proportion, min(estimate + self.extra_tokens, known.reported))
        return max(known.reported + change / (1 + self.margin), in_proportion)


@lru_cache(maxsize=256)
def estimate_within(meter: Meter, budget: int) -> int:
    """The largest estimate whose tokens are within the budget, or -1 if there is none."""
    highest = meter.correction.estimated + budget * _MAX_STEP_RATIO
    return bisect_right(range(highest + 1), budget, key=meter.tokens) - 1
