import gc
import tracemalloc

import pytest

from fitcontext import Client
from fitcontext_service.cache.memory import MemoryCache
from tests.support.chats import SCRIPT, rounds, user
from tests.support.dialects import DIALECTS


def test_a_message_is_counted_once_whichever_conversation_sends_it():
    client, history = Client(), user("task") + rounds(20)
    assert client.fit(history, budget=10**6, **SCRIPT).cache_hits == 0
    assert client.fit(history + rounds(1, start=20), budget=10**6, **SCRIPT).cache_hits == 41
    assert client.fit(user("another") + history[1:], budget=10**6, **SCRIPT).cache_hits == 40
    assert client.fit(history, budget=10**6, **SCRIPT | {"tokenizer": "o200k_base"}).cache_hits == 0


def test_the_least_recently_used_goes_first():
    cache = MemoryCache(max_bytes=30)
    cache.put_many([("a", 1, 10), ("b", 2, 10), ("c", 3, 10)])
    cache.get_many(["a"])
    cache.put_many([("d", 4, 10), ("too big", 5, 31)])
    assert (cache.get_many(["a", "b", "c", "d", "too big"]), cache.used_bytes) == ([1, None, 3, 4, None], 30)


def test_a_cache_too_small_for_one_history_changes_no_answer(client, monkeypatch):
    monkeypatch.setenv("FITCONTEXT_CACHE_SIZE", "4KiB")
    tiny = Client().conversation(budget=5_000, **SCRIPT)
    for count in range(1, 25):
        history = user("task") + rounds(count)
        assert tiny.fit(history).body == client.fit(history, budget=5_000, **SCRIPT).body


@pytest.mark.parametrize("budget", [5_000, 200_000, 10**7])
@pytest.mark.parametrize("format", ["openai_chat", "anthropic"])
def test_the_cache_takes_no_more_memory_than_it_says(format, budget):
    client, dialect, options = Client(), DIALECTS[format], SCRIPT | {"format": format, "budget": budget}
    client.fit(dialect.user("warm up"), **options)
    history = dialect.user("task") + rounds(1_000, result=400, dialect=dialect)
    tracemalloc.start()
    client.fit(history, **options)
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held <= client._transport._handlers.engine.cache_bytes <= 3 * held
