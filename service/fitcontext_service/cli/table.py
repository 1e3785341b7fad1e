"""Plain tables, which are the same on a terminal and in a pipe."""

from collections.abc import Collection, Sequence


def table(rows: Sequence[Sequence[str]], left_aligned: Collection[int]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    line = "  ".join(f"{{:{'<' if column in left_aligned else '>'}{width}}}" for column, width in enumerate(widths))
    return "\n".join(line.format(*row).rstrip() for row in rows)
