"""Decides the cut: one pure step from the previous cut to the next, folded over the history as it grew.

Invariants:
- A history that fits is not cut, whatever was held before.
- `size` is never below what the view really costs, and a cut is returned only if its size is within the limit.
- Units go whole, and never those from `_floor` on, so the newest round and unseen results are always there.
- A cut reads only the messages before its `made_at`, so the view under a held cut only grows at its end.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from msgspec.structs import replace

from fitcontext_service.fitting.cut import MAX_KEPT_REQUESTS, UNCUT, Cut, strands_an_answer
from fitcontext_service.fitting.item import Role
from fitcontext_service.fitting.ledger import Ledger, Saving
from fitcontext_service.fitting.load import Load, fits, share_of_gap, tokens_of
from fitcontext_service.fitting.policy import Policy
from fitcontext_service.fitting.shortening import MIN_CAP
from fitcontext_service.fitting.sizes import Kept, Sizes


class DoesNotFit(Exception):
    def __init__(self, least: Load) -> None:
        super().__init__("what must stay is over the limit")
        self.least = least


@dataclass(slots=True)
class Planner:
    ledger: Ledger
    policy: Policy
    limit: Load
    fixed: Load = 0  # What the request costs besides its messages.
    trimmed_note: Load = 0
    system_needs_reply: bool = False  # A system message may stand only just before a model output.
    checkpoint: Callable[[], None] = lambda: None  # Called before each cut, so that the caller can give up.
    last_output: int | None = None  # Where it starts, if it is known to be spread over several rounds.
    _sizes: Sizes = field(init=False)

    def __post_init__(self) -> None:
        self._sizes = Sizes(self.ledger)

    def plan(self, held: Cut = UNCUT, since: int = 0) -> Cut:
        """The cut for the whole history, given the one that was right for its first `since` messages."""
        end = len(self.ledger)
        if fits(self.fixed + self.ledger.whole(end), self.limit):
            return _undone(held, end)
        cut = self._step(self.catch_up(held, since, end), end)
        if cut is None:
            raise self._refusal()
        return cut

    def catch_up(self, cut: Cut, since: int, until: int) -> Cut:
        """Takes the step at each prefix in between where an agent may have called. One that cannot fit is skipped."""
        if not self.policy.stable:
            return cut
        ledger, can_end_well = self.ledger, False
        for end in ledger.units[bisect_right(ledger.units, since) : bisect_left(ledger.units, until)]:
            if fits(self.fixed + ledger.whole(end), self.limit):
                cut = _undone(cut, end)
            elif self._holds(cut, since, end):
                since = end
            elif cut.shorten_tokens and ledger.items[end].role is Role.USER:
                continue  # No model answered here, and each try would shorten the same results again.
            elif new := self._new_cut(cut, end):
                cut = new
            elif not can_end_well:  # Spares the rest of the fold when the end cannot fit either.
                if self._new_cut(UNCUT, len(ledger)) is None:
                    raise self._refusal()
                can_end_well = True
        return cut

    def size(self, cut: Cut, end: int) -> Load:
        """The load of the view of the first `end` messages."""
        ledger, reach = self.ledger, min(max(cut.made_at, cut.stale_until), end)
        whole = self.fixed + ledger.whole(end)
        # A held cut frees the same load at every step, until a new turn changes which reasoning counts.
        made_for = cut, reach, self.trimmed_note, ledger.turn_tokens[reach] and ledger.turn_of(end - 1)
        if ledger.saving is None or ledger.saving.made_for != made_for:
            ledger.saving = Saving(made_for, reach, whole - self._size(cut, self._sizes.kept(cut, end)))
        return whole - ledger.saving.load

    def _size(self, cut: Cut, kept: Kept) -> Load:
        return self.fixed + self.trimmed_note * kept.drops + self._sizes.load(cut, kept)

    def could_have_made(self, cut: Cut) -> bool:
        """Whether a cut from outside keeps the invariants on this history."""
        ledger, end = self.ledger, cut.made_at
        if not cut.stale_from <= cut.stale_until <= len(ledger) or end > len(ledger):
            return False
        if not end:
            return _shape(cut) == UNCUT
        unseen = min(self._unseen_from(end), cut.shorten_from if cut.shorten_tokens else end)
        return (
            cut.keep_until <= cut.keep_from <= self._floor(end, unseen)
            and all(ledger.unit_of(index) == index for index in (cut.keep_until, cut.keep_from))
            and cut.cleared_from <= cut.cleared_until <= ledger.clearable_in(unseen)
            and cut.requests_from <= len(ledger.requests)
            and (not cut.shorten_tokens or (cut.shorten_tokens >= MIN_CAP and cut.shorten_from == unseen))
            and cut == self._sealed(cut)
            and cut.stale_until >= end
        )

    def _step(self, held: Cut, end: int) -> Cut | None:
        holds = self._holds(held, held.made_at, end)
        if holds and self.policy.stable:
            return held
        new = self._new_cut(held, end)
        # An equal cut is no new edit: the reasoning since the held one stays valid.
        return held if holds and new and _shape(new) == _shape(held) else new

    def _holds(self, cut: Cut, since: int, end: int) -> bool:
        if self.ledger.ties and strands_an_answer(self.ledger, cut, max(since, cut.made_at), end):
            return False
        return fits(self.size(cut, end), self.limit)

    def _new_cut(self, held: Cut, end: int) -> Cut | None:
        self.checkpoint()
        # CLASSIC follows from the history alone, so it takes no credit for the reasoning that earlier cuts removed.
        stale_from = held.stale_from if held.stale_until and self.policy.stable else end
        blank = Cut(made_at=end, stale_from=stale_from, stale_until=end)
        deepest = self._deepest(blank)
        if self.policy.stable and (unread := self._unread_from(end)) < deepest[0].keep_from:
            # What the user sent in several messages is one request, and none of it goes unless it has to.
            with_unread = replace(deepest[0], keep_from=unread)
            deepest = (with_unread, deepest[1]) if fits(self._try(with_unread), self.limit) else deepest
        must_stay = self._try(deepest[0])
        if fits(must_stay, self.limit):
            target = self.limit - share_of_gap(must_stay, self.limit, self.policy.free_share)
            start = blank
            if self.policy.stable:  # Nothing comes back: that would only be cut again.
                keep_from = min(held.keep_from, deepest[0].keep_from)
                start = replace(held, made_at=end, keep_from=keep_from, keep_until=min(held.keep_until, keep_from))
                start = replace(start, shorten_from=0, shorten_tokens=0, stale_from=blank.stale_from, stale_until=end)
            for cut in self._stages(start, deepest[0].keep_from, must_stay, target):
                if fits(self._try(cut), target):
                    return self._sealed(cut)
        for cut in (*deepest, *map(self._shortened, deepest if self.policy.stable else ())):
            if fits(self._try(cut), self.limit):
                return self._sealed(cut)
        return None

    def _stages(self, cut: Cut, floor: int, must_stay: Load, target: Load) -> Iterator[Cut]:
        """Ever deeper cuts. Each is the shallowest of its stage that could reach the target.

        An agent's first rounds hold what it comes back to most: the layout, the names, the plan. Which of them stay is
        chosen once, so they remain a prefix that the provider has cached, and later cuts do not pay for them again.
        """
        ledger, policy, end = self.ledger, self.policy, cut.made_at
        base = must_stay if policy.stable else 0  # Shares are of the room, or of the whole budget.
        older = self._older_results(end, share_of_gap(base, self.limit, policy.keep_results_share))
        earliest = share_of_gap(base, self.limit, policy.keep_earliest_share)
        if earliest and cut.cleared_from == cut.cleared_until:
            cut = replace(cut, cleared_from=max(cut.cleared_from, min(self._earliest_results(earliest), older)))
        batches = older - max(older - cut.cleared_from, 0) % policy.clear_batch_count
        yield replace(cut, cleared_until=max(cut.cleared_until, batches))
        cut = replace(cut, cleared_until=max(cut.cleared_until, older))
        yield cut

        if not policy.stable:
            yield self._dropped(cut, ledger.turns, floor, target)
        bare = replace(cut, keep_until=0, requests_from=0, request_tokens=0)
        if policy.keep_earliest_share or policy.keep_requests_share:
            cut = self._with_requests(cut, floor, share_of_gap(base, self.limit, policy.keep_requests_share))
            if not cut.keep_from:
                cut = self._with_earliest(cut, floor, earliest)
            yield self._dropped(cut, ledger.units, floor, target)
            yield self._dropped(replace(cut, keep_until=0), ledger.units, floor, target)
        yield self._dropped(bare, ledger.units, floor, target)

    def _older_results(self, end: int, spared: Load) -> int:
        """How many clearable results are older than those that stay whole."""
        ledger = self.ledger
        seen = ledger.results_before[self._unseen_from(end)]
        # Under STABLE the unseen results are paid for before the room is shared out.
        newest = seen if self.policy.stable else ledger.results_before[end]
        sums = ledger.result_load
        first_whole = bisect_left(sums, True, hi=newest, key=lambda before: fits(sums[newest] - before, spared))
        if not self.policy.stable:
            first_whole = min(first_whole, seen, max(newest - 1, 0))
        return ledger.clearable_before[first_whole]

    def _earliest_results(self, allowance: Load) -> int:
        """How many clearable results lie among the first that fit in the allowance."""
        too_many = bisect_left(self.ledger.result_load, True, key=lambda load: not fits(load, allowance))
        return self.ledger.clearable_before[too_many - 1]

    def _dropped(self, cut: Cut, starts: list[int], floor: int, target: Load) -> Cut:
        """Keeps from the earliest of `starts` that reaches the target, or else from the last that is allowed."""
        low, high = bisect_left(starts, max(cut.keep_from, cut.keep_until)), bisect_right(starts, floor)
        if low >= high:
            return cut

        def reaches(start: int) -> bool:
            return fits(self._try(replace(cut, keep_from=start)), target)

        return replace(cut, keep_from=starts[bisect_left(starts, True, low, high - 1, key=reaches)])

    def _with_earliest(self, cut: Cut, floor: int, allowance: Load) -> Cut:
        units, cut = self.ledger.units, replace(cut, keep_until=0)
        target = self._try(replace(cut, keep_from=floor)) + allowance

        def too_much(until: int) -> bool:
            return not fits(self._try(replace(cut, keep_from=floor, keep_until=until)), target)

        too_far = bisect_left(units, True, 1, max(bisect_left(units, floor), 1), key=too_much)
        return replace(cut, keep_until=units[too_far - 1])

    def _with_requests(self, cut: Cut, floor: int, allowance: Load) -> Cut:
        """What the user asked cannot be fetched again. Long pastes go, so that one cannot crowd out the rest."""
        ledger, left, end = self.ledger, tokens_of(allowance), cut.made_at
        longest, paid_for = left // 2, (ledger.task(end), ledger.turn_of(end - 1))
        first = bisect_left(ledger.requests, floor)
        oldest = max(first - MAX_KEPT_REQUESTS, 0)
        while first > oldest:
            index = ledger.requests[first - 1]
            tokens = 0 if index in paid_for else ledger.request_tokens(index, end)
            left -= tokens if tokens <= longest else 0
            if left < 0:
                break
            first -= 1
        return replace(cut, requests_from=first, request_tokens=longest)

    def _deepest(self, blank: Cut) -> tuple[Cut, Cut]:
        """Only what must stay; and the same with nothing dropped, which is less when the note outweighs the rest."""
        cleared = replace(blank, cleared_until=self._older_results(blank.made_at, 0))
        return replace(cleared, keep_from=self._floor(blank.made_at, self._unseen_from(blank.made_at))), cleared

    def _shortened(self, cut: Cut) -> Cut:
        """Gives the unseen results half of what is left, as filling it would force a cut at the very next call."""
        cut = self._shortest(cut)
        least = self._try(cut)
        target = least + share_of_gap(least, self.limit, 1 - self.policy.free_share)

        def too_much(cap: int) -> bool:
            return not fits(self._try(replace(cut, shorten_tokens=cap)), target)

        caps = range(MIN_CAP, max(tokens_of(self.limit), MIN_CAP) + 1)
        return replace(cut, shorten_tokens=caps[bisect_left(caps, True, 1, key=too_much) - 1])

    def _shortest(self, cut: Cut) -> Cut:
        return replace(cut, shorten_from=self._unseen_from(cut.made_at), shorten_tokens=MIN_CAP)

    def _refusal(self) -> DoesNotFit:
        end = len(self.ledger)
        deepest = self._deepest(Cut(made_at=end, stale_from=end, stale_until=end))
        cuts = (*deepest, *map(self._shortest, deepest if self.policy.stable else ()))
        loads = [self.fixed + self.ledger.whole(end), *map(self._try, cuts)]
        # A larger budget is of use only to a view that is within the other limits.
        within = [load for load in loads if fits(load - tokens_of(load), self.limit)]
        return DoesNotFit(min(within, key=tokens_of) if within else min(loads))

    def _try(self, cut: Cut) -> Load:
        kept = self._sizes.kept(cut, cut.made_at)
        return self._size(self._sealed(cut, kept), kept)

    def _sealed(self, cut: Cut, kept: Kept | None = None) -> Cut:
        """Marks as stale all the reasoning that follows the cut's first edit."""
        if not cut.stale_from or (kept or self._sizes.kept(cut, cut.made_at)).drops:
            first_edit = 0
        elif cut.cleared_from < cut.cleared_until:
            first_edit = self.ledger.clearable[cut.cleared_from][0]
        else:
            first_edit = cut.shorten_from if cut.shorten_tokens else cut.made_at
        return replace(cut, stale_from=first_edit) if first_edit < cut.stale_from else cut

    def _unseen_from(self, end: int) -> int:
        """The first message after the last model output."""
        if self.last_output is not None and self.last_output < end:
            return self.last_output + 1
        index = self.ledger.newest_round(end)
        stop = self.ledger.unit_end(index, end)
        outputs = [place for place in range(index, stop) if self.ledger.items[place].role is Role.MODEL]
        return outputs[-1] + 1 if outputs else 0

    def _floor(self, end: int, unseen: int) -> int:
        """Where the messages that must stay at the end begin."""
        ledger = self.ledger
        last_unit = ledger.unit_of(end - 1)
        systems = ledger.systems
        if self.system_needs_reply and systems and systems[0] < last_unit:
            last_unit = ledger.newest_round(end)
        position = bisect_left(ledger.answers, unseen)
        return ledger.unit_of(min([*ledger.answers[position : position + 1], last_unit]))

    def _unread_from(self, end: int) -> int:
        """The first user message after the last model output, or the end."""
        position = bisect_left(self.ledger.turns, self._unseen_from(end))
        return min([*self.ledger.turns[position : position + 1], end])


def _shape(cut: Cut) -> Cut:
    """What a cut edits, whenever it was made."""
    return replace(cut, made_at=0, stale_from=0, stale_until=0)


def _undone(held: Cut, end: int) -> Cut:
    """No cut. Undoing one is an edit too: the reasoning that was produced under it is stale."""
    return Cut(stale_from=held.stale_from, stale_until=end) if held.made_at else held
