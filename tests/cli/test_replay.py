import json
from itertools import takewhile

import pytest

from fitcontext_service.cli.arguments import FORMATS
from fitcontext_service.replay.recording import read_recording
from fitcontext_service.replay.trials import count_steps, replay
from tests.cli.runs import agent_run, reading_run, save

RESULTS = [f"{number} " * 2000 for number in range(10)]  # A thousand tokens each, by the script rule.


def figures(fitcontext, *args):
    code, out, err = fitcontext("replay", *args, "--json")
    assert code == 0, err
    return {row["policy"]: row for row in json.loads(out)["total"]}


@pytest.mark.parametrize(
    ("roles", "lengths"),
    [
        ("system user assistant user assistant", [2, 4]),
        ("user assistant user", [1, 3]),
        ("user user assistant assistant user", [2, 5]),
        ("system assistant user system assistant system", [4]),
    ],
)
def test_a_call_comes_before_each_output_and_at_an_end_that_awaits_one(client, roles, lengths):
    request = {"messages": [{"role": role, "content": "Words."} for role in roles.split()]}
    assert read_recording(client, "run", request, {"format": "openai_chat"}).call_lengths == lengths


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_is_replayed(fitcontext, tmp_path, format):
    path = save(tmp_path / "run", reading_run(format, RESULTS))
    rows = figures(fitcontext, path, "--budget", "5k", "--tokenizer", "script")
    assert [(row["calls"], row["over_budget"], row["refused"]) for row in rows.values()] == [
        (11, 6, 0),
        (11, 0, 0),
        (11, 0, 0),
    ]
    assert (rows["none"]["cuts"], rows["stable"]["cuts"]) == (0, 2)


@pytest.mark.parametrize("preset", ["classic", "stable"])
def test_the_figures_match_a_slow_count_from_the_views_alone(fitcontext, tmp_path, client, preset):
    run, options = agent_run(60, turn_length=12), {"format": "openai_chat", "model": "gpt-4o"}

    def size(messages):
        return client.fit(messages, budget=10**9, **options).tokens if messages else 0

    last, sizes, cached, cuts = [], [], 0, 0
    for end in range(2, len(run["messages"]) + 1, 2):
        fit = client.fit(run["messages"][:end], budget=6000, preset=preset, **options)
        shared = [new for new, _ in takewhile(lambda pair: pair[0] == pair[1], zip(fit.body, last, strict=False))]
        cached += sizes[-1] if last and shared == last else size(shared)
        cuts += shared != last
        sizes.append(fit.tokens)
        last = fit.body

    prices = "--price", "2", "--cache-read", "0.5", "--cache-write", "1.5"
    row = figures(fitcontext, save(tmp_path / "run", run), "--budget", "6k", *prices)[preset]
    assert cuts > 5
    assert (row["calls"], row["cuts"], row["cached_tokens"], row["input_tokens"]) == (60, cuts, cached, sum(sizes))
    assert (row["peak_tokens"], row["mean_tokens"]) == (max(sizes), round(sum(sizes) / 60))
    assert row["cache_hit_rate"] == pytest.approx(cached / sum(sizes), abs=1e-4)
    assert row["bill"] == pytest.approx((cached * 1 + (sum(sizes) - cached) * 3) / 1e6)


def test_reasoning_that_the_provider_forgets_ends_the_cached_prefix(client):
    request = reading_run("openai_responses", ["word " * 1000])
    reasoning = {"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": "A" * 4000}
    request["input"].insert(1, reasoning)
    request["input"] += [{"role": "assistant", "content": "Done."}, {"role": "user", "content": "Go on."}]

    def unfitted_calls(model):
        recording = read_recording(client, "run", request, {"format": "openai_responses", "model": model})
        return replay(client, recording, [10**6], lambda: None).trials[0].calls

    first, _, third = unfitted_calls("gpt-5")
    assert third.cached_tokens == first.tokens
    _, second, third = unfitted_calls("gpt-5.6")  # It reads the reasoning of earlier turns too.
    assert third.cached_tokens == second.tokens


def test_the_changes_add_up_to_each_view(client):
    run = agent_run(40, result_words=(100, 4000))
    recording, steps = read_recording(client, "run", run, {"format": "openai_chat"}), []
    stable = replay(client, recording, [3500], lambda: steps.append(1)).trials[2]
    assert len(steps) == count_steps(recording, [3500]) == 120
    fates, seen = {}, set()
    for length, call in zip(recording.call_lengths, stable.calls, strict=True):
        fates |= {index: fate for fate, indexes in call.changes.items() for index in indexes}
        seen |= call.changes.keys()
        fit = client.fit(recording.request(run["messages"][:length]), format="openai_chat", budget=3500)
        for fate in ("cleared", "shortened", "dropped"):
            assert sorted(index for index in fates if fates[index] == fate) == getattr(fit, fate)
    assert seen >= {"cleared", "shortened", "dropped"}


def test_refused_calls_are_counted_and_claim_no_saving(fitcontext, tmp_path):
    path = save(tmp_path / "run", reading_run("openai_chat", [RESULTS[0], RESULTS[1] * 9, RESULTS[2]]))
    args = path, "--tokenizer", "script", "--budget"
    _, classic, stable = figures(fitcontext, *args, "4k").values()
    assert (classic["calls"], classic["refused"], classic["bill_change"]) == (4, 1, None)
    assert (stable["refused"], stable["min_budget"]) == (0, None) and stable["bill_change"] < 0
    assert figures(fitcontext, *args, classic["min_budget"])["classic"]["refused"] == 0
    assert "At 4,000, CLASSIC refused 1 call as too long" in fitcontext("replay", *args, "4k").out


def test_a_budget_that_refuses_every_call(fitcontext, tmp_path):
    row = figures(fitcontext, save(tmp_path / "run", agent_run(5)), "--budget", "1", "--price", "0")["stable"]
    assert (row["refused"], row["peak_tokens"], row["cache_hit_rate"], row["bill"]) == (5, 0, 0, 0)


def test_several_files_and_budgets_have_a_total(fitcontext, tmp_path):
    save(tmp_path / "[bold]a", agent_run(20))
    save(tmp_path / "b", reading_run("gemini", RESULTS))
    args = "replay", "[bold]a", "b", "--budget", "8k", "--budget", "4k", "--budget", "8000"
    answer = json.loads(fitcontext(*args, "--json").out)
    assert [(file["file"], file["format"]) for file in answer["files"]] == [("[bold]a", "openai_chat"), ("b", "gemini")]
    assert [row["budget"] for row in answer["total"]] == [4000] * 3 + [8000] * 3
    for total, *parts in zip(answer["total"], *(file["results"] for file in answer["files"]), strict=True):
        assert total["peak_tokens"] == max(part["peak_tokens"] for part in parts)
        assert total["bill"] == pytest.approx(sum(part["bill"] for part in parts), abs=1e-5)

    code, out, err = fitcontext(*args)
    assert (code, err) == (0, "") and out.startswith("[bold]a: 20 calls, 40 messages, openai_chat")
    last_row, stable = out.split("All 2 files: 31 calls\n")[1].splitlines()[6], answer["total"][5]
    assert last_row.split()[:5] == ["STABLE", "8,000", "0", "0", f"{stable['peak_tokens']:,}"]


def test_a_file_with_no_call_says_so(fitcontext, tmp_path):
    path = save(tmp_path / "run", [{"role": "system", "content": "Be brief."}])
    code, _, err = fitcontext("replay", path, "--budget", "1k")
    assert code == 1 and "has no call to replay" in err


def test_the_report_holds_text_only_on_request(fitcontext, tmp_path):
    args = "replay", save(tmp_path / "run", reading_run("openai_chat", ["Zanzibar </script>"])), "--budget", "1k"
    fitcontext(*args, "--html", "plain.html")
    fitcontext(*args, "--html", "text.html", "--with-text")
    plain, with_text = ((tmp_path / name).read_text(encoding="utf-8") for name in ("plain.html", "text.html"))
    assert "Zanzibar" not in plain and "Read them all" not in plain
    assert "Zanzibar \\u003c/script>" in with_text
    assert "give --html too" in fitcontext(*args, "--with-text").err


@pytest.mark.parametrize("destination", ["run", "./run", "link"])
def test_the_report_never_overwrites_an_input(fitcontext, tmp_path, destination):
    path = save(tmp_path / "run", agent_run(3))
    (tmp_path / "link").symlink_to(path)
    code, _, err = fitcontext("replay", "gone", "run", "--budget", "9k", "--html", destination)
    assert code == 1 and "would overwrite the input" in err
    assert json.loads(path.read_bytes()) == agent_run(3)


def test_a_report_that_cannot_be_written(fitcontext, tmp_path):
    result = fitcontext("replay", save(tmp_path / "run", agent_run(3)), "--budget", "9k", "--html", "no/report.html")
    assert result == (1, "", "fitcontext: cannot write no/report.html: No such file or directory\n")
