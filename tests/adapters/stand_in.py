"""The stand-in provider, made to serve many tests in turn and to keep what it was sent."""

import json
import threading
from contextlib import contextmanager
from uuid import uuid4

from tests.support.provider import Provider

CLEARED = "was cleared"


def chapter_text(chapter, sentences=150):
    return f"Chapter {chapter}. " + "The tide came in and the boats rose with it. " * sentences


class StandIn(Provider):
    def reset(self):
        self.window, self.chapters, self.hidden_tokens = 20_000, 16, 0
        self.stats = {"answered": 0, "overflows": 0, "rejections": [], "peak_tokens": 0}
        self.requests = []

    def answer(self, format, request, model):
        with self.lock:
            self.requests.append(request)
            status, body = super().answer(format, request, model)
        return status, body | {"id": f"reply_{uuid4().hex}"}  # LangChain overwrites a message of the same id.

    def thinking_after_a_cut(self):
        """The most signed thinking in one cut request. With the cursor lost there would be none."""
        texts = map(json.dumps, self.requests)
        return max(text.count('"signature"') for text in texts if CLEARED in text)


@contextmanager
def running_stand_in():
    with StandIn() as provider:
        provider.lock = threading.Lock()
        threading.Thread(target=provider.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()
