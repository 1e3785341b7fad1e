"""Delta mode: what the server has been sent, what it has sent back, and the view that those make."""

import json
from collections.abc import Collection, Mapping
from itertools import compress, count, islice
from operator import ne
from typing import Any

from google.protobuf import json_format

from fitcontext.errors import FitContextError
from fitcontext.options import messages_key
from fitcontext.snapshots import snapshot
from fitcontext.typed import typed_message
from fitcontext.v1 import context_service_pb2 as pb
from fitcontext.values import encode, is_sentinel, plain, restore_bytes, with_value

_DIGEST_SIZE = 32
_UNSETTLED = 32  # Agents still edit messages this far back, as when they move a cache mark.
_UNSEEN = sentinel("_UNSEEN")  # Equal to no message.
type Body = bytes | pb.Message


class Request:
    """A caller's request, split into its messages and the rest."""

    def __init__(self, body: Any, format: str) -> None:
        self.body, self.key, self.typed = body, messages_key(format), format == "typed"
        if isinstance(body, list | tuple):
            self.envelope, self.messages = {}, list(body)
        elif isinstance(body, Mapping):
            self.envelope = dict(body)
            given = self.envelope.pop(self.key, None)
            absent = given is None or is_sentinel(given)
            self.messages = list(given) if isinstance(given, list | tuple) else [] if absent else [given]
        else:
            raise FitContextError("the request must be a dict, or a list of messages", "MALFORMED")

    def encoded(self, index: int) -> Body:
        message = self.messages[index]
        try:
            return typed_message(message) if self.typed else encode(message)
        except json_format.ParseError:  # Its text would quote the message.
            problem = "does not have the fields of a typed message"
        except TypeError as error:
            problem = str(error)
        except ValueError, RecursionError:
            problem = "is nested too deeply, or is not JSON"
        raise FitContextError(f"message {index}: {problem}", "MALFORMED", {"index": str(index)})

    def encoded_envelope(self) -> bytes:
        try:
            return encode(self.envelope, lenient=True)
        except TypeError as error:
            problem = str(error)
        except ValueError, RecursionError:
            problem = "is nested too deeply, or is not JSON"
        raise FitContextError(f"the request {problem}", "MALFORMED")


class Uploads:
    """The digests of what was sent before, each good for as long as the caller's value stays the same."""

    def __init__(self) -> None:
        self._snapshots: list[Any] = []
        self._digests = bytearray()
        self.settled_length = 0  # These messages are unlikely to change by the next call.
        self._envelope: Any = _UNSEEN
        self._envelope_digest = b""
        # A conversation that is used once has no need of snapshots, so the first call only keeps what it sent.
        self._first_bodies: dict[int, Body] | None = None

    def differs(self, request: Request, end: int) -> bool:
        """Whether any of the first `end` messages has changed."""
        return any(islice(map(ne, self._snapshots, request.messages, strict=False), end))

    def changes(self, request: Request, start: int = 0) -> tuple[dict[int, Body], bool]:
        """The messages from `start` on that the server has not been sent, and whether the envelope is new."""
        messages, snapshots = request.messages, self._snapshots
        del snapshots[len(messages) :], self._digests[len(messages) * _DIGEST_SIZE :]
        changed = compress(count(start), map(ne, snapshots[start:], messages[start:], strict=False))
        indexes = [*changed, *range(len(snapshots), len(messages))]
        self.settled_length = max((indexes[0] if indexes else len(messages)) - _UNSETTLED, 0)
        bodies = {index: request.encoded(index) for index in indexes}
        snapshots += [_UNSEEN] * (len(messages) - len(snapshots))
        self._digests += bytes(len(messages) * _DIGEST_SIZE - len(self._digests))
        for index, body in (self._first_bodies or {}).items():
            if bodies.get(index) == body:
                snapshots[index] = snapshot(messages[index])
                del bodies[index]
        self._first_bodies = self._first_bodies and {}
        return bodies, self._envelope != request.envelope

    def write(self, conversation: pb.Conversation, bodies: Mapping[int, Body], envelope: bytes | None) -> None:
        if envelope is None:
            conversation.envelope_sha256 = self._envelope_digest
        else:
            conversation.envelope = envelope
        add, digests, known_from = conversation.entries.add, self._digests, 0
        for index, body in bodies.items():
            if index > known_from:
                add(sha256=bytes(digests[known_from * _DIGEST_SIZE : index * _DIGEST_SIZE]))
            if isinstance(body, bytes):
                add(json=body)
            else:
                add(message=body)
            known_from = index + 1
        if rest := digests[known_from * _DIGEST_SIZE :]:
            add(sha256=bytes(rest))

    def pending(self, request: Request, bodies: Mapping[int, Body], has_envelope: bool) -> Sent:
        """Taken as the bodies leave, since the caller's values may change before the answer comes."""
        is_first = self._first_bodies is None
        try:
            snapshots = None if is_first else [snapshot(request.messages[index]) for index in bodies]
            return bodies, snapshots, snapshot(request.envelope) if has_envelope else self._envelope
        except RecursionError:  # The encoder is C, which may go far deeper than Python.
            raise FitContextError("the request is nested too deeply", "MALFORMED") from None

    def confirm(self, sent: Sent, digests: pb.Digests) -> None:
        bodies, snapshots, self._envelope = sent
        self._envelope_digest, new = digests.envelope, digests.entries
        if snapshots is None:
            self._first_bodies, self._digests = dict(bodies), bytearray(new)
            return
        for start, index, value in zip(count(0, _DIGEST_SIZE), bodies, snapshots):
            self._snapshots[index] = value
            self._digests[index * _DIGEST_SIZE : (index + 1) * _DIGEST_SIZE] = new[start : start + _DIGEST_SIZE]


type Sent = tuple[Mapping[int, Body], list[Any] | None, Any]


class Edits:
    """The edited messages of the last view."""

    def __init__(self) -> None:
        self._values: dict[str, Any] = {}
        self._snapshots: dict[str, Any] = {}

    def held_ids(self) -> Collection[str]:
        """The caller may have changed one that it was given, such as by adding a cache mark. That is fetched anew."""
        if self._snapshots != self._values:
            self._values = {id: value for id, value in self._values.items() if self._snapshots[id] == value}
        return self._values

    def view(self, request: Request, fit: pb.Fit) -> Any:
        """The request to send."""
        values, messages, ids = self._values, request.messages, fit.edit_ids[:]
        for edit in fit.new_edits:
            if edit.HasField("message"):
                value = pb.Message.FromString(edit.message.SerializeToString())
            else:
                sources = [messages[index] for index in edit.source_indexes] or [plain(request.envelope, True)]
                value = restore_bytes(json.loads(edit.json), sources)
            values[edit.id], self._snapshots[edit.id] = value, snapshot(value)
        in_use = {*ids, fit.envelope_edit.id} - {""}
        if len(in_use) != len(self._snapshots):
            self._values = {id: values[id] for id in in_use}
            self._snapshots = {id: self._snapshots[id] for id in in_use}

        edited = map(values.__getitem__, ids)
        view = [messages[index] if index >= 0 else next(edited) for index in fit.view[:]]
        body = request.body
        if not isinstance(body, Mapping):
            if fit.envelope_edit.id:
                raise FitContextError("agent_notice needs a whole request in this format", "INVALID_POLICY")
            return view
        is_lone_value = not ids and not isinstance(body[request.key], list | tuple)
        body = {**body, request.key: body[request.key] if is_lone_value else view}
        if fit.envelope_edit.id:
            body = with_value(body, fit.envelope_edit.path[:], values[fit.envelope_edit.id])
        return body
