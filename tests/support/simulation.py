"""Seeded agent runs, as untidy as real ones, played call by call through a conversation."""

import json
import random
from dataclasses import dataclass
from functools import cache

from google.protobuf import json_format

from fitcontext import Client, ContextTooLong, Fit
from fitcontext.v1 import context_service_pb2 as pb
from tests.support import rules
from tests.support.dialects import DIALECTS, PNG, Call, Result, Thought

MARKER = "zqxmarker"  # In every text, so that a leak is easy to find.
WORDS = [
    "chapter",
    "read",
    "the",
    "глава",
    "章節",
    "فصل",
    "🍐",
    "e\u0301",
    '"quoted"',
    "\\",
    "\n",
    "1234",
    "<|endoftext|>",
]
BOUND = {"openai_responses": "gpt-6", "gemini": "gemini-3-flash", "bedrock": "us.anthropic.claude-opus-5-5"}
UNKNOWN_FIELDS = {"x_vendor": {"z": 2**70 + 1, "a": [True, None]}}


@dataclass
class Step:
    request: dict
    cursor: str
    fit: Fit | None = None
    view: dict | None = None
    error: ContextTooLong | None = None


@dataclass
class Run:
    format: str
    key: str
    options: dict
    steps: list

    @property
    def fitted(self):
        return [step for step in self.steps if step.fit]


def as_json(body):
    """Typed messages that the server wrote, in the form that the dialect gives the others."""
    if not any(isinstance(message, pb.Message) for message in body.get("messages", ())):
        return body
    return body | {"messages": [_typed_json(message) for message in body["messages"]]}


def _typed_json(message):
    return (
        message if isinstance(message, dict) else json_format.MessageToDict(message, preserving_proto_field_name=True)
    )


class Agent:
    def __init__(self, format, seed, binds):
        self.random, self.dialect, self.binds = random.Random(f"{format} {seed}"), DIALECTS[format], binds
        self.untidy, self.chatty = seed % 2, self.random.choice([0, 0.15, 0.6])
        self.model = BOUND.get(format, "claude-opus-5-5") if binds else self.dialect.model
        self.history, self.count = [], 0
        self.ask()

    def chance(self, share):
        return self.random.random() < share

    def text(self, *sizes):
        self.count += 1
        words = WORDS + ["\ud835"] * (self.untidy and self.dialect.name != "typed")
        return " ".join([f"{MARKER}-{self.count}", *self.random.choices(words, k=self.random.choice(sizes)), "end"])

    def add(self, messages):
        self.history += [message | ({} if self.dialect.name == "typed" else UNKNOWN_FIELDS) for message in messages]

    def ask(self):
        self.add(self.dialect.user(self.text(3, 20, 150), [PNG] * self.chance(0.1)))
        if self.untidy and self.chance(0.15):
            self.ask()
        elif self.chance(0.1):
            self.add(self.dialect.system(self.text(4)))

    def request(self):
        return self.dialect.request(f"{MARKER} Be brief.", list(self.history), ("read", "note"), self.model)

    def answer(self, view):
        signature = rules.sign(self.dialect.name, view)
        thinks = self.dialect.name == "gemini" or self.chance(0.7 if self.binds else 0.2)
        thought = Thought(self.text(3, 40), signature) if thinks else None
        if self.chance(self.chatty):
            silent = self.untidy and self.chance(0.3) and (thought or self.dialect.name != "typed")
            self.add(self.dialect.output("" if silent else self.text(5, 60, 200), (), thought))
            return self.ask()
        ids = (
            ["call_0"]
            if self.untidy and self.chance(0.3)
            else [f"call_{self.count}_{n}" for n in range(self.random.choice([1, 1, 1, 3]))]
        )
        calls = [Call(id, self.random.choice(["read", "read", "note"]), {"chapter": self.count}) for id in ids]
        self.add(self.dialect.output(self.text(2, 80) if self.chance(0.5) else "", calls, thought))
        if self.untidy and self.dialect.name not in ("gemini", "openai_responses") and self.chance(0.08):
            return self.ask()  # The user broke in, so the calls are never answered.
        self.add(self.dialect.results([Result(call, self.value(), [PNG] * self.chance(0.08) * 3) for call in calls]))
        return self.ask() if self.untidy and self.chance(0.1) else None

    def value(self):
        if self.chance(0.2):
            return {
                "rows": [{"id": 2**65 + n, "text": self.text(8)} for n in range(self.random.choice([1, 4, 9, 9, 100]))]
            }
        return self.text(3000) if self.chance(0.05) else self.text(1, 30, 120, 200, 400)


def counting(options):
    return {key: value for key, value in options.items() if key in ("format", "tokenizer")}


@cache
def shared_client():
    return Client()


@cache
def simulate(format, seed, preset="stable", binds=False, keeps_cursor=True, calls=40, reports=False):
    agent = Agent(format, seed, binds)
    options = {"format": format, "preset": preset, "budget": agent.random.choice([3_000, 5_000, 9_000])}
    options |= agent.random.choice(
        [{}, {}, {"never_clear_tools": ["note"]}, {"pinned_indexes": [3, 9]}, {"tokenizer": "script"}]
    )
    conversation, steps = shared_client().conversation(**options), []
    for _ in range(calls):
        step = Step(agent.request(), conversation.cursor if keeps_cursor else "")
        before = json.dumps(step.request)
        try:
            step.fit = conversation.fit(step.request) if keeps_cursor else shared_client().fit(step.request, **options)
            step.view = as_json(step.fit.body)
            if reports:
                conversation.report(shared_client().estimate(step.view, **counting(options)).tokens)
        except ContextTooLong as error:
            step.error = error
        assert json.dumps(step.request) == before, "the caller's history was changed"
        steps.append(step)
        if step.error and binds:
            break  # No model saw this history, so nothing could be signed over it.
        agent.answer(step.view or step.request)
    return Run(format, agent.dialect.key, options, steps)
