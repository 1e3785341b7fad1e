"""Every command reads files in the same way, and says in one line why it cannot."""

import gzip
import json

import pytest

from fitcontext_service.cli.files import read_saved
from tests.cli.runs import reading_run, save

COMMANDS = {"fit": ["fit", "--budget", "900"], "estimate": ["estimate"], "replay": ["replay", "--budget", "900"]}
REQUEST = reading_run("anthropic", ["naïve 東京 \u2028 " * 80] * 6)
MESSAGES = REQUEST["messages"]
TEXTS = {
    "request": json.dumps(REQUEST, indent=2, ensure_ascii=False),
    "list": json.dumps(MESSAGES, indent=2, ensure_ascii=False),
    "lines": "\n".join(json.dumps(message, ensure_ascii=False) for message in MESSAGES),
}
USER = b'{"role": "user", "content": "private"}'


@pytest.fixture(params=COMMANDS.values(), ids=COMMANDS)
def command(request):
    return request.param


@pytest.mark.parametrize("kind", TEXTS)
def test_the_way_a_file_was_saved_does_not_matter(fitcontext, tmp_path, command, kind):
    text, path = TEXTS[kind], tmp_path / "run"
    path.write_bytes(text.encode())
    expected = fitcontext(*command, "run")
    assert expected.code == 0
    for variant in ("\ufeff" + text, text.replace("\n", "\r\n"), "\n" + text.replace("\n", "\n \n") + "\n\n"):
        path.write_bytes(variant.encode())
        assert fitcontext(*command, "run") == expected


def test_the_three_kinds_of_file_count_the_same(fitcontext, tmp_path, client):
    for text in TEXTS.values():
        (tmp_path / "run").write_bytes(text.encode())
        answer = json.loads(fitcontext("estimate", "run", "--json").out)
        assert answer["tokens"] == client.estimate(REQUEST, format="anthropic").tokens


@pytest.mark.parametrize(
    ("message", "flags"),
    [({"parts": [{"text": "Hello."}]}, []), ({"type": "reasoning", "summary": []}, ["--format", "openai_responses"])],
)
def test_some_formats_need_no_role(fitcontext, tmp_path, message, flags):
    assert fitcontext("estimate", save(tmp_path / "run", [message]), *flags).code == 0


def test_json_lines_may_have_one_line(fitcontext, tmp_path):
    (tmp_path / "run").write_bytes(USER + b"\n")
    assert fitcontext("fit", "run", "--budget", "1k").out == '[{"role":"user","content":"private"}]\n'


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b" \r\n\n", "is empty"),
        (gzip.compress(USER), "not UTF-8 text (byte 1)"),
        (USER.decode().encode("utf-16"), "not UTF-8 text (byte 0)"),
        (b"[\n" + USER + b",\n{private}]", "not valid JSON at line 3, column 2"),
        (USER + b"\n\n" + USER + b"\n" + USER[:-1], "not valid JSON at line 4,"),
        (b"[" * 5000 + b"]" * 5000, "nesting"),
        (b'"private"', "holds no messages"),
        (b"[]", "holds no messages"),
        (b'{"history": []}', "holds no messages"),
        (b'{"messages": []}', "field messages: must hold at least one message"),
        (b'{"messages": []}\n{"messages": []}', "holds several requests"),
        (b'{"type": "start"}\n{"type": "user", "message": ' + USER + b"}", "is a log that wraps each message"),
        (b'[{"type": "human", "content": "private"}, {"type": "ai", "data": {}}]', 'no message has a "role"'),
        (b'{"type": "start"}\n{"type": "response_item", "payload": ' + USER + b"}", 'no message has a "role"'),
        (b"[" + USER + b", 7]", "message 1: must be an object"),
        (b"[" + USER + b', {"role": "private"}]', "message 1, field role"),
        (b'{"input": "private", "previous_response_id": "a"}', "field previous_response_id"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_gets_one_line_with_the_cause(fitcontext, tmp_path, command, content, cause):
    (tmp_path / "run").write_bytes(content)
    code, out, err = fitcontext(*command, "run")
    assert (code, out, err.count("\n")) == (1, "", 1)
    assert err.startswith("fitcontext: run: ") and cause in err
    assert "private" not in err


@pytest.mark.parametrize(
    ("path", "message"),
    [
        (".", "cannot read .: Is a directory"),
        ("gone", "cannot read gone: No such file or directory"),
        ("a\n\x1b[2J\udcff", r"cannot read 'a\n\x1b[2J\udcff': No such file or directory"),
    ],
    ids=["directory", "missing", "unprintable"],
)
def test_a_path_that_cannot_be_read(fitcontext, command, path, message):
    assert fitcontext(*command, path) == (1, "", f"fitcontext: {message}\n")


def test_the_wrong_format_is_refused_with_the_right_one(fitcontext, tmp_path, command):
    code, _, err = fitcontext(*command, save(tmp_path / "run", REQUEST), "--format", "openai_chat")
    assert code == 1 and "looks like anthropic" in err


def test_an_unknown_tokenizer_is_refused_with_the_known_ones(fitcontext, tmp_path, command):
    code, _, err = fitcontext(*command, save(tmp_path / "run", REQUEST), "--tokenizer", "nope")
    assert code == 1 and "o200k_base" in err


def test_a_bad_setting_is_named(fitcontext, tmp_path, monkeypatch, command):
    monkeypatch.setenv("FITCONTEXT_MAX_MESSAGES", "many")
    code, _, err = fitcontext(*command, save(tmp_path / "run", REQUEST))
    assert code == 1 and err.startswith("fitcontext: max_messages: ")


def test_a_count_that_depends_on_the_format_comes_with_a_warning(tmp_path, capsys):
    saved = read_saved(str(save(tmp_path / "run", {"messages": [json.loads(USER)]})), None)
    assert saved.likeliest(lambda format: 7, tokens=int) == 7
    assert capsys.readouterr().err == ""
    assert saved.likeliest(lambda format: {"openai_chat": 7, "anthropic": 9}[format.name], tokens=int) == 7
    assert "choose with --format (tokens: 7 as openai_chat, 9 as anthropic)" in capsys.readouterr().err
