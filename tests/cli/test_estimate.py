import json

import pytest

from fitcontext_service.cli.arguments import FORMATS
from tests.cli.runs import reading_run, save


@pytest.mark.parametrize("format", FORMATS)
def test_json_holds_what_the_client_gives(fitcontext, tmp_path, client, format):
    request = reading_run(format, ["a result " * 100])
    code, out, err = fitcontext("estimate", save(tmp_path / "run", request), "--json")
    assert (code, json.loads(out), err) == (0, {"format": format, **vars(client.estimate(request, format=format))}, "")


def test_the_table_has_a_row_for_each_message(fitcontext, tmp_path, client):
    request = {"system": "Be brief. " * 40, **reading_run("anthropic", ["word " * 2000])}
    out = fitcontext("estimate", save(tmp_path / "run", request), "--model", "gpt-4o").out
    estimate = client.estimate(request, format="anthropic", model="gpt-4o")
    sizes = [*estimate.message_tokens, estimate.tokens - sum(estimate.message_tokens), estimate.tokens]
    names = ["0 user", "1 assistant", "2 tool", "outside messages", "total"]
    rows = [f"{name} {size:,} {size / estimate.tokens:.1%}" for name, size in zip(names, sizes, strict=True)]
    assert [" ".join(line.split()) for line in out.splitlines()[:6]] == ["index role tokens share", *rows]
    assert "Read as anthropic. Text is counted with o200k_base." in out


def test_a_plain_chat_is_read_as_openai_chat(fitcontext, tmp_path):
    code, out, _ = fitcontext("estimate", save(tmp_path / "run", [{"role": "user", "content": "Hello."}]), "--json")
    assert (code, json.loads(out)["format"]) == (0, "openai_chat")
