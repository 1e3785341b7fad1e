"""Reads the README and the manual."""

import re
from pathlib import Path

TOP = Path(__file__).parents[2]
PAGES = ["README.md", *(f"docs/{page.name}" for page in sorted((TOP / "docs").glob("*.md")))]


def text_of(page):
    return (TOP / page).read_text(encoding="utf-8")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text_of(page), re.DOTALL | re.MULTILINE)


def table_rows(page, heading):
    """The cells of each row under the heading that starts with a name in backticks, without the backticks."""
    section = text_of(page).partition(f"## {heading}\n")[2].partition("\n## ")[0]
    rows = [line.strip("|").split("|") for line in section.splitlines() if line.startswith("| `")]
    return [[cell.strip().strip("`") for cell in row] for row in rows]
