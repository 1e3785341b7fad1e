"""The example's proxy, with a few more deployments, between the real SDKs and the stand-in provider."""

import json
import re
import runpy
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from uuid import uuid4

import pytest
import yaml
from anthropic import Anthropic
from openai import OpenAI

from fitcontext.adapters.litellm_settings import Settings
from tests.adapters.proxy import KEY, running_proxy
from tests.adapters.stand_in import CLEARED, chapter_text
from tests.support.dialects import DIALECTS
from tests.support.server import running_server

CONFIG = Path("examples/python/litellm_proxy/config.yaml").read_text()
ROUTES = {"openai_chat": "/v1/chat/completions", "anthropic": "/v1/messages", "openai_responses": "/v1/responses"}
MODELS = {"openai_chat": "gpt", "anthropic": "claude", "openai_responses": "gpt"}


@pytest.fixture(scope="module")
def fitter(tmp_path_factory):
    """A server that logs every call. A test may stop it, and then must start it again."""
    with ExitStack() as stack, (tmp_path_factory.mktemp("server") / "log").open("w") as log:
        stack.log = Path(log.name)
        stack.start = lambda port=0: stack.enter_context(running_server("--log-level=debug", port=port, stderr=log))
        stack.server = stack.start()
        yield stack


@pytest.fixture(scope="module")
def proxy(stand_in, fitter, tmp_path_factory):
    config = yaml.safe_load(CONFIG)
    config["callback_settings"]["fitcontext"]["retries"] = 3
    config["router_settings"] = {"num_retries": 0, "context_window_fallbacks": [{"tiny": ["gpt"]}]}
    settings = {"unfitted": False, "tiny": {"budget": 200}, "roomy": {"budget": 100_000}, "usual": True, "wrong": 9_000}
    for name, setting in settings.items():
        deployment = {"litellm_params": {"model": "openai/gpt-4o"}, "model_info": {"fitcontext": setting}}
        config["model_list"].append({"model_name": name} | deployment)
    with running_proxy(tmp_path_factory.mktemp("proxy"), config, fitter.server.target) as started:
        yield started


def request_for(format, text, model=None):
    return DIALECTS[format].request("Be careful.", DIALECTS[format].user(text), model=model or MODELS[format])


def chat_run(proxy, model, sentences=150, task="Read."):
    sdk, body = OpenAI(base_url=str(proxy.base_url), api_key=KEY), request_for("openai_chat", task, model)
    while True:
        reply = {"role": "assistant", "content": ""}
        for chunk in sdk.chat.completions.create(**body, stream=True):
            for choice in chunk.choices:
                reply["content"] += choice.delta.content or ""
                if choice.delta.tool_calls:
                    reply["tool_calls"] = [call.model_dump(exclude={"index"}) for call in choice.delta.tool_calls]
        if "tool_calls" not in reply:
            return reply["content"]
        result = chapter_text(len(body["messages"]), sentences)
        body["messages"] += [reply, {"role": "tool", "tool_call_id": reply["tool_calls"][0]["id"], "content": result}]


def messages_run(proxy, model, sentences=150, task="Read."):
    """Moves a cache mark to the newest result on each call, as coding agents do."""
    sdk, body = Anthropic(base_url=str(proxy.base_url), api_key=KEY), request_for("anthropic", task, model)
    result = {}
    while True:
        with sdk.messages.stream(**body) as stream:
            reply = stream.get_final_message()
        if reply.stop_reason != "tool_use":
            return reply.content[-1].text
        result.pop("cache_control", None)
        result = {"type": "tool_result", "tool_use_id": reply.content[-1].id, "cache_control": {"type": "ephemeral"}}
        result["content"] = chapter_text(len(body["messages"]), sentences)
        body["messages"] += [{"role": "assistant", "content": reply.content}, {"role": "user", "content": [result]}]


def responses_run(proxy, model, sentences=150, task="Read."):
    sdk, body = OpenAI(base_url=str(proxy.base_url), api_key=KEY), request_for("openai_responses", task, model)
    while (reply := sdk.responses.create(**body)).output[-1].type == "function_call":
        result = {"type": "function_call_output", "call_id": reply.output[-1].call_id}
        body["input"] += [*reply.output, result | {"output": chapter_text(len(body["input"]), sentences)}]
    return reply.output_text


RUNS = [(chat_run, "gpt"), (messages_run, "claude"), (responses_run, "gpt")]


@pytest.mark.parametrize(("model", "budget"), [("gpt", 12_000), ("claude", 16_000)])
def test_the_example(provider, proxy, model, budget, monkeypatch, capsys):
    provider.chapters = 30
    monkeypatch.setenv("LITELLM_API_KEY", KEY)
    runpy.run_path("examples/python/litellm_proxy/agent.py")["main"](str(proxy.base_url), model)
    assert capsys.readouterr().out == "Done. The history holds 62 messages.\n"
    assert budget - 2_000 < provider.stats["peak_tokens"] <= budget
    assert model == "gpt" or provider.thinking_after_a_cut() >= 2


def test_the_docs_show_the_examples_config():
    assert re.search(r"```yaml\n(.*?)```", Path("docs/adapters.md").read_text(), re.DOTALL)[1] in CONFIG


@pytest.mark.parametrize(("run", "model"), RUNS)
def test_concurrent_conversations_that_start_alike(provider, proxy, run, model):
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(lambda sentences: run(proxy, model, sentences), (150, 150, 230))) == ["Done."] * 3
    assert (provider.stats["answered"], provider.stats["overflows"]) == (51, 0)
    assert model == "gpt" or provider.thinking_after_a_cut() >= 2


@pytest.mark.parametrize(("run", "model"), RUNS)
def test_it_learns_from_usage(provider, proxy, run, model):
    provider.hidden_tokens, provider.window = 6_000, 16_000 if model == "claude" else 12_000
    assert run(proxy, model, task=f"Read {uuid4()}.") == "Done."
    assert provider.stats["overflows"] == 0


@pytest.mark.parametrize(("format", "model"), [("anthropic", "gpt"), ("openai_responses", "claude")])
def test_a_request_that_litellm_translates_is_fitted_once(provider, proxy, fitter, format, model):
    start = len(fitter.log.read_text())
    assert proxy.post(ROUTES[format], json=request_for(format, "Read.", model)).status_code == 200
    calls = map(json.loads, fitter.log.read_text()[start:].splitlines())
    assert [call["fitcontext.format"] for call in calls if "fitcontext.stage" in call] == [format]


def long_chat(model):
    body = request_for("openai_chat", f"Read {uuid4()}.", model)
    for chapter in range(1, 16):
        call = {"id": f"c{chapter}", "type": "function", "function": {"name": "read", "arguments": '{"chapter": 1}'}}
        body["messages"].append({"role": "assistant", "content": None, "tool_calls": [call]})
        body["messages"].append({"role": "tool", "tool_call_id": call["id"], "content": chapter_text(chapter)})
    return body


def test_an_overflow_tightens_that_conversation_alone(provider, proxy):
    body = long_chat("roomy")

    def status(key="sk-one", session="one"):
        headers = {"Authorization": f"Bearer {key}", "x-litellm-session-id": session}
        return proxy.post(ROUTES["openai_chat"], json=body, headers=headers).status_code

    assert [status(), status(key="sk-two"), status(session="two"), status()] == [400, 400, 400, 200]
    assert [CLEARED in json.dumps(request) for request in provider.requests] == [False, False, False, True]


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("format", ROUTES)
def test_too_long_is_a_400_with_words_for_the_user(provider, proxy, remote, format, stream):
    reply = proxy.post(ROUTES[format], json=request_for(format, chapter_text(1, 3_000)) | {"stream": stream})
    assert reply.status_code == 400
    words = reply.json()["error"]["message"].partition("\n\nLiteLLM: ")[0]  # The router adds a line on fallbacks.
    assert words == remote.classify_error(400, "prompt is too long").user_message
    assert provider.requests == []


def test_too_long_falls_back_to_a_larger_budget(provider, proxy):
    assert proxy.post(ROUTES["openai_chat"], json=request_for("openai_chat", chapter_text(1), "tiny")).is_success
    assert provider.last_request["messages"][-1]["content"] == chapter_text(1)


def test_a_deployment_can_opt_out(provider, proxy):
    provider.window, body = 100_000, long_chat("unfitted")
    assert proxy.post(ROUTES["openai_chat"], json=body).is_success
    assert provider.last_request["messages"][-29]["content"] == chapter_text(1)


def test_a_deployment_may_say_true_but_not_a_number(provider, proxy):
    assert proxy.post(ROUTES["openai_chat"], json=long_chat("usual")).is_success
    assert CLEARED in json.dumps(provider.last_request)
    reply = proxy.post(ROUTES["openai_chat"], json=long_chat("wrong"))
    assert "model_info.fitcontext must be true, false or a mapping" in reply.json()["error"]["message"]


def claude_chat(proxy, **fields):
    body = {"model": "claude", "messages": [{"role": "user", "content": "Read."}]}
    return proxy.post(ROUTES["openai_chat"], json=body | fields)


@pytest.mark.parametrize("held", [str, lambda text: [{"type": "text", "text": text}]], ids=["string", "blocks"])
def test_a_chats_top_level_system_text_counts_and_is_sent(provider, proxy, held):
    assert "new chat" in claude_chat(proxy, system=held(chapter_text(1, 3_000))).text
    assert claude_chat(proxy, system=held("Be careful.")).is_success
    assert json.dumps(provider.last_request["system"]).count("Be careful.") == 1


def test_a_chats_tools_in_anthropics_shape_count_and_are_sent_as_they_came(provider, proxy):
    tool, long = {"name": "read", "input_schema": {"type": "object"}}, chapter_text(1, 3_000)
    for field in ({"description": long}, {"input_schema": {"description": long}}, {"input_examples": [{"a": long}]}):
        assert "new chat" in claude_chat(proxy, tools=[tool | field]).text
    assert claude_chat(proxy, tools=[tool]).is_success
    assert provider.last_request["tools"] == [tool]


def test_history_that_the_provider_holds_passes_with_a_warning(provider, proxy):
    body = request_for("openai_responses", "Go on.") | {"conversation": "conv_1"}
    assert proxy.post(ROUTES["openai_responses"], json=body).is_success
    assert provider.last_request["instructions"] == "Be careful."
    assert "fitcontext passed a request on unfitted" in proxy.log.read_text()


def test_a_server_that_is_down_is_a_503(provider, proxy, fitter):
    fitter.close()
    try:
        replies = [proxy.post(route, json=request_for(format, "Read.")) for format, route in ROUTES.items()]
    finally:
        fitter.start(fitter.server.port)
    assert [reply.status_code for reply in replies] == [503] * 3
    assert all("no answer from fitcontext" in reply.json()["error"]["message"] for reply in replies)
    assert provider.requests == []


def test_the_config_file_wins_over_the_environment(monkeypatch):
    monkeypatch.setenv("FITCONTEXT_BUDGET", "900")
    monkeypatch.setenv("FITCONTEXT_TARGET", "127.0.0.1:1")
    settings = Settings({"target": "127.0.0.1:2", "timeout": "2.5", "never_clear_tools": ["plan"]})
    assert (settings.target, settings.client["timeout"]) == ("127.0.0.1:2", 2.5)
    options = {"format": "anthropic", "budget": 900, "never_clear_tools": ["plan"], "preset": "classic"}
    assert settings.options("anthropic", {"preset": "classic"}) == options


@pytest.mark.parametrize(
    ("given", "words"),
    [({}, "needs a budget"), ({"budget": "much"}, "budget"), ({"budget": 9, "presett": 1}, "unknown option 'presett'")],
)
def test_wrong_settings_are_refused(given, words):
    with pytest.raises((TypeError, ValueError), match=words):
        Settings(given)
