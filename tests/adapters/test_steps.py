import subprocess
import sys

import pytest

from fitcontext.adapters.steps import Steps, fingerprint, trail_of


class Chat:
    def __init__(self, cursor):
        self.cursor = cursor
        self.told = None

    def _glean(self, usage, overflow):
        self.told = overflow or usage


def take(steps, history, owner="key", thread=None):
    """Fits a history of one letter a message. Gives the cursor resumed from, the conversation and the step."""
    trail = trail_of(owner, thread, map(fingerprint, history))
    chat = steps.resume(trail, Chat)
    resumed, chat.cursor = chat.cursor, f"after {history}"
    return resumed, chat, steps.keep(trail, chat)


def test_branches_go_on_from_where_they_part():
    steps = Steps()
    _, first, step = take(steps, "a")
    steps.report(step, {"input_tokens": 7})
    left, right = take(steps, "abc"), take(steps, "axy")
    assert (left[0], left[1].told) == (right[0], right[1].told) == ("after a", {"input_tokens": 7})
    assert left[1] is first and right[1] is not first
    assert [take(steps, history)[0] for history in ("abcd", "axyz")] == ["after abc", "after axy"]


@pytest.mark.parametrize("other", [{"owner": "other"}, {"thread": "other"}])
def test_owners_and_threads_share_nothing(other):
    steps = Steps()
    take(steps, "a", thread="one")
    assert take(steps, "ab", **{"thread": "one"} | other)[0] is None
    assert take(steps, "ab", thread="one")[0] == "after a"


def test_a_repeat_hears_of_an_overflow_but_not_of_usage():
    steps = Steps()
    step = take(steps, "a")[2]
    steps.report(step, {"input_tokens": 7})
    assert take(steps, "a")[1].told is None
    steps.report(step, overflow="too long")
    assert take(steps, "a")[1].told == "too long"


@pytest.mark.parametrize(("thread", "resumed"), [("one", "after ab!"), (None, None)])
def test_a_thread_survives_a_last_message_that_is_not_stored(thread, resumed):
    steps = Steps()
    take(steps, "ab!", thread=thread)
    assert take(steps, "abcd!", thread=thread)[0] == resumed


@pytest.mark.parametrize("usage", [{}, {"completion_tokens": 3}])
def test_usage_that_cannot_be_read_fails_no_request(remote, usage):
    steps = Steps()

    def start(cursor):
        return remote.conversation(format="openai_chat", budget=1_000, cursor=cursor)

    for history in ("a", "ab", "ac"):
        trail = trail_of("key", None, map(fingerprint, history))
        chat = steps.resume(trail, start)
        fit = chat.fit([{"role": "user", "content": letter} for letter in history])
        steps.report(steps.keep(trail, chat), usage)
    assert fit.cursor_status.name == "USED"


def test_memory_is_bounded_and_cursors_outlive_conversations():
    steps = Steps(max_conversations=1)
    chats = [take(steps, "a", owner=owner)[1] for owner in range(201)]
    resumed, chat, _ = take(steps, "ab", owner=199)
    assert resumed == "after a" and chat is not chats[199]
    assert take(steps, "ab", owner=0)[0] is None


def test_a_cache_mark_does_not_change_a_fingerprint():
    marked = [{"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral", "ttl": "1h"}}]
    plain, other = (fingerprint({"role": "user", "content": text}) for text in ("Hi", "Ho"))
    assert fingerprint({"content": marked, "role": "user"}) == plain != other


def test_the_package_imports_no_framework():
    code = "import sys, fitcontext.adapters.steps; print([m for m in sys.modules if m.startswith(('langc', 'litel'))])"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"
