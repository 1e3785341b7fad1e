"""The cursor: what one call tells the next. Numbers and hashes only.

Users store cursors, so every later release must read this version: "v1.", then unpadded URL-safe base64 of a
MessagePack array and its CRC-32. The checksum finds damage. A cursor is still untrusted, and the planner checks its
cut against the history before using it.
"""

from base64 import urlsafe_b64decode, urlsafe_b64encode
from zlib import crc32

from msgspec import DecodeError, Struct, msgpack

from fitcontext_service.fitting.correction import Correction
from fitcontext_service.fitting.cut import Count, Cut

_VERSION = "v1."
_MAX_LENGTH = 512


class Cursor(Struct, frozen=True, array_like=True):
    run_hash: int  # The first user message. With another, nothing else here applies.
    counter_hash: int  # The model and tokenizer that the correction was learnt for.
    cut_hash: int  # The history that the cut was made from.
    history_hash: int
    view_hash: int
    cut: Cut
    cut_budget: Count
    history_length: Count
    view_length: Count
    view_estimate: Count  # Our estimate less the slack of the view's edits. Shortened results count at their cap.
    has_notice: bool
    correction: Correction
    edited_at: Count = 0  # If set, the history's length at the first view that had an edit.


_decoder = msgpack.Decoder(Cursor)


def encode(cursor: Cursor) -> str:
    packed = msgpack.encode(cursor)
    return _VERSION + urlsafe_b64encode(packed + _checksum(packed), padded=False).decode()


def decode(text: str) -> Cursor | None:
    if len(text) > _MAX_LENGTH or not text.startswith(_VERSION):
        return None
    try:
        data = urlsafe_b64decode(text.removeprefix(_VERSION))
        return _decoder.decode(data[:-4]) if data[-4:] == _checksum(data[:-4]) else None
    except ValueError, DecodeError:
        return None


def _checksum(packed: bytes) -> bytes:
    return crc32(packed).to_bytes(4)
