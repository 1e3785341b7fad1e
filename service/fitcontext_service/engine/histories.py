"""Keeps each conversation's ledger from one call to the next, so that a step costs what its new messages cost.

No id names a conversation. A history is filed under a few of its digests, a little before its end, and whatever is
found there is compared digest by digest before use. So a wrong find costs time and never changes an answer.
"""

from bisect import bisect_left
from collections.abc import Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from fitcontext_service.cache.memory import MemoryCache
from fitcontext_service.counting.facts import name_hash
from fitcontext_service.counting.prices import guessed_tokens, note_load, price
from fitcontext_service.engine.catalog import Catalog, Setting
from fitcontext_service.engine.conversation import DIGEST_SIZE, Conversation
from fitcontext_service.engine.views import View
from fitcontext_service.fitting.cut import Cut
from fitcontext_service.fitting.ledger import CHECKPOINT_MESSAGES, Clearing, Ledger
from fitcontext_service.fitting.load import Load, has_media, pack, tokens_of
from fitcontext_service.fitting.policy import Policy
from fitcontext_service.formats import FORMATS
from fitcontext_service.formats.recognition import wrong_format

_STRIDE = 8  # Messages. Agents move cache marks on the last few, so the key stays at least this far from the end.
_BYTES_PER_MESSAGE = 1_000  # A test holds these to the measured size.
_BYTES_PER_PART = 400


@dataclass(slots=True)
class History:
    ledger: Ledger
    digests: bytes = b""
    pins: frozenset[int] = frozenset()
    counted: int = 0  # How many messages this call had to count.
    has_notice: bool = False
    loads: list[tuple[int, tuple[int, ...]]] = field(default_factory=list)  # Messages that load deferred tools.
    server_tool_runs: list[int] = field(default_factory=list)
    parts: list[int] = field(default_factory=lambda: [0])  # Calls, results and media before each message.
    guessed: list[int] = field(default_factory=lambda: [0])  # Tokens that are priced high, before each message.
    # Work that the next call will most likely repeat, each good while the messages that it read stay the same.
    view: View | None = None
    fold: tuple[Hashable, int, Cut] | None = None

    def envelope_load(self, setting: Setting) -> Load:
        envelope = setting.envelope
        loaded = {tool for _, tools in self.loads for tool in tools}
        tokens = envelope.tokens + sum(envelope.deferred_tools.get(tool, 0) for tool in loaded)
        return pack(tokens, envelope.size + len('"messages":[],'), envelope.media_count)


class Histories:
    def __init__(self, catalog: Catalog, max_bytes: int) -> None:
        self.memory = MemoryCache[History](max_bytes)
        self._catalog = catalog

    @contextmanager
    def open(self, conversation: Conversation, setting: Setting, policy: Policy) -> Iterator[History]:
        """The conversation's history, brought up to date, for this call alone to use."""
        model, format = setting.model, conversation.format
        note = note_load(format.result_text(policy.cleared_note), setting.tokenizer)
        clearing = Clearing(note, tokens_of(note) * policy.min_clear_ratio)
        protected = frozenset(map(name_hash, policy.never_clear_tools))
        prices = model.rows, model.reasoning_bound, model.reasoning_read, model.high_resolution
        scope = setting.key_space, prices, clearing, protected

        positions = range(len(conversation) // _STRIDE * _STRIDE, 0, -_STRIDE)
        history = self.memory.take_first(_key(scope, conversation.digests, position) for position in positions)
        history = history or History(Ledger(clearing))
        try:
            self._update(history, conversation, setting, frozenset(policy.pinned_indexes), protected)
            if format.opens_wrongly(history.ledger.items[0].role):
                raise wrong_format(format, FORMATS["openai_chat"]).at(0)
            yield history
        finally:
            length = len(history.ledger)
            position = (length // _STRIDE - 1) * _STRIDE
            if position > 0 and len(history.digests) == length * DIGEST_SIZE:
                size = length * _BYTES_PER_MESSAGE + history.parts[-1] * _BYTES_PER_PART
                self.memory.put_many([(_key(scope, history.digests, position), history, size)])

    def _update(
        self,
        history: History,
        conversation: Conversation,
        setting: Setting,
        pins: frozenset[int],
        protected: frozenset[int],
    ) -> None:
        start = min([_common_length(history.digests, conversation.digests), *(pins ^ history.pins)])
        new, history.counted = self._catalog.facts(conversation, setting, start)
        history.digests = b""  # Until the rest agrees with them, so that a fault in between files nothing.
        del history.loads[bisect_left(history.loads, (start,)) :], history.parts[start + 1 :]
        del history.guessed[start + 1 :]
        del history.server_tool_runs[bisect_left(history.server_tool_runs, start) :]
        items = []
        for index, facts in enumerate(new, start):
            if index % CHECKPOINT_MESSAGES == CHECKPOINT_MESSAGES - 1:
                conversation.call.checkpoint()
            items.append(price(facts, setting.model, protected, index in pins))
            history.parts.append(history.parts[-1] + len(facts.calls) + len(facts.results))
            guessed = guessed_tokens(facts, setting.model) if has_media(items[-1].load) or facts.cites else 0
            history.guessed.append(history.guessed[-1] + guessed)
            if facts.loads:
                history.loads.append((index, facts.loads))
            if facts.ran_server_tool:
                history.server_tool_runs.append(index)
        if start == 0:
            history.has_notice = new[0].has_notice
        unchanged = history.ledger.replace_from(start, items, conversation.call.checkpoint)
        if history.view and history.view.length > unchanged:
            history.view = None
        if history.fold and history.fold[1] >= unchanged:
            history.fold = None
        history.digests, history.pins = conversation.digests, pins


def _key(scope: Hashable, digests: bytes, position: int) -> Hashable:
    end = position * DIGEST_SIZE
    return scope, position, digests[: 2 * DIGEST_SIZE], digests[end - 4 * DIGEST_SIZE : end]


def _common_length(old: bytes, new: bytes) -> int:
    if new.startswith(old):
        return len(old) // DIGEST_SIZE
    view = memoryview(old)
    lengths = range(1, len(old) // DIGEST_SIZE + 1)
    return bisect_left(lengths, True, key=lambda length: not new.startswith(view[: length * DIGEST_SIZE]))
