"""What the provider said of the last view, turned into a meter for this one."""

from dataclasses import dataclass

from fitcontext_service.counting.prices import edit_slack, margins
from fitcontext_service.engine.catalog import Setting
from fitcontext_service.engine.histories import History
from fitcontext_service.feedback.errors import Diagnosis
from fitcontext_service.fitting.correction import Correction, Meter
from fitcontext_service.fitting.cursor import Cursor
from fitcontext_service.fitting.layout import Layout
from fitcontext_service.fitting.load import tokens_of


@dataclass(slots=True)
class Metering:
    setting: Setting
    history: History
    extra_tokens: int

    def meter(self, correction: Correction, end: int) -> Meter:
        """For views of the first `end` messages."""
        ledger = self.history.ledger
        start, end = correction.history_length, min(end, len(ledger))
        new_tokens = tokens_of(ledger.whole(end, start)) if correction.reported and start < end else 0
        return Meter(correction, *margins(self.setting.model, self.setting.tokenizer), self.extra_tokens, new_tokens)

    def learn(self, last: Cursor, reported_tokens: int | None, overflow: Diagnosis | None) -> Correction:
        correction, estimate, length = last.correction, last.view_estimate, last.history_length
        reported = overflow.actual if overflow else reported_tokens
        runs = self.history.server_tool_runs
        covers_more = not overflow and runs and runs[-1] >= length
        # A shortened result is priced at its cap and may be far below it. Clearing it would free less than it seems to.
        least_believed = self.meter(correction, length).tokens(estimate) if last.cut.shorten_tokens else 0
        if reported and reported > least_believed and not covers_more:
            # What a report saves on what is priced high must not be credited to the text beside it.
            guessed = self.history.guessed[min(length, len(self.history.ledger))]
            unlearnt = self.meter(Correction(), length).tokens(estimate)
            correction = correction.after_report(estimate, max(reported, min(reported + guessed, unlearnt)), length)
        if overflow:
            refused = self.meter(correction, length).tokens(estimate)
            correction = correction.after_overflow(refused, self._input_limit(overflow, refused))
        return correction

    def least_estimate(self, estimate: int, layout: Layout) -> int:
        """What to hold a report against. The next cut may have none of this one's slack, so none is credited."""
        ledger = self.history.ledger
        in_same_turn = ledger.turn_of(len(ledger) - 1) < layout.length
        slack = layout.seams * edit_slack(self.setting.model) + layout.stripped_turn_tokens * in_same_turn
        return max(estimate - slack, 0)

    def _input_limit(self, overflow: Diagnosis, refused: int) -> int | None:
        if overflow.limit is None:
            return None
        # The reply's share of the window counts where the provider names it, or where nothing else explains the error.
        unexplained = refused <= overflow.limit
        return overflow.limit - (overflow.reserved_output or self.setting.envelope.max_output_tokens * unexplained)
