"""Measures fitcontext beside other tools, and prints Markdown. Each section's module gives its method."""

import argparse
import multiprocessing
import os
import sys
import time
from pathlib import Path

from benchmarks.machine import describe_machine
from benchmarks.options import Options
from benchmarks.sections import SECTIONS, run_section
from benchmarks.workloads.recorded import recorded_runs
from fitcontext import FitContextError
from fitcontext_service.cli.arguments import CommandError


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks/run.sh", description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"of {', '.join(SECTIONS)}; by default all")
    parser.add_argument("--runs", type=Path, metavar="FOLDER", help="recorded runs, which may be gzipped")
    parser.add_argument("--quick", action="store_true", help="fewer runs and samples, so rougher figures")
    args = parser.parse_intermixed_args()
    if not set(args.sections) <= set(SECTIONS):
        parser.error(f"the sections are {', '.join(SECTIONS)}")
    for name in [name for name in os.environ if name.startswith("FITCONTEXT_")]:
        del os.environ[name]  # The figures are those of the default settings.
    try:
        source = f"{len(recorded_runs(args.runs))} recorded" if args.runs else "generated"
    except (CommandError, FitContextError, OSError) as error:
        parser.error(str(error))

    print(f"{describe_machine()}\n\nRuns: {source}.{' Quick, so the figures are rough.' * args.quick}")
    failed = []
    for name in args.sections or SECTIONS:
        print(f"\n## {name.capitalize()}", flush=True)
        began = time.monotonic()
        # A process each, so that one section's heap and imports do not slow the next.
        process = multiprocessing.get_context("spawn").Process(
            target=run_section, args=(name, Options(args.runs, args.quick))
        )
        process.start()
        process.join()
        print(f"({name} took {time.monotonic() - began:.0f} s)", file=sys.stderr)
        if process.exitcode:
            failed.append(name)
    if failed:
        sys.exit(f"failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
