"""Seeded runs of a coding agent: turns of many rounds, whose calls use names that earlier messages showed."""

import random
import re

from benchmarks.workloads import texts
from benchmarks.workloads.runs import Ask, Json, Output, Transcript
from tests.support.dialects import Call, Result

ROUNDS_PER_TURN = 20  # On average.
_IDENTIFIER = re.compile(r"[a-z]+_[a-z_]{3,}")


def generate(seed: str, length: int, *, tools: int = 8, images: int = 0) -> Transcript:
    """A run that awaits the model, with `length` messages in OpenAI Chat or up to four more."""
    agent = _Agent(random.Random(seed), tools)
    while agent.length < length:
        if agent.rng.random() < 1 / ROUNDS_PER_TURN:
            agent.end_turn()
        else:
            agent.play_round()
    events = agent.transcript.events
    asks = [(index, event) for index, event in enumerate(events) if isinstance(event, Ask)]
    for place, (index, ask) in enumerate(asks):
        events[index] = Ask(ask.text, [texts.screenshot(agent.rng) for _ in range(place, images, len(asks))])
    return agent.transcript


class _Agent:
    def __init__(self, rng: random.Random, tools: int) -> None:
        self.rng, self.length = rng, 1
        self._names: list[str] = []  # What a later call may use, oldest first.
        schemas = {f"{texts.identifier(rng)}_{number}": self._schema() for number in range(tools)}
        self.transcript = Transcript(texts.prose(rng, 4_000), schemas)
        self._ask()

    def end_turn(self) -> None:
        self.transcript.events.append(Output(texts.prose(self.rng, self.rng.randint(200, 1_500)), []))
        self.length += 1
        self._ask()

    def play_round(self) -> None:
        rng = self.rng
        calls = [self._call() for _ in range(rng.choices([1, 2, 3], [85, 10, 5])[0])]
        results = [Result(call, texts.tool_result(rng)) for call in calls]
        for result in results:
            shown = _IDENTIFIER.findall(result.value[:2_000])
            self._names += rng.sample(shown, min(2, len(shown)))
        said = texts.prose(rng, rng.randint(40, 400)) if rng.random() < 0.6 else ""
        self.transcript.events += [Output(said, calls), results]
        self.length += 1 + len(calls)

    def _ask(self) -> None:
        rng = self.rng
        self._names.append(f"src/{texts.identifier(rng)}.py")
        words = rng.choice([texts.prose, texts.prose, texts.chat])(rng, rng.randint(40, 800))
        self.transcript.events.append(Ask(f"{words}\nSee {self._names[-1]}"))
        self.length += 1

    def _call(self) -> Call:
        rng = self.rng
        arguments = {"target": self._known_name(), "pattern": self._known_name()}
        if rng.random() < 0.2:
            arguments["content"] = texts.source(rng, rng.randint(100, 2_000))
        return Call(f"call_{rng.randbytes(12).hex()}", rng.choice([*self.transcript.tools]), arguments)

    def _known_name(self) -> str:
        """Mostly a recent one, and now and then one from long ago."""
        return self._names[-1 - int(self.rng.paretovariate(0.6) - 1) % len(self._names)]

    def _schema(self) -> Json:
        described = {
            name: {"type": "string", "description": texts.prose(self.rng, 120)}
            for name in ("target", "pattern", "content")
        }
        return {"type": "object", "description": texts.prose(self.rng, 300), "properties": described}
