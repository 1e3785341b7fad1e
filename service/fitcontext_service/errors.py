"""Why a call is refused. No message or detail ever quotes the conversation."""

from enum import Enum, auto


class Reason(Enum):
    """The names of `ErrorReason` in the contract."""

    CONTEXT_TOO_LONG = auto()
    HISTORY_ON_SERVER = auto()
    WRONG_FORMAT = auto()
    MALFORMED = auto()
    LIMIT_EXCEEDED = auto()
    INVALID_POLICY = auto()
    UNKNOWN_TOKENIZER = auto()
    UNAUTHENTICATED = auto()
    OVERLOADED = auto()
    INTERNAL = auto()


class Refusal(Exception):
    def __init__(self, reason: Reason, problem: str, **details: object) -> None:
        super().__init__(problem)
        self.reason = reason
        self.problem = problem
        self.details = {key: str(value) for key, value in details.items()}

    def within(self, field: str) -> Refusal:
        """Records that the fault lies inside `field`, as the error rises through nested values."""
        inner = self.details.get("field")
        self.details["field"] = f"{field}.{inner}" if inner else field
        return self

    def at(self, index: int) -> Refusal:
        self.details["index"] = str(index)
        return self

    def __str__(self) -> str:
        index, field = self.details.get("index"), self.details.get("field")
        place = ", ".join(filter(None, [index and f"message {index}", field and f"field {field}"]))
        return f"{place}: {self.problem}" if place else self.problem


def malformed(field: str, problem: str) -> Refusal:
    return Refusal(Reason.MALFORMED, problem, field=field)


def limit_exceeded(name: str, limit: int) -> Refusal:
    problem = f"the request is past the server's limit {name}, which is {limit:,}"
    return Refusal(Reason.LIMIT_EXCEEDED, problem, limitName=name, limit=limit)
