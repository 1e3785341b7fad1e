"""Sizes images, documents, audio and video from their own bytes, whatever the model.

No URL or file is opened. What cannot be read is left at 0, which the prices take as "unknown" and price high.
"""

import binascii
import io
import logging
import math
import re
from collections.abc import Iterator
from contextlib import suppress
from enum import IntEnum
from typing import NamedTuple, assert_never
from urllib.parse import unquote_to_bytes

lazy import imagesize
lazy import pypdf
lazy from tinytag import TinyTag


class MediaKind(IntEnum):
    IMAGE = 0
    DOCUMENT = 1
    AUDIO = 2
    VIDEO = 3


class Detail(IntEnum):
    """The resolution that the request asks the provider to read the media at."""

    AUTO = 0
    LOW = 1
    MEDIUM = 2
    HIGH = 3
    ORIGINAL = 4


class Media(NamedTuple):
    """Numbers only, as it is cached and sent through msgpack. 0 means unknown."""

    kind: MediaKind
    size: int = 0  # Characters that it takes in the request; 0 when it is remote.
    width: int = 0
    height: int = 0
    pages: int = 0
    seconds: int = 0  # Rounded up.
    text_bytes: int = 0  # The decoded size of a document that is not a PDF.
    detail: Detail = Detail.AUTO
    tokens: int | None = None  # The caller's own price, or the count of a text document.


_KINDS = {"image": MediaKind.IMAGE, "audio": MediaKind.AUDIO, "video": MediaKind.VIDEO}
_DETAILS = {
    "low": Detail.LOW,
    "medium": Detail.MEDIUM,
    "high": Detail.HIGH,
    "original": Detail.ORIGINAL,
    "ultra_high": Detail.ORIGINAL,
}

_DATA_URL = re.compile(r"data:(?P<mime_type>[^,]{0,1024}?)(?P<base64>;base64)?,", re.IGNORECASE)
# File ids are valid URL-safe base64, so they are told by the providers' prefixes.
_REMOTE = re.compile(r"[a-z][a-z0-9+.-]{0,31}:|(?:c?file[-_]|files/)[\w-]{1,128}\Z", re.IGNORECASE)
_TO_STANDARD_BASE64 = bytes.maketrans(b"-_", b"+/")

_FIRST_HEAD_CHARACTERS = 4096
_MAX_READS = 300_000
_MAX_INFLATED_BYTES = 2_000_000
_MAX_MEASURE = 2**31 - 1

# pypdf quotes the document when it warns of a flaw, and logs must hold nothing of a conversation.
logging.getLogger("pypdf").setLevel(logging.CRITICAL + 1)


def measure_media(
    source: str | bytes | None, *, kind: MediaKind | None = None, mime_type: str = "", detail: str = ""
) -> Media:
    """Sizes base64, a data URL or raw bytes. A URL, a file id or None gives the kind and detail alone.

    Without `kind`, the MIME type decides. `detail` is the provider's own word, such as "low" or "MEDIA_RESOLUTION_LOW".
    """
    content, size, url_mime_type = _unwrap(source)
    mime_type = (url_mime_type.partition(";")[0] or mime_type).lower()
    if kind is None:
        kind = _KINDS.get(mime_type.partition("/")[0], MediaKind.DOCUMENT)
    media = Media(kind, size, detail=_DETAILS.get(detail.lower().removeprefix("media_resolution_"), Detail.AUTO))
    if content:
        # The parsers raise errors of every type on corrupt data.
        with suppress(Exception):
            return _measure(media, content, mime_type)
    return media


def document_text(source: str | bytes | None) -> str | None:
    """The text of a document in which `measure_media` found `text_bytes`, or None if it is not UTF-8."""
    try:
        return _decode(_unwrap(source)[0]).decode()
    except ValueError:
        return None


def _unwrap(source: str | bytes | None) -> tuple[str | bytes, int, str]:
    """The content as base64 or bytes, the characters that it takes in a request, and a data URL's MIME type."""
    if source is None:
        return b"", 0, ""
    if isinstance(source, bytes):
        return source, (len(source) + 2) // 3 * 4, ""
    if url := _DATA_URL.match(source):
        payload = source[url.end() :]
        content = payload if url["base64"] else unquote_to_bytes(payload.encode(errors="replace"))
        return content, len(source), url["mime_type"]
    if _REMOTE.match(source):
        return b"", 0, ""
    return source, len(source), ""


def _measure(media: Media, content: str | bytes, mime_type: str) -> Media:
    match media.kind:
        case MediaKind.IMAGE:
            width, height = _image_size(content)
            return media._replace(width=width, height=height)
        case MediaKind.DOCUMENT:
            data = _decode(content)
            if "pdf" in mime_type or data[:1024].lstrip().startswith(b"%PDF-"):
                return media._replace(pages=_page_count(data))
            return media._replace(text_bytes=len(data))
        case MediaKind.AUDIO | MediaKind.VIDEO:
            return media._replace(seconds=_duration(_decode(content)))
        case _:
            assert_never(media.kind)


def _decode(content: str | bytes) -> bytes:
    if isinstance(content, bytes):
        return content
    digits = content.encode("ascii").translate(_TO_STANDARD_BASE64, delete=b" \t\r\n=")
    if len(digits) % 4 == 1:  # Cut inside a byte.
        digits = digits[:-1]
    return binascii.a2b_base64(digits, strict_mode=True, padded=False)


def _heads(content: str | bytes) -> Iterator[bytes]:
    """Ever longer beginnings: most images state their size at once, but a JPEG does so after all its metadata."""
    length = _FIRST_HEAD_CHARACTERS
    while length < len(content):
        yield _decode(content[:length])
        length *= 8
    yield _decode(content)


def _image_size(content: str | bytes) -> tuple[int, int]:
    for head in _heads(content):
        with suppress(ValueError):
            width, height = map(_plausible, imagesize.get(_MeteredReader(head)))
            if width and height:
                return width, height
    return 0, 0


def _page_count(data: bytes) -> int:
    with pypdf.apply_configuration(
        zlib_maximum_output_length=_MAX_INFLATED_BYTES, stream_decoding_work_maximum_length=2 * _MAX_INFLATED_BYTES
    ):
        # The count at the root of the page tree spares a walk over every page.
        page_tree = pypdf.PdfReader(_MeteredReader(data)).root_object["/Pages"]
        return _plausible(page_tree["/Count"])  # type: ignore[index]


def _duration(data: bytes) -> int:
    track = TinyTag.get(file_obj=_MeteredReader(data), tags=False)
    seconds = track.duration or 0
    if data.startswith(b"RIFF") and track.bitrate:
        # A WAV that was written as a stream declares the greatest possible length.
        seconds = min(seconds, len(data) * 8 / (track.bitrate * 1000))
    return _plausible(seconds)


def _plausible(measure: float) -> int:
    return math.ceil(measure) if 0 < measure <= _MAX_MEASURE else 0


class _MeteredReader(io.BytesIO):
    """Stops a parser that crawls through corrupt data. It counts reads, not time, so that all replicas agree."""

    _reads = 0

    def read(self, size: int | None = -1, /) -> bytes:
        self._reads += 1
        if self._reads > _MAX_READS:
            raise OSError("too many reads")
        return super().read(size)
