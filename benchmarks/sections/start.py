"""How long a new process takes to start and end, and what it loads, beside bare Python.

The modules come from a run with Python's import profiler, which also leaves the bytecode and the disk cache warm. The
heavy ones are the tokenizers, numpy, and any of the service but its command line.
"""

import os
import re
import subprocess
import sys
from collections.abc import Sequence
from itertools import repeat

from benchmarks.calls import command
from benchmarks.options import Options
from benchmarks.tables import Target, print_table, print_targets
from benchmarks.timing import p50, race, ratio
from tests.support.server import FITCONTEXT

BARE = "Bare Python"
COMMANDS = {
    BARE: [sys.executable, "-c", "pass"],
    "`import fitcontext`": [sys.executable, "-c", "import fitcontext"],
    "`fitcontext --help`": [FITCONTEXT, "--help"],
}
HEAVY = re.compile(r"toktok|tokenizers|tiktoken|numpy|fitcontext_service\.(?!cli\b)")


def modules_loaded(arguments: Sequence[str]) -> list[str]:
    environment = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    profile = subprocess.run(arguments, env=environment, capture_output=True, text=True, check=True).stderr
    return re.findall(r"\d \| +(\S+)$", profile, re.MULTILINE)


def measure(options: Options) -> None:
    modules = {name: modules_loaded(arguments) for name, arguments in COMMANDS.items()}
    times = race({name: repeat(command(each), 5 if options.quick else 30) for name, each in COMMANDS.items()})
    print_table(
        "",
        ["Command", "Median ms", "Times bare Python", "Modules loaded"],
        [(name, p50(own), ratio(own, times[BARE]), len(modules[name])) for name, own in times.items()],
    )
    heavy = {module for loaded in modules.values() for module in loaded if HEAVY.match(module)}
    print_targets(Target("Modules of a tokenizer or of the service that are loaded", len(heavy), "at most", 0))
