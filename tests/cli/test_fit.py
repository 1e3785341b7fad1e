import json

import pytest

from fitcontext.options import messages_key
from fitcontext_service.cli.arguments import FORMATS
from tests.cli.runs import reading_run, save

RESULTS = [f"{number} " * 2000 for number in range(9)]  # A thousand tokens each, by the script rule.
CHAT = [{"role": role, "content": "Some words. " * 50} for role in ["user", "assistant"] * 6 + ["user"]]


@pytest.mark.parametrize("format", FORMATS)
def test_the_output_is_what_the_client_gives(fitcontext, tmp_path, client, format):
    request = reading_run(format, RESULTS)
    code, out, err = fitcontext("fit", save(tmp_path / "run", request), "--budget", "5k", "--tokenizer", "script")
    fit = client.fit(request, format=format, budget=5000, tokenizer="script")
    assert (code, json.loads(out)) == (0, fit.body)
    sizes = f"{fit.tokens_before:,} -> {fit.tokens:,} tokens for a budget of 5,000"
    assert err == f"CLEAR_TOOL_RESULTS: {sizes}; messages: {len(fit.cleared)} cleared\n"


@pytest.mark.parametrize("format", FORMATS)
def test_a_list_comes_back_as_a_list(fitcontext, tmp_path, client, format):
    messages = reading_run(format, RESULTS)[messages_key(format)]
    out = fitcontext("fit", save(tmp_path / "run", messages), "--budget", "5k").out
    assert json.loads(out) == client.fit(messages, format=format, budget=5000).body != messages


def test_a_request_that_fits_keeps_every_digit_and_field(fitcontext, tmp_path):
    text = '{"z":1.10,"seed":123456789012345678901234567890,"messages":[{"role":"user","content":"é \\ud83d"}]}'
    (tmp_path / "run").write_bytes(text.encode())
    code, out, err = fitcontext("fit", "run", "--budget", "1k")
    assert (code, out) == (0, text + "\n")
    assert err.startswith("NONE: ") and err.endswith("fit the budget of 1,000; nothing was cut\n")


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["--preset", "classic"], {"preset": "classic"}),
        (["--agent-notice"], {"agent_notice": True}),
        (["--never-clear", "read"], {"never_clear_tools": ["read"]}),
        (["--pin", "2", "--pin", "4"], {"pinned_indexes": [2, 4]}),
        (["--extra-tokens", "4k"], {"extra_tokens": 4000}),
    ],
)
def test_each_policy_flag_has_its_effect(fitcontext, tmp_path, client, flags, options):
    request, common = reading_run("openai_chat", RESULTS), {"format": "openai_chat", "tokenizer": "script"}
    out = fitcontext("fit", save(tmp_path / "run", request), "--budget", "7k", "--tokenizer", "script", *flags).out
    assert json.loads(out) == client.fit(request, budget=7000, **common, **options).body
    assert json.loads(out) != client.fit(request, budget=7000, **common).body


def test_too_long_has_its_own_exit_code(fitcontext, tmp_path):
    code, out, err = fitcontext("fit", save(tmp_path / "run", CHAT), "--budget", "20")
    assert (code, out) == (3, "") and "the budget is 20" in err


def test_a_plain_chat_needs_no_format_where_the_output_is_the_same(fitcontext, tmp_path):
    path = save(tmp_path / "run", CHAT)
    assert json.loads(fitcontext("fit", path, "--budget", "100k").out) == CHAT
    cut = json.loads(fitcontext("fit", path, "--budget", "1k", "--model", "gpt-4o").out)
    assert len(cut) < len(CHAT) and cut[-1] == CHAT[-1]


def test_the_format_is_asked_for_where_the_output_differs(fitcontext, tmp_path):
    args = "fit", save(tmp_path / "run", {"messages": CHAT}), "--budget", "100k", "--agent-notice"
    code, _, err = fitcontext(*args)
    assert code == 1 and "may be openai_chat or anthropic, and the answer differs: choose with --format" in err
    assert json.loads(fitcontext(*args, "--format", "anthropic").out).keys() == {"messages", "system"}
