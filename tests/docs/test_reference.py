"""Holds the manual's tables and links to the code."""

import re

import pytest

from fitcontext import Stage
from fitcontext_service.errors import Reason
from fitcontext_service.fitting.policy import CLASSIC, Policy
from fitcontext_service.formats import FORMATS
from tests.docs.pages import PAGES, TOP, table_rows, text_of


def test_the_policy_table_has_every_field_and_each_presets_numbers():
    rows = table_rows("docs/fitting.md", "Policy")
    assert [row[0] for row in rows] == [name for name in Policy.model_fields if name != "stable"]
    for name, stable, classic, _ in rows:
        if stable:
            assert (float(stable), float(classic)) == (getattr(Policy(), name), getattr(Policy(**CLASSIC), name))


@pytest.mark.parametrize(
    ("page", "heading", "names"),
    [
        ("docs/fitting.md", "Stages", Stage.__members__),
        ("docs/formats.md", "By format", FORMATS),
        ("docs/grpc.md", "Errors", Reason.__members__),
    ],
)
def test_a_table_names_all_that_there_is(page, heading, names):
    assert {row[0] for row in table_rows(page, heading)} == set(names)


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in text_of("README.md")] == []


@pytest.mark.parametrize("page", PAGES)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = (TOP / page).parent / path if path else TOP / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]
