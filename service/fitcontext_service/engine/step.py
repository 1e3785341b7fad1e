"""One fitting step: from the last cursor and the history to a cut, its view and the next cursor."""

from enum import Enum, auto

from msgspec import Struct
from msgspec.structs import replace
from xxhash import xxh3_64_intdigest

from fitcontext_service.counting.prices import note_load
from fitcontext_service.engine.catalog import Setting
from fitcontext_service.engine.conversation import Conversation
from fitcontext_service.engine.histories import History
from fitcontext_service.engine.metering import Metering
from fitcontext_service.engine.views import View, name_view
from fitcontext_service.errors import Reason, Refusal
from fitcontext_service.feedback.errors import TOO_LONG_MESSAGE, Diagnosis
from fitcontext_service.fitting import cursor as cursors
from fitcontext_service.fitting.correction import Correction, estimate_within
from fitcontext_service.fitting.cursor import Cursor
from fitcontext_service.fitting.cut import UNCUT, Cut
from fitcontext_service.fitting.layout import lay_out
from fitcontext_service.fitting.ledger import FINGERPRINT_SIZE
from fitcontext_service.fitting.load import Load, fits, pack, tokens_of, unpack
from fitcontext_service.fitting.planner import DoesNotFit, Planner
from fitcontext_service.fitting.policy import AGENT_NOTICE, Policy
from fitcontext_service.formats.base import PARAGRAPH

_BUDGET_RISE = 1.25  # From here on a held cut leaves too much of the budget unused.
_FOLD_MARGIN = 4  # Units. A fold is remembered this far from the end, where messages have stopped changing.


class CursorStatus(Enum):
    USED = auto()
    ABSENT = auto()
    MISMATCH = auto()


class Order(Struct, frozen=True):
    """What the caller asks of one step."""

    budget: int
    policy: Policy
    cursor: str = ""
    reported_tokens: int | None = None
    overflow: Diagnosis | None = None


class Outcome(Struct, frozen=True):
    view: View
    tokens: int
    tokens_before: int
    prefix_changed: bool
    cursor: str
    cursor_status: CursorStatus
    notice_in_envelope: bool


class Step:
    def __init__(self, conversation: Conversation, setting: Setting, history: History, order: Order) -> None:
        self.conversation, self.setting, self.history, self.order = conversation, setting, history, order
        self.ledger, self.end = history.ledger, len(history.ledger)
        task = self.ledger.items[self.ledger.task(self.end) or 0]
        self.run_hash = xxh3_64_intdigest(task.fingerprint)
        self.counter_hash = xxh3_64_intdigest(setting.tokenizer.name.encode(), setting.envelope.model_hash)
        last = cursors.decode(order.cursor)
        self.last = last if last and last.run_hash == self.run_hash else None

        policy, format = order.policy, conversation.format
        has_notice = history.has_notice if format.system_in_messages else setting.envelope.has_notice
        self.adds_notice = policy.agent_notice and not has_notice
        self.fixed = history.envelope_load(setting)
        self.whole = self.fixed + self.ledger.whole(self.end)
        if self.adds_notice:
            self.fixed += self._added_load(AGENT_NOTICE) + setting.model.message_tokens
        self.metering = Metering(setting, history, policy.extra_tokens or 0)
        correction = Correction()
        if self.last and self.last.counter_hash == self.counter_hash:
            correction = self.metering.learn(self.last, order.reported_tokens, order.overflow)
        self._aim(correction)

    def _aim(self, correction: Correction) -> None:
        """Sets the limits that follow from the budget and from what the provider's reports have taught."""
        setting, order, policy = self.setting, self.order, self.order.policy
        self.meter = self.metering.meter(correction, self.end)
        self.budget = min(order.budget, self.meter.correction.ceiling or order.budget)
        max_media = setting.model.max_media_count if policy.max_media_count is None else policy.max_media_count
        max_bytes = policy.max_request_bytes or setting.model.max_request_bytes
        max_tokens = estimate_within(self.meter, self.budget)
        self.planner = Planner(
            self.ledger,
            policy,
            pack(max(max_tokens, 0), max_bytes, max_media),
            self.fixed,
            self._added_load(policy.trimmed_note),
            self.conversation.format.system_needs_reply,
            self.conversation.call.checkpoint,
        )

    def take(self) -> Outcome:
        last, held = self.last, self._held_cut()
        try:
            cut, cut_budget = self._plan(held)
        except DoesNotFit as error:
            correction = self.meter.correction
            if correction.reported <= correction.estimated or correction.in_proportion:
                raise self._too_long(error.least) from None
            # Taken for a hidden prompt, the excess would refuse every later call. It may be in a file, which can go.
            self._aim(replace(correction, in_proportion=True))
            return self.take()
        view = self._view(cut)
        changed = self._prefix_changed(view)
        binds = self.setting.model.reasoning_bound or self.ledger.citers
        if binds and (stale := self._with_stale_reasoning(cut, held, changed)) != cut:
            cut, view = stale, self._view(stale)
            changed = self._prefix_changed(view)

        estimate = tokens_of(self.planner.size(cut, self.end))
        view_length = len(view.indexes) + self.end - view.length
        cursor = Cursor(
            run_hash=self.run_hash,
            counter_hash=self.counter_hash,
            cut_hash=self._history_hash(cut.made_at),
            history_hash=self._history_hash(self.end),
            view_hash=self._view_hash(view, view_length),
            cut=cut,
            cut_budget=cut_budget,
            history_length=self.end,
            view_length=view_length,
            view_estimate=self.metering.least_estimate(estimate, view.layout),
            has_notice=self.adds_notice,
            correction=self.meter.correction,
            edited_at=self._edited_at() or ((cut.made_at or self.end) if cut.stale_until else 0),
        )
        status = CursorStatus.MISMATCH if self.order.cursor else CursorStatus.ABSENT
        return Outcome(
            view=view,
            tokens=self.meter.tokens(estimate),
            tokens_before=self.meter.tokens(tokens_of(self.whole)),
            prefix_changed=changed,
            cursor=cursors.encode(cursor),
            cursor_status=CursorStatus.USED if last and held is not None else status,
            notice_in_envelope=self.adds_notice and not self.conversation.format.system_in_messages,
        )

    def _held_cut(self) -> Cut | None:
        """The cursor's cut, if this history could have led to it."""
        if self.last is None or self.last.cut_hash != self._history_hash(self.last.cut.made_at):
            return None
        cut = self.last.cut
        if cut.stale_until > self.end:  # The caller has gone back a few messages.
            cut = replace(cut, stale_from=min(cut.stale_from, self.end), stale_until=self.end)
        return cut if self.planner.could_have_made(cut) else None

    def _plan(self, held: Cut | None) -> tuple[Cut, int]:
        """The cut, and the budget that it was made for."""
        planner, last = self.planner, self.last
        if fits(planner.fixed + self.ledger.whole(self.end), planner.limit):
            return planner.plan(held or UNCUT), self.budget
        if last is None or held is None or (planner.policy.stable and self.budget >= last.cut_budget * _BUDGET_RISE):
            return planner.plan(*self._fold()), self.budget
        since = held.made_at
        if self._history_is_as_it_was():
            since = last.history_length
            if self.ledger.may_be_one_output(since):  # No call was fitted in between, so the model has seen none of it.
                planner.last_output, since = since, self.end
        cut = planner.plan(held, since)
        return cut, last.cut_budget if cut == held else self.budget

    def _fold(self) -> tuple[Cut, int]:
        """The cut that a caller who kept every cursor would hold shortly before the end, and where that is."""
        planner, units = self.planner, self.ledger.units
        made_for = planner.policy, planner.limit, planner.fixed
        since, cut = self.history.fold[1:] if self.history.fold and self.history.fold[0] == made_for else (0, UNCUT)
        if len(units) > _FOLD_MARGIN and units[-_FOLD_MARGIN] > since:
            cut, since = planner.catch_up(cut, since, units[-_FOLD_MARGIN] + 1), units[-_FOLD_MARGIN]
            self.history.fold = made_for, since, cut
        return cut, since

    def _with_stale_reasoning(self, cut: Cut, held: Cut | None, prefix_changed: bool) -> Cut:
        """Reasoning and citations stay only if they are known to have been produced after this very prefix."""
        last = self.last
        if last and last.has_notice != self.adds_notice:
            return replace(cut, stale_from=0, stale_until=self.end)
        if not cut.stale_until and (edited_at := self._edited_at()):  # The caller went back to before the last cut.
            return replace(cut, stale_from=edited_at, stale_until=self.end)
        if not cut.stale_until or (cut == held and not (prefix_changed and self._history_is_as_it_was())):
            return cut
        earlier = last.cut.stale_from if last and last.cut.stale_until else cut.stale_from
        return replace(cut, stale_from=min(cut.stale_from, earlier), stale_until=self.end)

    def _edited_at(self) -> int:
        """From where on this history has outputs that answered an edited view, or 0."""
        return self.last.edited_at if self.last and self.last.edited_at < self.end else 0

    def _view(self, cut: Cut) -> View:
        policy, format = self.order.policy, self.conversation.format
        add_notice = self.adds_notice and format.system_in_messages
        made_for = cut, add_notice, policy.cleared_note, policy.trimmed_note
        if self.history.view is None or self.history.view.made_for != made_for:
            layout = lay_out(self.ledger, cut, system_needs_reply=format.system_needs_reply, add_notice=add_notice)
            key_space = self.setting.key_space
            self.history.view = name_view(made_for, layout, self.ledger, self.conversation, policy, key_space)
        return self.history.view

    def _prefix_changed(self, view: View) -> bool:
        if self.last is None:
            return bool(view.edit_ids or view.layout.dropped or self.adds_notice)
        return self._view_hash(view, self.last.view_length) != self.last.view_hash

    def _too_long(self, least: Load) -> Refusal:
        needed, limit = unpack(least), unpack(self.planner.limit)
        min_budget = self.meter.tokens(needed.tokens)
        if needed.media_count > limit.media_count:
            exceeded, problem = "media_count", f"{needed.media_count:,} media, and the limit is {limit.media_count:,}"
        elif needed.request_bytes > limit.request_bytes:
            exceeded = "request_bytes"
            problem = f"{needed.request_bytes:,} bytes, and the limit is {limit.request_bytes:,}"
        elif self.budget < self.order.budget:
            exceeded, problem = "ceiling", f"{min_budget:,} tokens, and the provider takes at most {self.budget:,}"
        else:
            exceeded, problem = "tokens", f"{min_budget:,} tokens, and the budget is {self.budget:,}"
        details = {
            "budget": self.budget,
            "minBudget": min_budget,
            "exceeded": exceeded,
            "userMessage": TOO_LONG_MESSAGE,
        }
        return Refusal(Reason.CONTEXT_TOO_LONG, f"what must stay in the conversation takes {problem}", **details)

    def _added_load(self, paragraph: str) -> Load:
        # Two spare tokens, as a tokenizer may split the seam otherwise; spare bytes for a block around the text.
        return note_load(PARAGRAPH + paragraph, self.setting.tokenizer) + pack(2, 64)

    def _history_is_as_it_was(self) -> bool:
        return self.last is not None and self.last.history_hash == self._history_hash(self.last.history_length)

    def _history_hash(self, length: int) -> int:
        return xxh3_64_intdigest(self.ledger.fingerprints[: length * FINGERPRINT_SIZE])

    def _view_hash(self, view: View, length: int) -> int:
        return view.prefix_hash(self.ledger, self.setting.envelope.fingerprint + bytes([self.adds_notice]), length)
