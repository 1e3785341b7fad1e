"""One module a section. Its docstring is its method, and `measure(options)` prints its tables."""

from importlib import import_module

from benchmarks.options import Options

SECTIONS = ("scale", "rivals", "uploads", "cold", "formats", "policy", "start", "wide", "counting", "load", "clients")


def run_section(name: str, options: Options) -> None:
    module = "benchmarks.counting" if name == "counting" else f"benchmarks.sections.{name}"
    import_module(module).measure(options)
