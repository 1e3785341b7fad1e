"""What is remembered of a message or an envelope: sizes and hashes, never text. Facts do not depend on the model."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from msgspec import Struct
from xxhash import xxh3_64_digest, xxh3_64_intdigest

from fitcontext_service.counting.media import Media, document_text, measure_media
from fitcontext_service.counting.tokenizers import Tokenizer
from fitcontext_service.fitting.item import Bond, Role
from fitcontext_service.fitting.policy import AGENT_NOTICE
from fitcontext_service.formats.json_text import as_text
from fitcontext_service.formats.reading import Attachment, Content, Reading

# Part of every cache key. Raise it whenever the same bytes would give other facts.
FACTS_VERSION = 1
_DOCUMENT_FRAME_TOKENS = 32  # The tags and file name that providers put around a text document.


class ResultFacts(Struct, frozen=True, array_like=True, gc=False):
    call: int
    tokens: int
    text_bytes: int
    media: tuple[Media, ...]
    media_only: bool
    loads_tools: bool


class Facts(Struct, frozen=True, array_like=True, gc=False):
    role: Role
    size: int
    fingerprint: bytes
    tokens: int  # Of its text and calls: not of results or reasoning.
    media: tuple[Media, ...]
    calls: tuple[int, ...]
    tools: tuple[int, ...]  # The tool of each call.
    arguments: int
    answers: tuple[int, ...]
    results: tuple[ResultFacts, ...]
    loads: tuple[int, ...]
    adds_tools: bool
    has_reasoning: bool
    only_reasoning: bool
    reasoning_tokens: int
    reasoning_size: int
    sealed_size: int
    seals: int
    opaque_size: int
    cites: bool
    named: bool
    ran_server_tool: bool
    continues: bool
    steers: bool
    ends_message: bool
    bond: Bond
    pinned: bool
    compacts: bool
    cites_by_index: bool
    has_notice: bool


def name_hash(name: str) -> int:
    return xxh3_64_intdigest(name.encode(errors="surrogatepass"))


def fingerprint(texts: Iterable[str], media: Iterable[Attachment] = ()) -> bytes:
    """Cursors hold hashes of these, so a change here costs every stored cursor its cut."""
    sources = [xxh3_64_digest(_utf8(item.source or "")) for item in media]
    return xxh3_64_digest(b"".join([_utf8("\0".join(texts)), *sources]))


def measure_attachments(attachments: list[Attachment], tokenizer: Tokenizer) -> tuple[Media, ...]:
    return tuple(_measure_attachment(item, tokenizer) for item in attachments)


def measure(readings: Sequence[tuple[Reading, int]], tokenizer: Tokenizer) -> list[Facts]:
    """The facts of each message, given with its size in bytes. All their texts are counted in one batch."""
    texts: list[str] = []
    for reading, _ in readings:
        contents: tuple[Content, ...] = (reading, *reading.results)
        for content in contents:
            content.texts = [text if type(text) is str else as_text(text) for text in content.texts]
            texts += content.texts
        texts += reading.reasoning
    counts = iter(tokenizer.count(texts))
    return [_facts(reading, size, counts, tokenizer) for reading, size in readings]


def _measure_attachment(item: Attachment, tokenizer: Tokenizer) -> Media:
    media = measure_media(item.source, kind=item.kind, mime_type=item.mime_type, detail=item.detail)
    if item.tokens is None and media.text_bytes and (text := document_text(item.source)):
        return media._replace(tokens=tokenizer.count([text])[0] + _DOCUMENT_FRAME_TOKENS)
    return media._replace(tokens=item.tokens)


def _facts(reading: Reading, size: int, counts: Iterator[int], tokenizer: Tokenizer) -> Facts:
    tokens = sum(islice(counts, len(reading.texts)))
    said = [str(reading.role.value), *reading.texts, *reading.reasoning, *reading.sealed, *reading.opaque]
    attachments = reading.media
    answers = [name_hash(call) for call in reading.answers]
    results = []
    for result in reading.results:
        said += (result.call, *result.texts)
        answers.append(name_hash(result.call))
        media = measure_attachments(result.media, tokenizer) if result.media else ()
        attachments = attachments + result.media if media else attachments
        result_tokens = sum(islice(counts, len(result.texts)))
        text_bytes = _size(result.texts)
        results.append(
            ResultFacts(answers[-1], result_tokens, text_bytes, media, result.media_only, bool(result.loads))
        )
    calls, tools = zip(*reading.calls, strict=True) if reading.calls else ((), ())
    has_reasoning = bool(reading.reasoning or reading.sealed)
    return Facts(
        role=reading.role,
        size=size,
        fingerprint=fingerprint([*said, *calls], attachments),
        tokens=tokens,
        media=measure_attachments(reading.media, tokenizer) if reading.media else (),
        calls=tuple(map(name_hash, calls)),
        tools=tuple(map(name_hash, tools)),
        arguments=reading.arguments,
        answers=tuple(answers),
        results=tuple(results),
        loads=tuple(map(name_hash, reading.loads)),
        adds_tools=reading.adds_tools or bool(reading.loads),
        has_reasoning=has_reasoning,
        only_reasoning=has_reasoning and not (any(map(str.strip, reading.texts)) or reading.media or calls or answers),
        reasoning_tokens=sum(islice(counts, len(reading.reasoning))) if has_reasoning else 0,
        reasoning_size=_size(reading.reasoning) if has_reasoning else 0,
        sealed_size=sum(map(len, reading.sealed)) if has_reasoning else 0,
        seals=sum(map(bool, reading.sealed)) if has_reasoning else 0,
        opaque_size=sum(map(len, reading.opaque)) if reading.opaque else 0,
        cites=reading.cites,
        named=reading.named,
        ran_server_tool=reading.ran_server_tool,
        continues=reading.continues,
        steers=reading.steers,
        ends_message=reading.ends_message,
        bond=reading.bond,
        pinned=reading.pinned,
        compacts=reading.compacts,
        cites_by_index=reading.cites_by_index,
        has_notice=reading.role is Role.SYSTEM and any(AGENT_NOTICE in text for text in reading.texts),
    )


def _utf8(text: str | bytes) -> bytes:
    return text.encode(errors="surrogatepass") if isinstance(text, str) else text


def _size(texts: list[str]) -> int:
    return sum([len(text) if text.isascii() else len(_utf8(text)) for text in texts])
