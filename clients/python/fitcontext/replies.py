"""Reading what any provider's SDK returns or raises, without importing one."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from fitcontext.values import plain


def usage_of(reply: Any) -> dict[str, Any] | None:
    """None if there is no count yet, as with a stream."""
    for name in ("usage", "usage_metadata", "usageMetadata"):
        usage = plain(_get(reply, name), lenient=True)
        if isinstance(usage, dict) and any(type(value) is int for value in usage.values()):
            return usage
    return None


def error_report(error: Exception) -> tuple[int | None, str]:
    """The HTTP status, if the error has one, and its text."""
    response = getattr(error, "response", None)
    statuses = (
        getattr(error, "status_code", None),
        getattr(error, "code", None),
        _get(response, "status_code"),
        _get(_get(response, "ResponseMetadata"), "HTTPStatusCode"),
    )
    status = next((status for status in statuses if isinstance(status, int) and 100 <= status < 600), None)
    text = str(error)
    if type(error).__name__ in ("HTTPStatusError", "HTTPError"):  # httpx and requests leave the body out.
        with suppress(Exception):  # As a streamed one cannot be read any more.
            text += f" {_get(response, 'text')}"
    return status, text


def wire_text(text: str) -> str:
    """Protobuf strings cannot hold lone surrogates. They become U+FFFD, as they do in tokenizers."""
    return text if text.isascii() else text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _get(owner: Any, name: str) -> Any:
    return owner.get(name) if isinstance(owner, Mapping) else getattr(owner, name, None)
