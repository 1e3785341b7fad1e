"""A laid-out view with its names: an id for each edit, and a fingerprint for each message."""

from base64 import urlsafe_b64encode
from collections.abc import Hashable
from dataclasses import dataclass
from hashlib import sha256

from msgspec import msgpack
from xxhash import xxh3_64_digest, xxh3_64_intdigest

from fitcontext_service.engine.conversation import Conversation
from fitcontext_service.fitting.layout import UNCHANGED, Layout, Piece
from fitcontext_service.fitting.ledger import FINGERPRINT_SIZE, Ledger
from fitcontext_service.fitting.policy import Policy

EDITED = -1


@dataclass(frozen=True, slots=True)
class View:
    """The view of the first `length` messages."""

    made_for: Hashable
    layout: Layout
    indexes: list[int]  # Each message's index in the history, or EDITED.
    edit_ids: list[str]
    edits: dict[str, Piece]
    fingerprints: bytes

    @property
    def length(self) -> int:
        return self.layout.length

    def prefix_hash(self, ledger: Ledger, envelope: bytes, count: int) -> int:
        """Of the first `count` messages of the whole view, which goes on with the history's later ones."""
        size, start = count * FINGERPRINT_SIZE, self.length * FINGERPRINT_SIZE
        later = ledger.fingerprints[start : start + max(size - len(self.fingerprints), 0)]
        return xxh3_64_intdigest(b"".join([envelope, self.fingerprints[:size], later]))


def edit_id(*recipe: bytes) -> str:
    return urlsafe_b64encode(sha256(b"".join(recipe)).digest()[:12]).decode()


def name_view(
    made_for: Hashable, layout: Layout, ledger: Ledger, conversation: Conversation, policy: Policy, key_space: bytes
) -> View:
    indexes, edit_ids, edits, fingerprints = [], [], {}, []
    cleared_note, trimmed_note = (xxh3_64_digest(note.encode()) for note in (policy.cleared_note, policy.trimmed_note))
    for piece in layout.pieces:
        if len(piece) == 1 and piece[0][1] == UNCHANGED:
            indexes.append(piece[0][0])
            fingerprints.append(ledger.items[piece[0][0]].fingerprint)
            continue
        recipe = digests = sources = b""
        for index, change in piece:
            recipe += msgpack.encode(change) + cleared_note * bool(change.cleared) + trimmed_note * change.add_note
            digests += conversation.digest(index)
            sources += ledger.items[index].fingerprint
        indexes.append(EDITED)
        edit_ids.append(edit_id(key_space, recipe, digests))
        edits[edit_ids[-1]] = piece
        fingerprints.append(xxh3_64_digest(recipe + sources))
    return View(made_for, layout, indexes, edit_ids, edits, b"".join(fingerprints))
