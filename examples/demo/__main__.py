"""`make demo`: eight sub-agents each read a long book, first with no fitting and then through a real server."""

import json
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from examples.demo.book import CHAPTERS, LANGUAGES, chapter
from examples.demo.model import WINDOW, Message, Model, Refused
from fitcontext import Client, Conversation, Stage
from fitcontext_service.cli.table import table

BUDGET = 400_000


@dataclass
class Run:
    model: Model
    chapters: int = 0
    refusal: str = ""
    stages: Counter[Stage] = field(default_factory=Counter)
    messages: int = 0
    cache_hits: int = 0


def read_book(model: Model, chat: Conversation | None) -> Run:
    """A sub-agent's loop. It has one user message, so there is no turn to cut at."""
    run = Run(model)
    history: list[Message] = [{"role": "user", "content": f"Read all {CHAPTERS} chapters and take notes."}]
    while True:
        view = history
        if chat:
            fit = chat.fit({"model": "gpt-4.1", "messages": history})
            view = fit.body["messages"]
            run.stages[fit.stage] += 1
            run.messages += len(history)
            run.cache_hits += fit.cache_hits
        try:
            reply = model.complete(view)
        except Refused as refusal:
            run.refusal = f"refused at {refusal}"
            return run
        run.chapters = len(history) // 2
        if "tool_calls" not in reply:
            return run
        [call] = reply["tool_calls"]
        text = chapter(model.language, json.loads(call["function"]["arguments"])["chapter"])
        history += [reply, {"role": "tool", "tool_call_id": call["id"], "content": text}]


def show(title: str, runs: list[Run]) -> None:
    rows = [["book", "chapters", "peak tokens", "tokens sent", "prefix cache hits", "outcome"]]
    for run in runs:
        model = run.model
        stages = ", ".join(f"{count} {stage.name}" for stage, count in run.stages.items())
        figures = f"{model.peak_tokens:,}", f"{model.read_tokens:,}", f"{model.cached_tokens / model.read_tokens:.0%}"
        rows.append([model.language, str(run.chapters), *figures, run.refusal or stages or "finished"])
    refused = sum(bool(run.refusal) for run in runs)
    print(f"\n{title}: {refused} of {len(runs)} refused\n{table(rows, left_aligned=(0, 5))}", flush=True)


def models() -> list[Model]:
    """Every other one writes long notes, which clearing results cannot free."""
    return [Model(language, note_tokens=4_000 if place % 2 else 100) for place, language in enumerate(LANGUAGES)]


@contextmanager
def server() -> Iterator[str]:
    command = [str(Path(sys.executable).with_name("fitcontext")), "serve", "--port", "0", "--log-level", "warning"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            if not (process.stdout and (ready := process.stdout.readline())):
                sys.exit("The server did not start.")
            yield ready.split()[-1]
        finally:
            process.terminate()


def main() -> None:
    print(f"Each sub-agent reads {CHAPTERS} chapters. The stand-in model refuses more than {WINDOW:,} tokens.")
    show("Without fitting", [read_book(model, None) for model in models()])
    with server() as target, Client(target) as client:
        runs = [
            read_book(model, client.conversation(format="openai_chat", budget=BUDGET, agent_notice=True))
            for model in models()
        ]
    show(f"Fitted to {BUDGET:,} tokens by the server at {target}", runs)
    hits, messages = sum(run.cache_hits for run in runs), sum(run.messages for run in runs)
    print(f"\nThe outcome counts calls by stage. The server had {hits:,} of {messages:,} message counts in its cache.")


if __name__ == "__main__":
    main()
