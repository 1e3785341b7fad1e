import random

import pytest
from msgspec.structs import replace

from fitcontext import CursorStatus
from fitcontext_service.fitting import cursor as cursors
from tests.support import rules
from tests.support.chats import SCRIPT, rounds, user
from tests.support.simulation import simulate

HISTORY = user("task") + rounds(30, said=300)
OPTIONS = SCRIPT | {"budget": 8_000}
# Written by release 0.1.0 for HISTORY with a budget of 7,000. Users store cursors: this one must always open.
STORED = (
    "v1.nc_oLlabUgUWbs_H8XLmBAO7o89FrfVWW_7mhc9FrfVWW_7mhc-_vjMt_GkP05s9ABw1BQDNARgAAAA9zRtYPQ3NEF_ClgAAAAAAwj2SD-Vs"
)


def test_a_stored_cursor_of_version_1_opens_with_its_cut(client):
    fit = client.fit(HISTORY, cursor=STORED, **OPTIONS)
    assert (fit.cursor_status, fit.prefix_changed) == (CursorStatus.USED, False)
    assert (fit.dropped, fit.cleared[-1]) == (list(range(5, 53)), 56)


@pytest.mark.parametrize(
    "cursor", ["rubbish", "v1.", "v1.AAAA", "v2." + STORED[3:], STORED[:-2], STORED * 99, "v1.\ud835é"]
)
def test_a_damaged_cursor_is_treated_as_absent(client, cursor):
    fit = client.fit(HISTORY, cursor=cursor, **OPTIONS)
    assert (fit.cursor_status, fit.body) == (CursorStatus.MISMATCH, client.fit(HISTORY, **OPTIONS).body)


@pytest.mark.parametrize(
    "other", [user("another") + HISTORY[1:], HISTORY[:3] + rounds(29, start=50, said=300), HISTORY[:21]]
)
def test_the_cursor_of_another_history_is_treated_as_absent(client, other):
    fit = client.fit(other, cursor=STORED, **OPTIONS)
    assert (fit.cursor_status, fit.body) == (CursorStatus.MISMATCH, client.fit(other, **OPTIONS).body)


def test_a_forged_cut_with_a_right_checksum_cannot_make_a_view_invalid(client):
    chance, run, used = random.Random(0), simulate("anthropic", 1), 0
    for step in run.fitted[10:] * 8:
        cursor = cursors.decode(step.fit.cursor)
        field = chance.choice(cursor.cut.__struct_fields__)
        forged = replace(cursor, cut=replace(cursor.cut, **{field: chance.choice([0, 1, 10**9, chance.randrange(90)])}))
        fit = client.fit(step.request, cursor=cursors.encode(forged), **run.options)
        used += fit.cursor_status is CursorStatus.USED
        assert fit.tokens <= run.options["budget"]
        assert not rules.violations("anthropic", fit.body) - rules.violations("anthropic", step.request)
    assert used
