"""What each rule's cuts cost the caller. benchmarks/scoring.py defines waste, bill and recall.

At each budget, the runs that outgrow it are replayed call by call. Every rule and every figure uses one count, the
`script` tokenizer's. Reasoning is removed first, since whether it is read depends on the model. The targets compare
STABLE with dropping to 75%, as geometric means over the budgets; dropping to 50% shows what deeper cuts alone buy.

Recall on generated runs only reflects how far back the generator reaches for a name: trust it on recorded runs.
"""

from collections import defaultdict
from dataclasses import replace
from statistics import geometric_mean, mean
from typing import Literal

from benchmarks.calls import fit
from benchmarks.options import Options
from benchmarks.rules import DropOldest
from benchmarks.scoring import ByMessage, Rule, Score, Scorer
from benchmarks.tables import Target, print_table, print_targets
from benchmarks.workloads.runs import Json, Run
from fitcontext import Client
from fitcontext.options import CountOptions

BUDGETS = (24_000, 48_000, 96_000)
COUNTING = CountOptions(format="openai_chat", model="gpt-4o", tokenizer="script")
OURS, BASELINE = "`STABLE`", "Drop to 75%"
SHARES = {BASELINE: 0.75, "Drop to 50%": 0.5, "Sliding window": 1}
REASONING_KEYS = ("reasoning_content", "reasoning", "thinking_blocks")


def preset_rule(client: Client, run: Run, budget: int, preset: Literal["stable", "classic"]) -> Rule:
    conversation = client.conversation(budget=budget, preset=preset, **COUNTING)

    def rule(history: list[Json]) -> list[Json] | None:
        fitted = fit(conversation, run.request(len(history)))
        return fitted.body["messages"] if fitted else None

    return rule


def scores_of(runs: list[Run], budgets: tuple[int, ...]) -> dict[tuple[int, str], Score]:
    client, scores = Client(), defaultdict[tuple[int, str], Score](Score)
    for run in map(_without_reasoning, runs):
        size = ByMessage(lambda message: client.estimate([message], **COUNTING).message_tokens[0])
        scorer, whole = Scorer(run, size), client.estimate(run.request(), **COUNTING)
        fixed_tokens = whole.tokens - sum(whole.message_tokens)
        for budget in (budget for budget in budgets if budget < whole.tokens):
            scorer.play(preset_rule(client, run, budget, "stable"), scores[budget, OURS])
            scorer.play(preset_rule(client, run, budget, "classic"), scores[budget, "`CLASSIC`"])
            for name, share in SHARES.items():
                scorer.play(DropOldest(size, fixed_tokens, budget, share), scores[budget, name])
    return dict(sorted(scores.items(), key=lambda item: item[0][0]))


def measure(options: Options) -> None:
    scores = scores_of(options.runs(), BUDGETS[1:2] if options.quick else BUDGETS)
    if not scores:
        print("\nNo run outgrows a budget, so no rule cuts.")
        return
    print_table(
        "Tokens a call, without the tool definitions.",
        ["Rule", "Budget", "View", "Waste", "Bill", "Recall, %", "Calls refused"],
        [
            (name, budget, round(s.view), round(s.waste), round(s.bill), f"{s.recall:.2f}", s.refused)
            for (budget, name), s in scores.items()
        ],
    )
    pairs = [(score, scores[budget, BASELINE]) for (budget, name), score in scores.items() if name == OURS]
    # One token is added, as a rule may waste none.
    waste = geometric_mean((theirs.wasted + 1) / (ours.wasted + 1) for ours, theirs in pairs)
    bill = geometric_mean((theirs.bill + 1) / (ours.bill + 1) for ours, theirs in pairs)
    recall = mean(ours.recall - theirs.recall for ours, theirs in pairs)
    print_targets(
        Target(f"Waste, {BASELINE} ÷ {OURS}", waste, "at least", 2),
        Target(f"Bill, {BASELINE} ÷ {OURS}", bill, "at least", 1),
        Target(f"Recall, {OURS} less {BASELINE}, points", recall, "at least", -0.5),
    )


def _without_reasoning(run: Run) -> Run:
    messages = [{key: value for key, value in each.items() if key not in REASONING_KEYS} for each in run.messages]
    return replace(run, messages=messages)
