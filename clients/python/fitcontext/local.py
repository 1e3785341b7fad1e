"""Calls to the server's own handlers, in this process. The only module of the client that loads the service."""

import asyncio
from typing import Any

from fitcontext.errors import error_for
from fitcontext.exchanges import Rpc
from fitcontext_service.engine.conversation import Call
from fitcontext_service.errors import Refusal
from fitcontext_service.rpc.handlers import Handlers
from fitcontext_service.settings import EngineSettings


class Local:
    def __init__(self) -> None:
        self._handlers = Handlers(EngineSettings())

    def call(self, rpc: Rpc) -> Any:
        try:
            return getattr(self._handlers, rpc.method)(rpc.request, Call())
        except Refusal as refusal:
            raise error_for(refusal.reason.name, str(refusal), refusal.details) from None

    def close(self) -> None:
        """There is nothing to release."""


class AsyncLocal:
    def __init__(self) -> None:
        self._local = Local()

    async def call(self, rpc: Rpc) -> Any:
        return await asyncio.to_thread(self._local.call, rpc)

    async def close(self) -> None:
        """There is nothing to release."""
