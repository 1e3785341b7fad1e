"""A hook for the LiteLLM proxy: list `fitcontext.adapters.litellm.hook` under `litellm_settings.callbacks`."""

import json
import logging
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple

import litellm
from litellm.exceptions import BadRequestError, ContextWindowExceededError, ServiceUnavailableError
from litellm.integrations.custom_logger import CustomLogger
from litellm.types.utils import CallTypes

from fitcontext import AsyncClient, AsyncConversation, ContextTooLong, ErrorKind, FitContextError
from fitcontext.adapters.litellm_settings import Settings
from fitcontext.adapters.steps import Step, Steps, Trail, fingerprint, trail_of
from fitcontext.options import messages_key
from fitcontext.replies import error_report, usage_of

_FORMATS = {
    CallTypes.acompletion: "openai_chat",
    CallTypes.anthropic_messages: "anthropic",
    CallTypes.aresponses: "openai_responses",
}
# Beside the request, a hook's arguments hold the provider's credentials. Only these fields leave the proxy.
_FIELDS = {
    "openai_chat": "messages functions function_call response_format thinking max_tokens max_completion_tokens",
    "anthropic": "messages system output_config output_format thinking context_management max_tokens thread",
    "openai_responses": "input instructions text reasoning max_output_tokens previous_response_id conversation prompt",
}
_CALLERS_FAULTS = ("MALFORMED", "WRONG_FORMAT", "LIMIT_EXCEEDED")
_NOTE = "fitcontext"

logger = logging.getLogger(__name__)


class _Fitted(NamedTuple):
    """Left in a request's logging details, which LiteLLM hands to each later hook."""

    format: str
    step: Step | None


class FitContextHook(CustomLogger):
    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._client = AsyncClient(settings.target, **settings.client)
        self._steps: Steps[AsyncConversation] = Steps(settings.max_conversations)

    async def async_pre_call_deployment_hook(
        self, kwargs: dict[str, Any], call_type: CallTypes | None
    ) -> dict[str, Any] | None:
        format, details = call_type and _FORMATS.get(call_type), _details(kwargs)
        earlier = details.get(_NOTE)
        # To translate between APIs, LiteLLM calls itself with the view. A retry comes in the first format again.
        if not format or (isinstance(earlier, _Fitted) and earlier.format != format):
            return None
        deployment = kwargs.get("model_info") or {}
        if deployment.get("fitcontext") is False:
            details[_NOTE] = _Fitted(format, None)
            return None
        options = self._settings.options(format, deployment.get("fitcontext"))
        if format == "openai_chat":
            kwargs = _with_system_message(kwargs)
        body = {
            name: value
            for name in ("tools", "tool_choice", *_FIELDS[format].split())
            if (value := kwargs.get(name)) is not None
        }
        if format == "openai_chat" and isinstance(body.get("tools"), list):
            body["tools"] = list(map(_chat_tool, body["tools"]))
        model = deployment.get("base_model") or kwargs.get("base_model") or kwargs["model"]
        trail = _trail(kwargs, (model, repr(options)), body.get(messages_key(format)))
        conversation = self._steps.resume(
            trail, lambda cursor: self._client.conversation(**options | {"cursor": cursor})
        )
        try:
            fit = await conversation.fit(body | {"model": model})
        except FitContextError as error:
            if error.reason != "HISTORY_ON_SERVER":
                raise _proxy_error(error, kwargs["model"]) from error
            logger.warning("fitcontext passed a request on unfitted: %s", error)
            return None
        details[_NOTE] = _Fitted(format, self._steps.keep(trail, conversation))
        if format == "openai_chat" and "litellm_logging_obj" in kwargs:
            # Where a stream reports no usage, LiteLLM counts the logged messages and passes that off as usage.
            kwargs["litellm_logging_obj"].update_messages(fit.body["messages"])
        return kwargs | {name: value for name, value in fit.body.items() if name not in ("model", "tools")}

    async def async_log_success_event(self, kwargs: Any, response_obj: Any, start_time: Any, end_time: Any) -> None:
        """The one hook that has the usage of every route, streamed or not."""
        usage = usage_of(getattr(response_obj, "response", response_obj))
        if usage and (step := _step(kwargs)):
            self._steps.report(step, {name: value for name, value in usage.items() if value})

    async def async_post_call_failure_deployment_hook(
        self,
        request_data: Mapping[str, Any],
        exception: Exception,
        call_type: CallTypes | None,
        fallback_depth: int | None = None,
    ) -> None:
        if step := _step(_details(request_data)):
            status, text = error_report(exception)
            with suppress(FitContextError):  # The provider's error is on its way to the caller in any case.
                if (await self._client.classify_error(status, text)).kind is ErrorKind.CONTEXT_OVERFLOW:
                    self._steps.report(step, overflow=text)


def _with_system_message(kwargs: dict[str, Any]) -> dict[str, Any]:
    """LiteLLM passes a chat's top-level `system` on to the provider, but overwrites it if there is a system message."""
    if not (kwargs.get("system") and isinstance(kwargs.get("messages"), list)):
        return kwargs
    folded = dict(kwargs)
    folded["messages"] = [{"role": "system", "content": folded.pop("system")}, *kwargs["messages"]]
    return folded


def _chat_tool(tool: Any) -> Any:
    """For counting alone: LiteLLM's chat route also serves tools in Anthropic's shape."""
    if not (isinstance(tool, dict) and "input_schema" in tool):
        return tool
    examples = json.dumps(tool["input_examples"], ensure_ascii=False) if tool.get("input_examples") else ""
    function = {"name": tool.get("name"), "description": f"{tool.get('description') or ''}{examples}"}
    return {"type": "function", "function": function | {"parameters": tool["input_schema"]}}


def _details(kwargs: Mapping[str, Any]) -> dict[str, Any]:
    return getattr(kwargs.get("litellm_logging_obj"), "model_call_details", {})


def _step(details: Mapping[str, Any]) -> Step | None:
    fitted = details.get(_NOTE)
    return fitted.step if isinstance(fitted, _Fitted) else None


def _trail(kwargs: Mapping[str, Any], setup: tuple[str, str], messages: Any) -> Trail:
    # Where the provider's API has a `metadata` field of its own, the proxy writes to `litellm_metadata`.
    metadata = {**(kwargs.get("metadata") or {}), **(kwargs.get("litellm_metadata") or {})}
    session = kwargs.get("litellm_session_id") or metadata.get("session_id")
    if not session or metadata.get("litellm_session_id_generated"):  # The proxy can make one up for each request.
        session = ""
    spoken = (
        fingerprint(message)
        for message in (messages if isinstance(messages, list) else [messages])
        if not (isinstance(message, dict) and message.get("role") in ("system", "developer"))
    )
    return trail_of((str(metadata.get("user_api_key")), setup), str(session), spoken)


def _proxy_error(error: FitContextError, model: str) -> Exception:
    if isinstance(error, ContextTooLong):
        # Of this class, so that the router's `context_window_fallbacks` can try a deployment with a larger budget.
        too_long = ContextWindowExceededError(error.user_message, model, "fitcontext")
        too_long.message = error.user_message
        return too_long
    kind: Any = BadRequestError if error.reason in _CALLERS_FAULTS else ServiceUnavailableError
    return kind(message=f"fitcontext could not fit the request: {error}", model=model, llm_provider="fitcontext")  # type: ignore[no-any-return]


hook = FitContextHook(Settings(litellm.callback_settings.get("fitcontext") or {}))
