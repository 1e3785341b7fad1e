"""Gives the facts of an envelope and of messages: from the cache, or else by reading and counting them once."""

from functools import lru_cache
from hashlib import sha256

from msgspec import Struct

from fitcontext_service.cache.facts_cache import FactsCache
from fitcontext_service.counting.envelope import EnvelopeFacts, measure_envelope
from fitcontext_service.counting.facts import FACTS_VERSION, Facts, measure, name_hash
from fitcontext_service.counting.models import Model, ModelTable
from fitcontext_service.counting.tokenizers import Tokenizer, Tokenizers
from fitcontext_service.engine.batches import batches
from fitcontext_service.engine.conversation import BodiesNeeded, Conversation
from fitcontext_service.errors import Reason, Refusal
from fitcontext_service.formats import json_text
from fitcontext_service.formats.base import Format
from fitcontext_service.formats.reading import Reading
from fitcontext_service.formats.recognition import check_envelope, check_message
from fitcontext_service.formats.shapes import as_object, optional

_FRAMING = {"message_tokens", "call_tokens", "parallel_call_tokens", "argument_tokens", "result_tokens"}


class Setting(Struct, frozen=True):
    """What a conversation is counted for."""

    model: Model
    tokenizer: Tokenizer
    envelope: EnvelopeFacts
    key_space: bytes


class Catalog:
    def __init__(self, cache: FactsCache, models: ModelTable, tokenizers: Tokenizers) -> None:
        if unknown := models.tokenizers.difference(tokenizers.names):
            raise ValueError(f"the model table names a tokenizer that is not set up: {', '.join(sorted(unknown))}")
        self.cache = cache
        self.models = models
        self._tokenizers = tokenizers
        self._model = lru_cache(maxsize=1024)(self._overridden)

    def tokenizer(self, name: str, model: Model) -> Tokenizer:
        try:
            return self._tokenizers.get(name or model.tokenizer)
        except KeyError:
            known = ", ".join(self._tokenizers.names)
            raise Refusal(Reason.UNKNOWN_TOKENIZER, f"must be one of {known}", field="tokenizer", known=known) from None

    def setting(self, conversation: Conversation) -> Setting:
        scope = FACTS_VERSION, conversation.call.key_space, conversation.format.name
        choices = name_hash(conversation.model), name_hash(conversation.tokenizer), self.models.fingerprint
        key = _key_space(*scope, *choices) + conversation.envelope_digest
        [facts] = self.cache.get_many([key], EnvelopeFacts)
        if facts is None and conversation.envelope is None:
            [facts] = self.cache.fetch_many([key], EnvelopeFacts)
        if facts is None or not self._is_current(facts, conversation):
            facts = self._measure_envelope(conversation)
            self.cache.put_many({key: facts})
        tokenizer = self.tokenizer(conversation.tokenizer, self.models.by_rows(facts.model_rows))
        asked = conversation.reasoning_bound, facts.keeps_reasoning, facts.high_resolution
        model = self._model(facts.model_rows, tokenizer.name, *asked)
        return Setting(model, tokenizer, facts, _key_space(*scope, tokenizer.fingerprint))

    def facts(self, conversation: Conversation, setting: Setting, start: int) -> tuple[list[Facts], int]:
        """The facts of the messages from `start` on, and how many of them had to be counted."""
        keys = [setting.key_space + conversation.digest(index) for index in range(start, len(conversation))]
        known = {key: facts for key, facts in zip(keys, self.cache.get_many(keys, Facts), strict=True) if facts}
        bodies = conversation.bodies
        new = {key: index for index, key in enumerate(keys, start) if key not in known and index in bodies}
        for batch in batches(((index, bodies[index]) for index in new.values()), conversation.call):
            readings = [(_read(conversation.format, body, index), len(body)) for index, body in batch.items()]
            counted = dict(zip([keys[i - start] for i in batch], measure(readings, setting.tokenizer), strict=True))
            self.cache.put_many(counted)
            known |= counted
        if absent := {key: index for index, key in enumerate(keys, start) if key not in known}:
            fetched = self.cache.fetch_many(list(absent), Facts)
            known |= {key: facts for key, facts in zip(absent, fetched, strict=True) if facts}
            if needed := sorted(index for key, index in absent.items() if key not in known):
                raise BodiesNeeded(needed)
        return [known[key] for key in keys], len(new)

    def _is_current(self, facts: EnvelopeFacts, conversation: Conversation) -> bool:
        """The envelope names the tokenizer, so the key cannot. Another replica may have another release of it."""
        tokenizer = self.tokenizer(conversation.tokenizer, self.models.by_rows(facts.model_rows))
        return facts.tokenizer_fingerprint == tokenizer.fingerprint

    def _measure_envelope(self, conversation: Conversation) -> EnvelopeFacts:
        if (raw := conversation.envelope) is None:
            raise BodiesNeeded(envelope=True)
        try:
            fields = as_object(json_text.load(raw))
        except Refusal as error:
            raise error.within("envelope") from None
        check_envelope(conversation.format, fields)
        # The Python SDKs merge `extra_body` into the request.
        envelope = conversation.format.read_envelope(fields | optional(fields, "extra_body", dict))
        envelope.model = conversation.model or envelope.model
        model = self.models.find(envelope.model)
        return measure_envelope(envelope, len(raw), model, self.tokenizer(conversation.tokenizer, model))

    def _overridden(
        self,
        rows: tuple[int, ...],
        tokenizer: str,
        bound: bool | None,
        keeps_reasoning: bool | None,
        high_resolution: bool,
    ) -> Model:
        """The table's model, with what the request says otherwise."""
        changes: dict[str, object] = {"high_resolution": high_resolution}
        if bound is not None:
            changes["reasoning_bound"] = bound
        if tokenizer == "script":  # A rule of thumb: it has no margin, and prices a message alike for every model.
            changes |= self.models.find("").model_dump(include=_FRAMING) | {"margin": 0, "margin_tokens": 0}
        if keeps_reasoning is not None:
            changes["reasoning_read"] = "always" if keeps_reasoning else "current_turn"
        return self.models.by_rows(rows).model_copy(update=changes)


@lru_cache(maxsize=1024)
def _key_space(*scope: object) -> bytes:
    return sha256(ascii(scope).encode()).digest()[:16]


def _read(format: Format, raw: bytes, index: int) -> Reading:
    try:
        message = format.load(raw)
        try:
            reading = format.read(message)
        except Refusal:
            check_message(format, message, unreadable=True)
            raise
        if reading.unfamiliar:
            check_message(format, message, unreadable=False)
    except Refusal as error:
        raise error.at(index) from None
    return reading
