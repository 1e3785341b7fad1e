"""Middleware for LangChain's `create_agent`."""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from typing import Any

from langchain.agents.middleware import AgentMiddleware, ModelRequest, ModelResponse
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.tools import BaseTool
from langchain_core.utils.function_calling import convert_to_openai_tool
from langgraph.config import get_config

from fitcontext import Client, Conversation, ErrorKind, FitContextError
from fitcontext.adapters.langchain_reading import Converter, json_text, ran_server_tool
from fitcontext.adapters.langchain_writing import view_of
from fitcontext.adapters.steps import MAX_CONVERSATIONS, Step, Steps, trail_of
from fitcontext.errors import refused_twice
from fitcontext.replies import error_report

Request = ModelRequest[Any]
Response = ModelResponse[Any]


class FitContextMiddleware(AgentMiddleware[Any, Any, Any]):
    """Fits each model call to `budget`, and leaves the agent's state alone. List it after other middleware.

    `options` are those of `Client.conversation`, less `format` and `cursor`.
    """

    def __init__(
        self, client: Client, *, budget: int, max_conversations: int = MAX_CONVERSATIONS, **options: Any
    ) -> None:
        if not isinstance(client, Client):
            raise TypeError("client must be a fitcontext.Client, which serves asynchronous agents too")
        self._client, self._options = client, {"budget": budget, **options}
        self._steps: Steps[Conversation] = Steps(max_conversations)
        self._converter = Converter()
        self._start(None)  # So that a wrong option fails here, not in the middle of a run.

    def wrap_model_call(self, request: Request, handler: Callable[[Request], Response]) -> Response:
        is_retry = False
        while True:
            fitted, step, tokens = self._fit(request)
            try:
                return self._learn(step, handler(fitted))
            except Exception as error:
                if not self._should_refit(step, tokens, error, is_retry):
                    raise
            is_retry = True

    async def awrap_model_call(self, request: Request, handler: Callable[[Request], Awaitable[Response]]) -> Response:
        # A thread, not AsyncClient: one agent may be run on several event loops, and without one.
        is_retry = False
        while True:
            fitted, step, tokens = await asyncio.to_thread(self._fit, request)
            try:
                return self._learn(step, await handler(fitted))
            except Exception as error:
                if not await asyncio.to_thread(self._should_refit, step, tokens, error, is_retry):
                    raise
            is_retry = True

    def _start(self, cursor: str | None) -> Conversation:
        return self._client.conversation(format="typed", cursor=cursor, **self._options)

    def _fit(self, request: Request) -> tuple[Request, Step, int]:
        if option := _stored_history_option(request):
            problem = f"{option} leaves the history with the provider, where it cannot be fitted: send all of it"
            raise FitContextError(problem, "HISTORY_ON_SERVER", {"field": option})
        messages = [request.system_message, *request.messages] if request.system_message else request.messages
        sent, model = list(self._converter.convert(messages)), _model_name(request)
        spoken = (message.fingerprint for message in sent if message.typed["role"] != "ROLE_SYSTEM")
        trail = trail_of(model, _thread_id(), spoken)
        conversation = self._steps.resume(trail, self._start)
        fit = conversation.fit({"model": model, "tools": [*_tools(request)], "messages": [each.typed for each in sent]})
        step = self._steps.keep(trail, conversation)
        view: list[Any] = view_of(fit.body["messages"], messages, sent)
        system = view.pop(0) if request.system_message and isinstance(view[0], SystemMessage) else None
        return request.override(system_message=system, messages=view), step, fit.tokens

    def _learn(self, step: Step, response: Response) -> Response:
        reply = next((message for message in response.result if isinstance(message, AIMessage)), None)
        if reply and reply.usage_metadata and not ran_server_tool(reply):
            self._steps.report(step, {"input_tokens": reply.usage_metadata["input_tokens"]})
        return response

    def _should_refit(self, step: Step, tokens: int, error: Exception, is_retry: bool) -> bool:
        status, text = error_report(error)
        try:
            diagnosis = self._client.classify_error(status, text)
        except FitContextError:  # The model's own error says more.
            return False
        if diagnosis.kind is not ErrorKind.CONTEXT_OVERFLOW:
            return False
        self._steps.report(step, overflow=text)
        if is_retry:
            raise refused_twice(diagnosis.user_message, tokens) from error
        return True


def _model_name(request: Request) -> str:
    """Integrations name the field in three ways. A model with bound arguments passes the lookup on."""
    names = (getattr(request.model, field, None) for field in ("model_name", "model", "model_id"))
    return next((name for name in (request.model_settings.get("model"), *names) if name and isinstance(name, str)), "")


def _stored_history_option(request: Request) -> str | None:
    """With one of these, usage covers messages that were never seen here."""
    if getattr(request.model, "use_previous_response_id", None):
        return "use_previous_response_id"
    own = (getattr(request.model, field, None) for field in ("kwargs", "model_kwargs", "extra_body"))
    places = [place for place in (request.model_settings, *own) if isinstance(place, dict)]
    places += [place["extra_body"] for place in places if isinstance(place.get("extra_body"), dict)]
    return next(
        (name for name in ("previous_response_id", "conversation") for place in places if place.get(name)), None
    )


def _thread_id() -> str | None:
    try:
        thread = get_config().get("configurable", {}).get("thread_id")
    except RuntimeError:  # Called from outside a graph.
        return None
    return None if thread is None else str(thread)


def _tools(request: Request) -> Iterator[dict[str, str]]:
    """The schema of a structured response takes room as a tool's does."""
    output = request.response_format
    specs = ToolStrategy(output.schema).schema_specs if output else []
    answers = ({"description": spec.description, "parameters": spec.json_schema} for spec in specs)
    for function in (*map(_function, request.tools), *answers):
        yield {
            "name": function.get("name", ""),
            "description": function.get("description", ""),
            "parameters_json": json_text(function.get("parameters", {})),
        }


def _function(tool: BaseTool | dict[str, Any]) -> dict[str, Any]:
    """A tool that is no function, such as a provider's own, counts as its JSON."""
    with suppress(ValueError):
        tool = convert_to_openai_tool(tool)
    function = tool.get("function") if isinstance(tool, dict) else None
    return function or {"description": json_text(tool)}
