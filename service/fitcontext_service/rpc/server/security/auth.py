"""Who is calling: told from a bearer token, a client certificate or both, before the request is read."""

import math
import re
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from hashlib import sha256
from pathlib import Path
from typing import Any, NamedTuple

import grpc

from fitcontext_service.errors import Reason, Refusal
from fitcontext_service.rpc.server.security.rotation import Rotating

_TOKEN = re.compile(r"[!-~]+")


class Caller(NamedTuple):
    key_space: str = ""
    name: str | None = None  # Fit for a log. The operator or the authority chose it, never the caller.


class Grant(NamedTuple):
    caller: Caller
    expires_at: float


ANYONE = Caller()


class Authenticator:
    def __init__(self, token_file: Path | None, by_certificate: bool) -> None:
        self.tokens = Rotating(parse_tokens, token_file) if token_file else None
        self._by_certificate = by_certificate

    def identify(self, headers: Mapping[str, Any], context: grpc.ServicerContext) -> Caller:
        bearer = _bearer(headers.get("authorization", ""), self.tokens.value) if self.tokens else ANYONE
        if not self._by_certificate:
            return bearer
        holder = _certificate_holder(context)
        return Caller(f"{bearer.key_space} {holder.key_space}", bearer.name or holder.name)


def parse_tokens(content: bytes) -> dict[bytes, Grant]:
    """Each token's grant, under the token's digest."""
    try:
        lines = content.decode("utf-8-sig").splitlines()
    except UnicodeDecodeError:
        raise ValueError("it is not UTF-8 text") from None
    grants: dict[bytes, Grant] = {}
    for number, words in enumerate(map(str.split, lines), 1):
        if not words or words[0].startswith("#"):
            continue
        name, token = (None, words[0]) if len(words) == 1 else words[:2]
        if len(words) > 3 or not _TOKEN.fullmatch(token or ""):
            raise ValueError(f"line {number} must be TOKEN or CALLER TOKEN [EXPIRY], with the token in ASCII")
        if (digest := _digest(token)) in grants:
            raise ValueError(f"line {number} repeats a token")
        caller = Caller(f"named:{name}" if name else f"unnamed:{digest.hex()}", name)
        grants[digest] = Grant(caller, _expiry(words[2], number) if words[2:] else math.inf)
    if not grants:
        raise ValueError("it holds no token")
    return grants


def _expiry(text: str, line_number: int) -> float:
    try:
        moment = datetime.fromisoformat(text)
    except ValueError:
        raise ValueError(f"line {line_number} must end in an ISO 8601 time, such as 2030-01-31T00:00:00Z") from None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _bearer(header: str, grants: Mapping[bytes, Grant]) -> Caller:
    scheme, _, token = header.partition(" ")
    if scheme.lower() != "bearer":
        raise Refusal(Reason.UNAUTHENTICATED, "the server needs a token: send the header authorization: Bearer TOKEN")
    # Only digests are compared, so the time taken says nothing of how much of a token was right.
    grant = grants.get(_digest(token.strip()))
    if grant is None:
        raise Refusal(Reason.UNAUTHENTICATED, "the token is not one that the server knows")
    if grant.expires_at <= time.time():
        raise Refusal(Reason.UNAUTHENTICATED, "the token has expired")
    return grant.caller


def _digest(token: str) -> bytes:
    return sha256(token.encode(errors="replace")).digest()


def _certificate_holder(context: grpc.ServicerContext) -> Caller:
    """The handshake has checked the certificate. A renewed one with the same names is the same caller."""
    properties: Mapping[str, Any] = context.auth_context()
    names = [*sorted(properties.get("x509_subject_alternative_name", ())), *properties.get("x509_subject", ())]
    if not any(names):
        raise Refusal(Reason.UNAUTHENTICATED, "the client certificate names no one")
    return Caller(repr(names), names[0].decode(errors="replace"))
