"""The proxy hook's settings, from `callback_settings.fitcontext`, the environment and a deployment's `model_info`."""

import os
from collections.abc import Mapping
from typing import Any, TypedDict

import msgspec

from fitcontext.adapters.steps import MAX_CONVERSATIONS
from fitcontext.options import ClientOptions, FitOptions, Tls, check_names

_VARIABLES = ("target", "budget", "token")


class _Connection(TypedDict, total=False):
    target: str
    max_conversations: int
    timeout: float
    retries: int
    token: str
    token_file: str
    tls: dict[str, str]


class Settings:
    def __init__(self, configured: Mapping[str, Any]) -> None:
        found = {name: value for name in _VARIABLES if (value := os.environ.get(f"FITCONTEXT_{name.upper()}"))}
        given = found | dict(configured)
        connection: Any = _converted(given, _Connection)
        self.target: str | None = connection.pop("target", None)
        self.max_conversations: int = connection.pop("max_conversations", MAX_CONVERSATIONS)
        self.client: ClientOptions = connection | {"tls": Tls(**connection["tls"]) if "tls" in connection else None}
        self._defaults = {name: value for name, value in given.items() if name not in _Connection.__annotations__}
        if "budget" not in given:
            raise ValueError("fitcontext needs a budget: set callback_settings.fitcontext.budget or FITCONTEXT_BUDGET")
        self.options("openai_chat", {})  # So that a wrong option stops the proxy from starting.

    def options(self, format: str, deployment: object) -> FitOptions:
        if deployment is None or deployment is True:
            deployment = {}
        if not isinstance(deployment, Mapping):
            raise TypeError("model_info.fitcontext must be true, false or a mapping of options, such as budget")
        given = {**self._defaults, **deployment, "format": format}
        check_names(given, FitOptions)
        return _converted(given, FitOptions)  # type: ignore[no-any-return]


def _converted(given: Mapping[str, Any], kind: Any) -> Any:
    """Not strict, because a value that comes from the environment is a string."""
    try:
        return msgspec.convert(given, kind, strict=False)
    except msgspec.ValidationError as error:
        raise ValueError(f"a fitcontext setting is wrong: {error}") from None
