"""The user's words outlive a cut, in whichever shape an agent sends them."""

import json

import pytest

from fitcontext import ContextTooLong
from tests.support.chats import SCRIPT, labels, reply, round_of, rounds, text, user
from tests.support.dialects import DIALECTS

IMAGE = {"type": "image_url", "image_url": {"url": "https://example.invalid/shot.png", "detail": "low"}}


def test_a_request_sent_in_two_messages_stays_whole(client):
    history = user("task") + reply("answer", 5_000) + user("contract", 4_800) + user("compare", 1_500)
    assert labels(client.fit(history, budget=10_000, **SCRIPT)) == ["task", "[Earlier", "contract", "compare"]


def test_unanswered_messages_that_cannot_all_fit_are_trimmed_and_not_refused(client):
    history = [message for number in range(50) for message in user(f"line{number}", 500)]
    kept = labels(client.fit(history, budget=10_000, **SCRIPT))
    assert (kept[0], kept[-1], "line20" in kept) == ("line0", "line49", False)


@pytest.mark.parametrize("preset", ["stable", "classic"])
def test_a_tools_images_in_user_messages_do_not_push_out_the_task(client, preset):
    history = user("hello") + reply("greeting") + user("task", 900)
    for number in range(40):
        history += [*round_of(number, 5, said=300), {"role": "user", "content": [IMAGE]}]
    fit = client.fit(history, budget=6_000, preset=preset, **SCRIPT)
    assert fit.dropped and 2 not in fit.dropped


@pytest.mark.parametrize(
    ("format", "key", "words"),
    [
        ("anthropic", "content", {"type": "text", "text": "Stop, and write tests."}),
        ("bedrock", "content", {"text": "Stop, and write tests."}),
        ("gemini", "parts", {"text": "Stop, and write tests."}),
    ],
)
def test_words_beside_a_result_outlive_the_rounds_around_them(client, format, key, words):
    dialect = DIALECTS[format]
    history = dialect.user("Refactor it.") + rounds(40, result=5, said=400, dialect=dialect)
    history[20][key].append(words)
    fit = client.fit(history, budget=6_000, **SCRIPT | {"format": format})
    assert {18, 22} <= set(fit.dropped)
    assert words["text"] in json.dumps(fit.body)


def test_geminis_bare_parts_are_one_message(client):
    contents = ["Compare these.", text("first", 3_000), text("second", 3_000), "Which is best?"]
    with pytest.raises(ContextTooLong):
        client.fit({"contents": contents}, budget=5_000, **SCRIPT | {"format": "gemini"})
