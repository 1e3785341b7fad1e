"""Reads docs/operations.md."""

import re
from pathlib import Path

MANUAL = (Path(__file__).parents[2] / "docs" / "operations.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```(\w+)\n(.*?)```", MANUAL, re.DOTALL)


def example(language):
    [text] = [text for name, text in BLOCKS if name == language]
    return text


def table(heading):
    """The rows of the first table under a heading, without their backticks."""
    lines = re.search(rf"# {heading}\n.*?\n(\|.*?)\n\n", MANUAL, re.DOTALL)[1].splitlines()[2:]
    return [[cell.strip() for cell in line.replace("`", "").split("|")[1:-1]] for line in lines]
