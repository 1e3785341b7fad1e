"""The client for asyncio. Each method is that of `Client`, awaited."""

import inspect
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Self, Unpack
lazy from asyncio import sleep  # Slow to load, and of no use to blocking programs.

from fitcontext.exchanges import Exchange, Rpc, Service, Session, SessionHolder, Sleep, call_provider
from fitcontext.options import ClientOptions, CountOptions, FitOptions
from fitcontext.results import Diagnosis, Estimate, Fit
lazy from fitcontext.local import AsyncLocal
lazy from fitcontext.remote import AsyncRemote


class AsyncClient:
    """Talks to the server at `target`, or with none runs the same engine in a thread."""

    def __init__(self, target: str | None = None, **options: Unpack[ClientOptions]) -> None:
        self._service = Service(target, options)
        self._transport = AsyncLocal() if target is None else AsyncRemote(target, options)

    def conversation(self, **options: Unpack[FitOptions]) -> AsyncConversation:
        return AsyncConversation(self, Session(self._service, options))

    async def fit(
        self, body: Any, *, usage: Any = None, overflow: str | None = None, **options: Unpack[FitOptions]
    ) -> Fit:
        return await self.conversation(**options).fit(body, usage=usage, overflow=overflow)

    async def estimate(self, body: Any, **options: Unpack[CountOptions]) -> Estimate:
        return await self._run(self._service.estimate(body, options))

    async def estimate_texts(
        self, texts: Iterable[str], *, model: str | None = None, tokenizer: str | None = None
    ) -> list[int]:
        return await self._run(self._service.estimate_texts(texts, model, tokenizer))

    async def classify_error(self, status: int | None, text: str) -> Diagnosis:
        return await self._run(self._service.classify_error(status, text))

    async def close(self) -> None:
        await self._transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def _run[T](self, exchange: Exchange[T]) -> T:
        try:
            step = next(exchange)
            while True:
                try:
                    if isinstance(step, Rpc):
                        result = self._transport.call(step)
                    else:
                        result = sleep(step.seconds) if isinstance(step, Sleep) else call_provider(step)
                    result = await result if inspect.isawaitable(result) else result
                except Exception as error:
                    step = exchange.throw(error)
                else:
                    step = exchange.send(result)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]


class AsyncConversation(SessionHolder):
    def __init__(self, client: AsyncClient, session: Session) -> None:
        self._client, self._session = client, session

    async def fit(self, body: Any, *, usage: Any = None, overflow: str | None = None) -> Fit:
        return await self._client._run(self._session.fit(body, usage, overflow))

    async def send[T](self, body: Any, call: Callable[..., Awaitable[T]]) -> T:
        return await self._client._run(self._session.send(body, call))  # type: ignore[no-any-return]
