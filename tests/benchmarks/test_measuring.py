"""The instruments, against answers that are known beforehand."""

import subprocess
import sys
from functools import partial

from benchmarks.calls import steps
from benchmarks.peaks import peak_growth
from benchmarks.sections.start import HEAVY, modules_loaded
from benchmarks.sections.uploads import traffic_of
from benchmarks.tables import Target, print_targets
from benchmarks.timing import race, ratio
from benchmarks.workloads.generated import generate
from fitcontext import Client


def test_a_race_times_only_the_calls_and_takes_turns():
    now, order = [0], []

    def spend(name, seconds):
        order.append(name)
        now[0] += seconds

    def contender(name, costs):
        for cost in costs:
            now[0] += 100
            yield cost and partial(spend, name, cost)

    times = race({"a": contender("a", [1, 2, 3]), "b": contender("b", [4, None])}, clock=lambda: now[0])
    assert times == {"a": {0: 1000, 1: 2000, 2: 3000}, "b": {0: 4000}}
    assert sorted(order[:2]) == ["a", "b"]


def test_a_ratio_uses_only_the_turns_that_both_took():
    assert ratio({2: 30.0}, {0: 1.0, 1: 1.0, 2: 10.0}) == 3


def test_the_last_steps_of_a_run_are_warm():
    run = generate("warm", 40).written()
    fits = [step() for step in steps(Client(), [run], last=2, budget=1_000_000)]
    assert [len(fit.body["messages"]) for fit in fits] == run.call_lengths[-2:]
    assert [fit.cache_hits for fit in fits] == run.call_lengths[-3:-1]


def test_traffic_without_cuts_is_the_history_once():
    run = generate("traffic", 40).written()
    traffic = traffic_of(Client(), [run], budget=1_000_000)
    assert traffic.steps == traffic.trips == len(run.call_lengths)
    assert (traffic.cuts, traffic.stray_trips, traffic.history) == (0, 0, run.size())
    assert 0.99 < (traffic.uploaded - traffic.digests) / traffic.history < 1.2


def test_peak_growth_is_what_a_process_took():
    script = "print(flush=True); input(); held = b'x' * 50_000_000; print(flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:

        def allocate():
            child.stdin.write(b"\n")
            child.stdin.flush()
            child.stdout.readline()

        child.stdout.readline()
        growth = peak_growth(child.pid, allocate)
        child.communicate(b"\n")
    assert 48e6 < growth < 55e6


def test_a_heavy_import_is_noticed():
    loaded = modules_loaded([sys.executable, "-c", "import fitcontext_service.cli, fitcontext_service.errors"])
    assert [*filter(HEAVY.match, loaded)] == ["fitcontext_service.errors"]


def test_targets_say_whether_they_are_met(capsys):
    print_targets(Target("Speed", 3.999, "at least", 4), Target("Bytes", 1234, "at most", 2000))
    assert capsys.readouterr().out.splitlines()[-3:] == [
        "|---|--:|--:|--:|",
        "| Speed | 4.00 | at least 4 | **no** |",
        "| Bytes | 1,234 | at most 2000 | yes |",
    ]
