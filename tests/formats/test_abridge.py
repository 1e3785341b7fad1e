"""Shortening never cuts a character, base64 or JSON in half."""

import json
import random
import tracemalloc
from base64 import b64encode, encodebytes

import pytest

from fitcontext_service.formats.abridge import abridge, whole_value

DATA = random.Random(0).randbytes(6_000)


@pytest.mark.parametrize("character", ["🍐", "e\u0301", "👩🏽\u200d🚀", "क्षि"[:2]])
def test_a_character_stays_whole(character):
    for room in range(200, 210):
        head, marker, tail = abridge(character * 1_000, room).split("\n")
        assert head and tail and not (head + tail).replace(character, "")
        assert f"{len(character) * 1_000 - len(head + tail):,} characters cut" in marker


@pytest.mark.parametrize("encoded", [b64encode(DATA).decode(), encodebytes(DATA).decode()])
def test_base64_goes_whole(encoded):
    head, _, tail = abridge(f"The file: {encoded} That was all.", 1_000).split("\n")
    assert (head, tail) == ("The file: ", " That was all.")


def test_json_stays_json_with_its_first_and_last_records():
    value = {
        "status": "ok",
        "rows": [{"id": 2**70 + number, "name": f"row {number}"} for number in range(2_000)],
        "next": 7,
    }
    text = abridge(whole_value([json.dumps(value)]), 2_000)
    short = json.loads(text)
    assert (short["status"], short["next"], short["rows"][0], short["rows"][-1]) == (
        "ok",
        7,
        value["rows"][0],
        value["rows"][-1],
    )
    assert f"{2_000 - len(short['rows']) + 1:,} values cut" in text
    assert 1_500 < len(text) < 2_200


def test_a_long_string_in_json_keeps_its_head_and_tail():
    short = json.loads(abridge({"exit_code": 1, "stdout": "first " + "and so on " * 5_000 + "last"}, 500))
    assert (short["exit_code"], short["stdout"][:5], short["stdout"][-4:]) == (1, "first", "last")


def test_text_that_only_starts_like_json_is_text():
    assert abridge(whole_value(["[INFO] " + "line " * 1_000]), 200).startswith("[INFO] line")


def test_a_list_of_long_paths_is_not_taken_for_base64():
    paths = [
        f"src/main/java/com/example/Service{number}/a/very/long/path/to/some/package/Impl" for number in range(999)
    ]
    text = abridge("\n".join(paths), 2_000)
    assert text.startswith(paths[0]) and text.endswith(paths[-1]) and len(text) > 1_900


@pytest.mark.parametrize("kind", [list, dict])
@pytest.mark.parametrize("held_as", [str, json.loads])
def test_json_of_megabytes_is_cut_as_text_in_little_memory(kind, held_as):
    series = f"[1,{'0.5,' * 1_000_000}2]"
    given = held_as(series if kind is list else f'{{"series":{series}}}')
    tracemalloc.start()
    text = abridge(whole_value([given]), 2_000)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert type(json.loads(text)) is kind
    assert "[1,0.5" in text and "0.5,2]" in text and len(text) < 2_200
    assert peak < 5 * len(series)
