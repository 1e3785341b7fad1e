"""Reads docs/operations.md."""

import re

from tests.docs.pages import blocks, text_of

PAGE = "docs/operations.md"
MANUAL = text_of(PAGE)


def example(language):
    [text] = blocks(PAGE, language)
    return text


def table(heading):
    """The rows of the first table under a heading, without their backticks."""
    lines = re.search(rf"# {heading}\n.*?\n(\|.*?)\n\n", MANUAL, re.DOTALL)[1].splitlines()[2:]
    return [[cell.strip() for cell in line.replace("`", "").split("|")[1:-1]] for line in lines]
