"""Markdown tables."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

type Cell = str | float


class Target(NamedTuple):
    name: str
    value: float
    bound: Literal["at least", "at most"]
    goal: float

    @property
    def is_met(self) -> bool:
        return self.value >= self.goal if self.bound == "at least" else self.value <= self.goal


def shown(cell: Cell) -> str:
    if isinstance(cell, str):
        return cell
    decimals = 0 if isinstance(cell, int) or abs(cell) >= 100 else 1 if abs(cell) >= 10 else 2
    return f"{cell:,.{decimals}f}"


def print_table(caption: str, headings: Sequence[str], rows: Iterable[Sequence[Cell]]) -> None:
    first, *rest = (f"| {' | '.join(map(shown, row))} |" for row in (headings, *rows))
    print(
        f"\n{caption}\n" if caption else "", first, "|---|" + "--:|" * (len(headings) - 1), *rest, sep="\n", flush=True
    )


def print_targets(*targets: Target) -> None:
    rows = [
        (each.name, each.value, f"{each.bound} {each.goal:g}", "yes" if each.is_met else "**no**") for each in targets
    ]
    print_table("", ("Target", "Measured", "Goal", "Met"), rows)
