"""Why a call failed. Branch on the class or on `reason`, never on the text."""

from collections.abc import Mapping
from typing import Any


class FitContextError(Exception):
    """`reason` is a name such as "MALFORMED". `details` may hold the message's `index` and the `field`."""

    def __init__(self, message: str, reason: str, details: Mapping[str, str] | None = None) -> None:
        super().__init__(message)
        self.reason = reason
        self.details = dict(details or {})

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self.reason, self.details)


class ContextTooLong(FitContextError):
    """What must stay in the conversation does not fit."""

    @property
    def user_message(self) -> str:
        """Words to show the end user."""
        return self.details["userMessage"]

    @property
    def min_budget(self) -> int:
        """The smallest budget that would do."""
        return int(self.details["minBudget"])


class Unavailable(FitContextError):
    """The server gave no answer within the deadline and the retries."""


def error_for(reason: str, message: str, details: Mapping[str, str] | None = None) -> FitContextError:
    if reason in ("UNAVAILABLE", "OVERLOADED", "DEADLINE_EXCEEDED"):
        return Unavailable(message, reason, details)
    return (ContextTooLong if reason == "CONTEXT_TOO_LONG" else FitContextError)(message, reason, details)


def refused_twice(user_message: str, tokens: int) -> ContextTooLong:
    message = "the provider refused the request as too long, and again once it was fitted tighter"
    details = {"userMessage": user_message, "minBudget": str(tokens), "exceeded": "ceiling"}
    return ContextTooLong(message, "CONTEXT_TOO_LONG", details)
