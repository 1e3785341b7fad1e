"""The figures in words, the same on the terminal and in the report."""

from fitcontext_service.fitting.item import Role
from fitcontext_service.replay.figures import Figures, Prices
from fitcontext_service.replay.recording import Recording
from fitcontext_service.replay.trials import UNFITTED

ROLE_NAMES = {Role.SYSTEM: "system", Role.USER: "user", Role.MODEL: "assistant", Role.RESULTS: "tool"}
HEADINGS = ("policy", "budget", "over budget", "refused", "peak", "mean", "cuts", "cache hits", "bill", "change")


def policy_name(policy: str) -> str:
    return "no fitting" if policy == UNFITTED else policy.upper()


def cells(row: Figures) -> list[str]:
    counts = row.budget, row.over_budget, row.refused, row.peak_tokens, row.mean_tokens, row.cuts
    return [
        policy_name(row.policy),
        *(f"{count:,}" for count in counts),
        f"{row.cache_hit_rate:.1%}",
        f"${row.bill:,.2f}" if row.bill >= 1 else f"${row.bill:.4f}",
        "" if row.bill_change is None else f"{row.bill_change:+.0%}",
    ]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def description(recording: Recording) -> str:
    size = f"{counted(len(recording.call_lengths), 'call')}, {counted(len(recording.messages), 'message')}"
    return f"{size}, {recording.options['format']}, tokenizer {recording.tokenizer}"


def refusal_notes(rows: list[Figures]) -> list[str]:
    return [
        f"At {row.budget:,}, {policy_name(row.policy)} refused {counted(row.refused, 'call')} as too long, "
        f"left out of its figures. It needs a budget of {row.min_budget:,}."
        for row in rows
        if row.refused
    ]


def price_note(prices: Prices) -> str:
    return (
        f"The bill is for input, at ${prices.input_per_million:g} a million tokens, "
        f"times {prices.cache_read:g} for cache reads and {prices.cache_write:g} for writes."
    )
