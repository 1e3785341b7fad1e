"""What the command line tells each section."""

from dataclasses import dataclass
from pathlib import Path

from benchmarks.workloads.generated import generate
from benchmarks.workloads.recorded import recorded_runs
from benchmarks.workloads.runs import Run

GENERATED_LENGTHS = (60, 150, 300, 450, 600, 900)
QUICK_LENGTH = 400


@dataclass(frozen=True)
class Options:
    folder: Path | None = None
    quick: bool = False

    def runs(self) -> list[Run]:
        """In OpenAI Chat, which every other tool reads. A quick pass takes one long run."""
        if self.folder:
            runs = recorded_runs(self.folder)
            return [max(runs, key=lambda run: len(run.messages))] if self.quick else runs
        lengths = (QUICK_LENGTH,) if self.quick else GENERATED_LENGTHS
        return [generate(f"run {length}", length).written() for length in lengths]
