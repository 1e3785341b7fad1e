"""A server under many conversations at once. benchmarks/load.py has the method, and makes its own runs."""

import subprocess
import sys

from benchmarks.options import Options


def measure(options: Options) -> None:
    parts = ["overhead"] if options.quick else []  # The others take too long for a quick pass.
    output = subprocess.run(
        [sys.executable, "-m", "benchmarks.load", *parts], stdout=subprocess.PIPE, text=True, check=True
    )
    print(output.stdout.replace("\n## ", "\n### "), end="")
