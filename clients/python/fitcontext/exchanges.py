"""Every operation of the clients, written once and with no I/O.

Each is a generator that yields what it needs done and is sent the result, or has the error thrown into it. `Client`
does those things by blocking and `AsyncClient` by awaiting.
"""

import random
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from typing import Any, NamedTuple

from fitcontext.delta import Edits, Request, Uploads
from fitcontext.errors import FitContextError, Unavailable, refused_twice
from fitcontext.options import ClientOptions, CountOptions, FitOptions, check_names, request_template
from fitcontext.replies import error_report, usage_of, wire_text
from fitcontext.results import Diagnosis, ErrorKind, Estimate, Fit
from fitcontext.v1 import context_service_pb2 as pb
from fitcontext.values import encode


class Rpc(NamedTuple):
    method: str
    request: Any
    timeout: float
    meanwhile: Callable[[], object] = lambda: None  # Work that a transport may do while it waits for the answer.


class Sleep(NamedTuple):
    seconds: float


class CallProvider(NamedTuple):
    call: Callable[..., Any]
    body: Any


class _Outdated(Exception):
    """A message that was taken as unchanged has changed."""


class _Once:
    """Works its answer out at the first call. Making a `functools.cache` costs a twentieth of a step."""

    def __init__(self, question: Callable[[], bool]) -> None:
        self._question = question
        self._answer: bool | None = None

    def __call__(self) -> bool:
        if self._answer is None:
            self._answer = self._question()
        return self._answer


type Exchange[T] = Generator[Rpc | Sleep | CallProvider, Any, T]

_FIRST_PAUSE = 0.1
_LONGEST_PAUSE = 2
# Behind a balancer each trip may reach a replica that lacks other bodies, so the last one sends them all.
_TRIPS = 4


class Service:
    """The operations that keep no state."""

    def __init__(self, target: str | None, options: ClientOptions) -> None:
        check_names(options, ClientOptions)
        if target == "":
            raise ValueError("the target is empty: give HOST:PORT, or None to run in this process")
        self.timeout, self.retries = options.get("timeout", 30), options.get("retries", 5)
        if not isinstance(self.timeout, int | float) or not self.timeout > 0:
            raise ValueError("timeout must be a number of seconds above 0")

    def rpc(self, method: str, request: Any, deadline: float | None = None, **more: Any) -> Exchange[Any]:
        deadline = deadline or time.monotonic() + self.timeout
        usual_pause = _FIRST_PAUSE
        for _ in range(self.retries):
            try:
                return (yield Rpc(method, request, deadline - time.monotonic(), **more))
            except Unavailable:
                pause, usual_pause = usual_pause * random.uniform(0.8, 1.2), min(2 * usual_pause, _LONGEST_PAUSE)
                if time.monotonic() + pause >= deadline:
                    raise
            yield Sleep(pause)
        return (yield Rpc(method, request, deadline - time.monotonic(), **more))

    def estimate(self, body: Any, options: CountOptions) -> Exchange[Estimate]:
        request = pb.EstimateTokensRequest(conversation=request_template(options).conversation)
        given, uploads = Request(body, options["format"].lower()), Uploads()
        uploads.write(request.conversation, uploads.changes(given)[0], given.encoded_envelope())
        answer = (yield from self.rpc("EstimateTokens", request)).estimate
        return Estimate(answer.tokens, answer.entry_tokens[:], answer.tokenizer, answer.exact, answer.margin_tokens)

    def estimate_texts(self, texts: Iterable[str], model: str | None, tokenizer: str | None) -> Exchange[list[int]]:
        if isinstance(texts, str):
            raise TypeError("texts must be a list of strings, not one string")
        given = pb.Texts(texts=map(wire_text, texts), model=model, tokenizer=tokenizer)
        response = yield from self.rpc("EstimateTokens", pb.EstimateTokensRequest(texts=given))
        return list(response.estimate.entry_tokens)

    def classify_error(self, status: int | None, text: str) -> Exchange[Diagnosis]:
        answer = yield from self.rpc("ClassifyError", pb.ClassifyErrorRequest(http_status=status, text=wire_text(text)))
        limit, actual = (getattr(answer, name) if answer.HasField(name) else None for name in ("limit", "actual"))
        return Diagnosis(ErrorKind(answer.kind), answer.retryable, answer.alert, limit, actual, answer.user_message)


class Session:
    """One conversation: its cursor, what the server has been sent, and what the provider last said."""

    def __init__(self, service: Service, options: FitOptions) -> None:
        self._service, self._template = service, request_template(options)
        self._format = options["format"].lower()
        self._uploads, self._edits = Uploads(), Edits()
        self._feedback: dict[str, Any] = {}
        self._is_gleaned = False  # Found in a reply, not given by the caller, so no call should fail over it.
        cursor = options.get("cursor") or ""
        self.cursor = wire_text(cursor.decode(errors="replace") if isinstance(cursor, bytes) else cursor)
        self.last_fit: Fit | None = None

    def fit(self, body: Any, usage: Any = None, overflow: str | None = None) -> Exchange[Fit]:
        self.report(usage, overflow)
        given, deadline = Request(body, self._format), time.monotonic() + self._service.timeout
        try:
            return (yield from self._fit(given, deadline, self._uploads.settled_length))
        except _Outdated:
            pass
        return (yield from self._fit(given, deadline, 0))

    def _fit(self, given: Request, deadline: float, settled: int) -> Exchange[Fit]:
        """Most of a step's work here is comparing the `settled` messages, so that is done while the server works."""
        uploads = self._uploads
        bodies, needs_envelope = uploads.changes(given, settled)
        is_outdated = _Once(lambda: uploads.differs(given, settled))
        needed: set[int] = set()
        for trip in range(1, _TRIPS + 1):
            request = pb.FitContextRequest(cursor=self.cursor, held_edit_ids=self._edits.held_ids(), **self._feedback)
            request.MergeFrom(self._template)
            uploads.write(request.conversation, bodies, given.encoded_envelope() if needs_envelope else None)
            sent = uploads.pending(given, bodies, needs_envelope)
            try:
                response = yield from self._service.rpc("FitContext", request, deadline, meanwhile=is_outdated)
            except FitContextError as error:
                if is_outdated():
                    raise _Outdated from None
                if error.details.get("field", "").startswith("last_"):  # Or it would fail every later call.
                    was_gleaned, self._feedback, self._is_gleaned = self._is_gleaned, {}, False
                    if was_gleaned:
                        return (yield from self._fit(given, deadline, settled))
                raise
            if is_outdated():
                raise _Outdated
            uploads.confirm(sent, response.digests)
            if response.HasField("fit"):
                fit = Fit(self._edits.view(given, response.fit), response.fit)
                self.cursor, self.last_fit, self._feedback = fit.cursor, fit, {}
                return fit
            is_last = trip == _TRIPS - 1
            needed.update(range(len(given.messages)) if is_last else response.bodies_needed.indexes)
            needs_envelope = is_last or response.bodies_needed.envelope or (needs_envelope and trip > 1)
            bodies = {index: given.encoded(index) for index in sorted(needed)}
        raise FitContextError("the server asked for bodies that it had been sent", "INTERNAL")

    def report(self, usage: Any = None, overflow: str | None = None, *, is_gleaned: bool = False) -> None:
        """Keeps what the provider said of the last view, for the next call."""
        if overflow is not None:
            self._feedback = {"last_overflow_text": wire_text(overflow)}
        elif usage is not None:
            counts = {"input_tokens": usage} if isinstance(usage, int) else usage
            self._feedback = {"last_usage_json": encode(counts, lenient=True).decode()}
            self._is_gleaned = is_gleaned

    def send(self, body: Any, call: Callable[..., Any]) -> Exchange[Any]:
        for is_retry in (False, True):
            fit = yield from self.fit(body)
            try:
                reply = yield CallProvider(call, fit.body)
            except Exception as error:
                status, text = error_report(error)
                try:
                    diagnosis = yield from self._service.classify_error(status, text)
                except FitContextError:
                    raise error from None
                if diagnosis.kind is not ErrorKind.CONTEXT_OVERFLOW:
                    raise
                self.report(overflow=text)
                if is_retry:
                    raise refused_twice(diagnosis.user_message, fit.tokens) from error
            else:
                self.report(usage_of(reply), is_gleaned=True)
                return reply


class SessionHolder:
    """What the blocking and the asyncio conversation share."""

    _session: Session

    @property
    def cursor(self) -> str:
        """Store this to go on in another process."""
        return self._session.cursor

    @property
    def last_fit(self) -> Fit | None:
        return self._session.last_fit

    def report(self, usage: Any = None, *, overflow: str | None = None) -> None:
        """Passes on what the provider said of the last view, such as the usage at the end of a stream."""
        self._session.report(usage, overflow)

    def _glean(self, usage: Any, overflow: str | None) -> None:
        """`report` for adapters: usage that the server cannot read is dropped."""
        self._session.report(usage, overflow, is_gleaned=True)


def call_provider(step: CallProvider) -> Any:
    return step.call(**step.body) if isinstance(step.body, Mapping) else step.call(step.body)
