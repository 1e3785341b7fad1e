"""A warm step in each language: the median of the longest run's last 100 steps, after a replay to warm up.

Each language times itself, through its own `make bench`, against a new server. They take turns, and the figure is the
median over the turns. A language whose toolchain is missing is skipped.
"""

import json
import shutil
import subprocess
import tempfile
from pathlib import Path
from statistics import median

from benchmarks.calls import BUDGET, served, steps
from benchmarks.options import Options
from benchmarks.tables import Cell, Target, print_table, print_targets
from benchmarks.timing import p50, race, within
from benchmarks.workloads.generated import generate
from benchmarks.workloads.runs import Run
from fitcontext import Client

CLIENTS = Path(__file__).parents[2] / "clients"
TOOLCHAINS = {"TypeScript": ("make", "node", "npm"), "Go": ("make", "go"), "Java": ("make", "java", "mvn")}
STEPS = 100


def python_step(client: Client, run: Run) -> float:
    race({"warm-up": steps(client, [generate("another", len(run.messages)).written()], budget=BUDGET)})
    times = race({"timed": steps(client, [run], budget=BUDGET)})["timed"]
    return p50(within(times, [*times][-STEPS:]))


def other_step(language: str, target: str, file: Path) -> float:
    make = ["make", "--no-print-directory", "-C", str(CLIENTS / language.lower()), "bench"]
    settings = [f"TARGET={target}", f"RUN={file}", f"BUDGET={BUDGET}"]
    return float(subprocess.run(make + settings, stdout=subprocess.PIPE, text=True, check=True).stdout.split()[-1])


def measure(options: Options) -> None:
    run = max(options.runs(), key=lambda run: len(run.messages))
    notes = {
        language: f"skipped: no {', '.join(missing)}"
        for language, tools in TOOLCHAINS.items()
        if (missing := [tool for tool in tools if not shutil.which(tool)])
    }
    times: dict[str, list[float]] = {language: [] for language in ("Python", *TOOLCHAINS)}
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "run.json")).write_text(json.dumps(run.request()))
        for _ in range(1 if options.quick else 3):
            for language in [language for language in times if language not in notes]:
                with served() as server:
                    try:
                        is_python = language == "Python"
                        step = (
                            python_step(server.client, run) if is_python else other_step(language, server.target, file)
                        )
                        times[language].append(step)
                    except subprocess.CalledProcessError:
                        notes[language] = "failed"

    medians = {language: median(own) for language, own in times.items() if language not in notes}
    ratios = {language: step / medians["Python"] for language, step in medians.items()}
    rows: list[tuple[Cell, ...]] = [(language, step, ratios[language]) for language, step in medians.items()]
    rows += [(language, note, "-") for language, note in notes.items()]
    caption = f"A run of {len(run.messages):,} messages at a budget of {BUDGET:,}."
    print_table(caption, ["Client", "Warm step, ms", "Times Python"], rows)
    if others := [value for language, value in ratios.items() if language != "Python"]:
        print_targets(Target("Slowest other client ÷ Python", max(others), "at most", 1))
    if "failed" in notes.values():
        raise SystemExit("a client's `make bench` failed")
