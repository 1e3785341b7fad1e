"""What a trial's calls add up to."""

from collections.abc import Sequence
from dataclasses import dataclass

from fitcontext_service.replay.trials import UNFITTED, Refused, Sent, Trial


@dataclass(frozen=True)
class Prices:
    input_per_million: float
    cache_read: float  # Multiples of the input price.
    cache_write: float

    def of(self, call: Sent) -> float:
        fresh = call.tokens - call.cached_tokens
        return (call.cached_tokens * self.cache_read + fresh * self.cache_write) * self.input_per_million / 1e6


@dataclass(frozen=True)
class Figures:
    """Tokens and the bill are those of the calls that were sent."""

    budget: int
    policy: str
    calls: int
    over_budget: int
    refused: int
    min_budget: int | None  # What would have let every refused call through.
    peak_tokens: int
    mean_tokens: int
    cuts: int
    input_tokens: int
    cached_tokens: int
    cache_hit_rate: float
    bill: float
    bill_change: float | None  # Against no fitting. None if calls were refused, as fewer calls are no saving.


def tally(trials: Sequence[Trial], prices: Prices) -> list[Figures]:
    """One row for each budget and policy. The trials may be of several recordings."""
    groups: dict[tuple[int, str], list[Sent | Refused]] = {}
    for trial in trials:
        groups.setdefault((trial.budget, trial.policy), []).extend(trial.calls)
    sent = {key: [call for call in calls if isinstance(call, Sent)] for key, calls in groups.items()}
    bills = {key: sum(map(prices.of, calls)) for key, calls in sent.items()}

    rows = []
    for (budget, policy), calls in groups.items():
        tokens = [call.tokens for call in sent[budget, policy]]
        cached = sum(call.cached_tokens for call in sent[budget, policy])
        needs = [call.min_budget for call in calls if isinstance(call, Refused)]
        bill, unfitted_bill = bills[budget, policy], bills[budget, UNFITTED]
        is_comparable = policy != UNFITTED and unfitted_bill > 0 and not needs
        rows.append(
            Figures(
                budget=budget,
                policy=policy,
                calls=len(calls),
                over_budget=sum(size > budget for size in tokens),
                refused=len(needs),
                min_budget=max(needs, default=None),
                peak_tokens=max(tokens, default=0),
                mean_tokens=round(sum(tokens) / len(tokens)) if tokens else 0,
                cuts=sum(call.is_cut for call in sent[budget, policy]),
                input_tokens=sum(tokens),
                cached_tokens=cached,
                cache_hit_rate=round(cached / sum(tokens), 4) if tokens else 0,
                bill=round(bill, 6),
                bill_change=round(bill / unfitted_bill - 1, 4) if is_comparable else None,
            )
        )
    return rows
