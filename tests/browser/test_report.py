"""The report in a real browser."""

import json

import pytest

from tests.cli.runs import agent_run, reading_run, save

CHARTS = ["tokens", "bill", "classic", "stable"]
MARKUP = "</script><!--<script><img src=x onerror=alert(1)> <b>&amp;</b> {b|{c}} %{x} [red]$data ${1}"
RESULTS = [f"{number} " * 2000 for number in range(10)]  # A thousand tokens each, by the script rule.

PLACE = """([id, x, y]) => {
  const chart = charts.find((each) => each.root.parentElement.id === id);
  const { left, top } = chart.over.getBoundingClientRect();
  return [left + chart.valToPos(x, "x"), top + chart.valToPos(y, "y")];
}"""
PAINT = """([id, x, y]) => {
  const chart = charts.find((each) => each.root.parentElement.id === id);
  const copy = new OffscreenCanvas(1, 1).getContext("2d"); // Reading the chart's own canvas often logs a warning.
  const [left, top] = [chart.valToPos(x, "x", true), chart.valToPos(y, "y", true)].map(Math.floor);
  copy.drawImage(chart.ctx.canvas, -left, -top);
  const pixel = copy.getImageData(0, 0, 1, 1).data;
  const hex = "#" + [...pixel.slice(0, 3)].map((value) => value.toString(16).padStart(2, "0")).join("");
  return [...FATES, "refused", "classic", "stable"].find((name) => colour(name) === hex) ?? hex;
}"""
SETTLE = "() => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"


def tip_at(page, chart, call, y):
    page.mouse.move(*page.evaluate(PLACE, [chart, call, y]))
    return page.locator("#tip p").all_text_contents()


def drag(page, chart, start, end):
    page.mouse.move(*page.evaluate(PLACE, [chart, *start]))
    page.mouse.down()
    page.mouse.move(*page.evaluate(PLACE, [chart, *end]), steps=4)
    page.mouse.up()
    page.evaluate(SETTLE)


def shown_calls(page):
    return page.evaluate("charts.map(({ scales }) => [scales.x.min + 0.5, scales.x.max - 0.5])")


def test_the_table_is_the_one_on_the_terminal(open_report, tmp_path, capsys):
    page = open_report(save(tmp_path / "run", agent_run(40)), "--budget", "9k")
    printed = [line.split() for line in capsys.readouterr().out.splitlines()[1:5]]
    assert [row.split() for row in page.locator("#figures tr").all_inner_texts()] == printed
    assert not page.locator("#run").is_visible()
    assert page.text_content("#text-note") == "This file holds no conversation text."


def test_the_line_charts_show_each_call(open_report, tmp_path, capsys, client):
    request = reading_run("openai_chat", RESULTS)
    page = open_report(save(tmp_path / "run", request), "--budget", "5k", "--tokenizer", "script", "--json")
    fit = client.fit(request["messages"][:11], format="openai_chat", budget=5000, tokenizer="script")
    tip = tip_at(page, "tokens", 6, 1000)
    assert tip[:2] == ["Call 6", f"no fitting: {fit.tokens_before:,} tokens"]
    assert tip[3] == f"STABLE: {fit.tokens:,} tokens, cut (CLEAR_TOOL_RESULTS)"
    assert page.evaluate(PAINT, ["tokens", 6, fit.tokens - 40]) == "stable"  # The mark, just below the line.
    bill = json.loads(capsys.readouterr().out)["total"][2]["bill"]
    assert tip_at(page, "bill", 11, bill)[3].startswith(f"STABLE: ${bill:.4f} so far")

    assert page.evaluate("charts[0].scales.y.max") == 8000
    page.check("#whole-height")
    assert page.evaluate("charts[0].scales.y.max") > 10_000


def test_the_map_paints_and_names_each_fate(open_report, tmp_path, client):
    run = agent_run(20, result_words=(100, 4000))
    page = open_report(save(tmp_path / "run", run), "--budget", "3500")
    seen = set()
    for call in range(1, 21):
        fit = client.fit(run["messages"][: 2 * call], format="openai_chat", model="gpt-4o", budget=3500)
        fates = {index: fate for fate in ("cleared", "shortened", "dropped") for index in getattr(fit, fate)}
        for fate, index in {fates.get(index, "whole"): index for index in range(2 * call)}.items():
            assert page.evaluate(PAINT, ["stable", call, index]) == fate
            assert tip_at(page, "stable", call, index)[1].endswith(f"tokens): {fate}")
            seen.add(fate)
        if fit.shortened:  # Which CLASSIC never does.
            assert page.evaluate(PAINT, ["classic", call, 0]) == "refused"
            assert tip_at(page, "tokens", call, 100)[2] == "CLASSIC: refused as too long"
    assert seen == {"whole", "cleared", "shortened", "dropped"}
    assert "CLASSIC refused" in page.text_content("#notes")


def test_names_and_text_stay_text(open_report, tmp_path):
    (tmp_path / MARKUP).parent.mkdir(parents=True)
    save(tmp_path / MARKUP, reading_run("anthropic", [MARKUP + " \ud83d"]))
    page = open_report(MARKUP, MARKUP, "--budget", "1k", "--with-text")
    assert page.text_content("h1") == MARKUP
    assert page.locator("#run option").all_text_contents() == [MARKUP] * 2
    assert tip_at(page, "stable", 2, 2)[2].startswith(MARKUP)
    assert (page.locator("img, b").count(), page.locator("script").count()) == (0, 2)


def test_choosing_a_run_and_a_budget(open_report, tmp_path):
    save(tmp_path / "first", agent_run(12))
    save(tmp_path / "second", reading_run("gemini", RESULTS))
    page = open_report("first", "second", "--budget", "4k", "--budget", "90k")
    page.select_option("#run", "second")
    assert page.text_content("#description").startswith("11 calls, 21 messages, gemini")
    assert page.evaluate(PAINT, ["classic", 11, 2]) != "whole"
    page.select_option("#budget", "90,000")
    assert page.evaluate(PAINT, ["classic", 11, 2]) == "whole"
    assert page.locator("canvas").count() == 4


def test_a_long_run_zooms_down_to_single_messages(open_report, tmp_path):
    page = open_report(save(tmp_path / "run", agent_run(1000, result_words=(100, 300))), "--budget", "12k")
    assert (tmp_path / "report.html").stat().st_size < 400_000
    drag(page, "stable", (580, 1100), (620, 1240))
    [(first, last)] = {tuple(calls) for calls in shown_calls(page)}
    assert 575 < first < 585 and 615 < last < 625
    assert tip_at(page, "stable", 600, 1199)[1].startswith("Message 1,199 (tool,")
    assert page.evaluate(PAINT, ["stable", 600, 1199]) == "whole"

    page.dblclick("#bill .u-over")
    page.evaluate(SETTLE)
    assert shown_calls(page) == [[1, 1000]] * 4
    assert page.evaluate("[charts[3].scales.y.min, charts[3].scales.y.max]") == [-0.5, 1999.5]


def test_zooming_in_between_two_calls(open_report, tmp_path):
    page = open_report(save(tmp_path / "run", agent_run(3)), "--budget", "9k")
    drag(page, "tokens", (1.6, 100), (1.9, 100))
    assert shown_calls(page) == [[2, 2]] * 4


@pytest.mark.parametrize(("calls", "budget"), [(1, "9k"), (5, "1")])
def test_one_call_or_none_sent(open_report, tmp_path, calls, budget):
    page = open_report(save(tmp_path / "run", agent_run(calls)), "--budget", budget, "--price", "0")
    assert [tip_at(page, chart, 1, 0.2)[0] for chart in CHARTS[1:]] == ["Call 1"] * 3
    assert page.evaluate(PAINT, ["stable", 1, 0]) == ("whole" if calls == 1 else "refused")


def test_it_fits_a_phone(open_report, tmp_path):
    page = open_report(save(tmp_path / "run", agent_run(20)), "--budget", "9k")
    page.set_viewport_size({"width": 390, "height": 800})
    page.evaluate(SETTLE)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    assert all(250 < width < 390 for width in page.evaluate("charts.map((chart) => chart.width)"))
