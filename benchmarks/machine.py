"""The hardware and the versions that the figures belong to."""

import platform
import re
from datetime import date
from importlib.metadata import version
from pathlib import Path

import psutil

PACKAGES = ("fitcontext", "grpcio", "tiktoken", "langchain-core", "langchain", "litellm", "agent-framework-core")


def describe_machine() -> str:
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.+)", info.read_text()) if info.exists() else None
    processor = named[1] if named else platform.processor() or platform.machine()
    return (
        f"{date.today()}: {processor}, {psutil.cpu_count()} logical cores ({psutil.cpu_percent(0.5):.0f}% busy before "
        f"the run), {psutil.virtual_memory().total / 2**30:.0f} GiB, {platform.system()} {platform.machine()}.\n"
        f"Python {platform.python_version()}, {', '.join(f'{name} {version(name)}' for name in PACKAGES)}."
    )
