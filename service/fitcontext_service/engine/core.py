"""The engine's three jobs: fit a conversation, estimate one, and count plain texts."""

from collections.abc import Collection, Iterable
from itertools import pairwise
from math import ceil

from msgspec import Struct

from fitcontext_service.cache.facts_cache import FactsCache, SharedStore
from fitcontext_service.counting.models import ModelTable
from fitcontext_service.counting.prices import margins
from fitcontext_service.counting.tokenizers import Tokenizer, Tokenizers
from fitcontext_service.engine.batches import batches
from fitcontext_service.engine.catalog import Catalog, Setting
from fitcontext_service.engine.conversation import BodiesNeeded, Call, Conversation
from fitcontext_service.engine.histories import Histories
from fitcontext_service.engine.step import Order, Outcome, Step
from fitcontext_service.engine.views import edit_id
from fitcontext_service.errors import Reason, Refusal, malformed
from fitcontext_service.fitting.correction import Correction, Meter
from fitcontext_service.fitting.load import tokens_of
from fitcontext_service.fitting.policy import AGENT_NOTICE, Policy
from fitcontext_service.formats import json_text
from fitcontext_service.formats.rewriting import Rewriter
from fitcontext_service.settings import EngineSettings


class EnvelopeEdit(Struct, frozen=True):
    id: str
    path: tuple[str, ...]


class Fitted(Struct, frozen=True):
    outcome: Outcome
    new_edits: dict[str, bytes]
    envelope_edit: EnvelopeEdit | None
    cache_hits: int


class Estimate(Struct, frozen=True):
    tokens: int
    entry_tokens: list[int]
    tokenizer: Tokenizer
    margin_tokens: int


class Engine:
    def __init__(self, settings: EngineSettings, shared: SharedStore | None = None) -> None:
        cache = FactsCache(settings.cache_size // 2, shared)
        self._catalog = Catalog(cache, ModelTable(settings.models_file), Tokenizers(settings.tokenizer_files))
        self._histories = Histories(self._catalog, settings.cache_size // 2)

    @property
    def cache_bytes(self) -> int:
        return self._catalog.cache.memory.used_bytes + self._histories.memory.used_bytes

    def fit(self, conversation: Conversation, order: Order, held_edit_ids: Collection[str] = ()) -> Fitted:
        setting = self._setting(conversation)
        if setting.envelope.stored_field and order.policy.extra_tokens is None:
            problem = "the provider holds this part of the prompt; give its size in tokens as extra_tokens"
            raise Refusal(Reason.HISTORY_ON_SERVER, problem, field=setting.envelope.stored_field)
        with self._histories.open(conversation, setting, order.policy) as history:
            outcome = Step(conversation, setting, history, order).take()
            cache_hits = len(conversation) - history.counted

        held = set(held_edit_ids)
        pieces = {id: piece for id, piece in outcome.view.edits.items() if id not in held}
        notice = None
        if outcome.notice_in_envelope:
            notice_id = edit_id(setting.key_space, conversation.envelope_digest, AGENT_NOTICE.encode())
            notice = EnvelopeEdit(notice_id, setting.envelope.system_path)
        writes_notice = notice is not None and notice.id not in held
        sources = sorted({index for piece in pieces.values() for index, _ in piece})
        if any(index not in conversation.bodies for index in sources) or (writes_notice and not conversation.envelope):
            raise BodiesNeeded(sources, envelope=writes_notice)

        rewriter, new_edits = Rewriter(conversation.format, order.policy, setting.tokenizer), {}
        for id, piece in pieces.items():
            conversation.call.checkpoint()
            new_edits[id] = rewriter.write(piece, conversation.bodies)
        if notice and writes_notice and conversation.envelope:
            envelope = json_text.load(conversation.envelope)
            new_edits[notice.id] = json_text.dump(conversation.format.system_with(envelope, AGENT_NOTICE))
        return Fitted(outcome, new_edits, notice, cache_hits)

    def estimate(self, conversation: Conversation) -> Estimate:
        setting = self._setting(conversation)
        with self._histories.open(conversation, setting, Policy()) as history:
            ledger = history.ledger
            total = tokens_of(history.envelope_load(setting) + ledger.whole(len(ledger)))
            shares = [tokens_of(after - before) for before, after in pairwise(ledger.load)]
            for index in range(ledger.turn_of(len(ledger) - 1), len(ledger)):
                shares[index] += ledger.turn_tokens[index + 1] - ledger.turn_tokens[index]
        meter = Meter(Correction(), *margins(setting.model, setting.tokenizer))
        return Estimate(total, shares, setting.tokenizer, meter.tokens(total) - total)

    def estimate_texts(self, texts: Iterable[str], model: str, tokenizer_name: str, call: Call) -> Estimate:
        tokenizer = self._catalog.tokenizer(tokenizer_name, self._catalog.models.find(model))
        counts = [count for batch in batches(enumerate(texts), call) for count in tokenizer.count([*batch.values()])]
        return Estimate(sum(counts), counts, tokenizer, ceil(sum(counts) * tokenizer.margin))

    def _setting(self, conversation: Conversation) -> Setting:
        setting = self._catalog.setting(conversation)
        if not conversation.digests:
            field = setting.envelope.stored_field
            if field:
                raise Refusal(Reason.HISTORY_ON_SERVER, "the provider holds all of this prompt", field=field)
            raise malformed(conversation.format.messages_key, "must hold at least one message")
        return setting
