"""The report: one HTML file that holds its data, its styles and its scripts."""

import json
from base64 import b64encode
from collections.abc import Sequence
from hashlib import sha256
from importlib.resources import files
from string import Template

from fitcontext_service.formats.json_text import Json, as_text
from fitcontext_service.formats.reading import Reading
from fitcontext_service.replay import wording
from fitcontext_service.replay.figures import Prices, tally
from fitcontext_service.replay.trials import Replay, Sent, Trial

_PAGE = files(__package__) / "page"
_STYLES = ("uplot/uPlot.min.css", "report.css")
_SCRIPTS = ("uplot/uPlot.iife.min.js", "charts.js", "fates.js", "report.js")
_EXCERPT_LENGTH = 400


def render(replays: Sequence[Replay], prices: Prices, *, with_text: bool) -> str:
    data = {
        "headings": wording.HEADINGS,
        "priceNote": wording.price_note(prices),
        "runs": [_run(replay, prices, with_text) for replay in replays],
    }
    script = "\n".join([f"/*\n{_asset('uplot/LICENSE')}*/", *map(_asset, _SCRIPTS)])
    return Template(_asset("report.html")).substitute(
        style="\n".join(map(_asset, _STYLES)),
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        # With no "<" in it, no name or text can close its element or open a comment.
        data=json.dumps(data, separators=(",", ":")).replace("<", "\\u003c"),
    )


def _asset(name: str) -> str:
    return _PAGE.joinpath(name).read_text(encoding="utf-8")


def _run(replay: Replay, prices: Prices, with_text: bool) -> Json:
    recording, rows = replay.recording, tally(replay.trials, prices)
    return {
        "name": recording.name,
        "description": wording.description(recording),
        "callLengths": recording.call_lengths,
        "roles": [wording.ROLE_NAMES[reading.role] for reading in recording.readings],
        "messageTokens": recording.message_tokens,
        "excerpts": [_excerpt(reading) for reading in recording.readings] if with_text else None,
        "trials": [
            {"cells": wording.cells(row), "notes": wording.refusal_notes([row]), **_trial(trial, prices)}
            for trial, row in zip(replay.trials, rows, strict=True)
        ],
    }


def _trial(trial: Trial, prices: Prices) -> Json:
    """Columns with a value for each call, which is null if it was refused."""
    calls = [call if isinstance(call, Sent) else None for call in trial.calls]
    return {
        "policy": trial.policy,
        "name": wording.policy_name(trial.policy),
        "budget": trial.budget,
        "tokens": [call and call.tokens for call in calls],
        "costs": [call and round(prices.of(call), 8) for call in calls],
        "cuts": {place: call.stage for place, call in enumerate(calls) if call and call.is_cut},
        "changes": {place: call.changes for place, call in enumerate(calls) if call and call.changes},
    }


def _excerpt(reading: Reading) -> str:
    text = " ".join(as_text(text) for content in (reading, *reading.results) for text in content.texts)
    return text if len(text) <= _EXCERPT_LENGTH else text[:_EXCERPT_LENGTH] + "…"
