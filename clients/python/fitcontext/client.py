"""The blocking client."""

import time
from collections.abc import Callable, Iterable
from typing import Any, Self, Unpack

from fitcontext.exchanges import Exchange, Rpc, Service, Session, SessionHolder, Sleep, call_provider
from fitcontext.options import ClientOptions, CountOptions, FitOptions
from fitcontext.results import Diagnosis, Estimate, Fit
lazy from fitcontext.local import Local
lazy from fitcontext.remote import Remote


class Client:
    """Talks to the server at `target`, or with none runs the same engine in this process. Threads may share it."""

    def __init__(self, target: str | None = None, **options: Unpack[ClientOptions]) -> None:
        self._service = Service(target, options)
        self._transport = Local() if target is None else Remote(target, options)

    def conversation(self, **options: Unpack[FitOptions]) -> Conversation:
        """One agent run. Give `cursor` to go on from a stored one."""
        return Conversation(self, Session(self._service, options))

    def fit(self, body: Any, *, usage: Any = None, overflow: str | None = None, **options: Unpack[FitOptions]) -> Fit:
        """Fits one request, keeping nothing."""
        return self.conversation(**options).fit(body, usage=usage, overflow=overflow)

    def estimate(self, body: Any, **options: Unpack[CountOptions]) -> Estimate:
        return self._run(self._service.estimate(body, options))

    def estimate_texts(
        self, texts: Iterable[str], *, model: str | None = None, tokenizer: str | None = None
    ) -> list[int]:
        return self._run(self._service.estimate_texts(texts, model, tokenizer))

    def classify_error(self, status: int | None, text: str) -> Diagnosis:
        return self._run(self._service.classify_error(status, text))

    def close(self) -> None:
        self._transport.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _run[T](self, exchange: Exchange[T]) -> T:
        try:
            step = next(exchange)
            while True:
                try:
                    if isinstance(step, Rpc):
                        result = self._transport.call(step)
                    elif isinstance(step, Sleep):
                        time.sleep(step.seconds)
                        result = None
                    else:
                        result = call_provider(step)
                except Exception as error:
                    step = exchange.throw(error)
                else:
                    step = exchange.send(result)
        except StopIteration as done:
            return done.value  # type: ignore[no-any-return]


class Conversation(SessionHolder):
    """Holds the cursor, and sends the server only what is new. Use it for one run, one call at a time."""

    def __init__(self, client: Client, session: Session) -> None:
        self._client, self._session = client, session

    def fit(self, body: Any, *, usage: Any = None, overflow: str | None = None) -> Fit:
        """Fits the request, which holds the whole history.

        `usage` is the provider's usage object for the last view; `overflow` is its error, if that view was too long.
        """
        return self._client._run(self._session.fit(body, usage, overflow))

    def send[T](self, body: Any, call: Callable[..., T]) -> T:
        """Fits, returns `call(**fitted)` and learns from its usage. On an overflow, fits tighter and tries again."""
        return self._client._run(self._session.send(body, call))  # type: ignore[no-any-return]
