"""`fitcontext replay`."""

import json
from argparse import Namespace
from dataclasses import asdict
from functools import partial
from pathlib import Path

from tqdm import tqdm

from fitcontext import Client
from fitcontext.options import CountOptions
from fitcontext_service.cli.arguments import CommandError
from fitcontext_service.cli.failures import reported_plainly
from fitcontext_service.cli.files import read_saved, shown
from fitcontext_service.cli.table import table
from fitcontext_service.formats.base import Format
from fitcontext_service.formats.json_text import dump
from fitcontext_service.replay import report, wording
from fitcontext_service.replay.figures import Figures, Prices, tally
from fitcontext_service.replay.recording import Recording, read_recording
from fitcontext_service.replay.trials import Replay, count_steps, replay

# A bar shows only on a terminal, which is what `disable=None` means, and only once the work has taken a while.
_progress = partial(tqdm, disable=None, delay=0.5, leave=False)


def run(args: Namespace) -> None:
    if args.html:
        _check_destination(args.html, args.files)
    elif args.with_text:
        raise CommandError("--with-text is for the report: give --html too")
    budgets, prices = sorted(set(args.budget)), Prices(args.price, args.cache_read, args.cache_write)
    with reported_plainly():
        client = Client()
    with _progress(args.files, desc="counting", unit=" files") as paths:
        recordings = [_read(client, path, args) for path in paths]

    steps, replays = sum(count_steps(recording, budgets) for recording in recordings), []
    with _progress(total=steps, desc="replaying", unit=" calls") as progress:
        for recording in recordings:
            with reported_plainly(recording.name):
                replays.append(replay(client, recording, budgets, progress.update))

    if args.html:
        try:
            Path(args.html).write_bytes(report.render(replays, prices, with_text=args.with_text).encode())
        except OSError as error:
            raise CommandError(f"cannot write {shown(args.html)}: {error.strerror}") from None
    total = tally([trial for each in replays for trial in each.trials], prices)
    print((_as_json if args.json else _as_tables)(replays, total, prices))


def _check_destination(destination: str, inputs: list[str]) -> None:
    for path in inputs:
        try:
            is_input = Path(destination).samefile("/dev/stdin" if path == "-" else path)
        except OSError:  # A new file is the usual case, and a missing input is reported when it is read.
            continue
        if is_input:
            raise CommandError(f"--html would overwrite the input {shown(destination)}: name another file")


def _read(client: Client, path: str, args: Namespace) -> Recording:
    saved = read_saved(path, args.format)

    def read_as(format: Format) -> Recording:
        options = CountOptions(format=format.name, model=args.model, tokenizer=args.tokenizer)  # type: ignore[typeddict-item]
        request = json.loads(dump(saved.request(format)))  # The client takes floats, not numbers as they were spelt.
        return read_recording(client, saved.name, request, options)

    with reported_plainly(saved.name):
        recording = saved.likeliest(read_as, tokens=lambda read: read.envelope_tokens + sum(read.message_tokens))
    if not recording.call_lengths:
        raise CommandError(f"{saved.name}: has no call to replay, as it holds no user message or tool result")
    return recording


def _as_json(replays: list[Replay], total: list[Figures], prices: Prices) -> str:
    files = [
        {
            "file": each.recording.name,
            "format": each.recording.options["format"],
            "tokenizer": each.recording.tokenizer,
            "messages": len(each.recording.messages),
            "results": tally(each.trials, prices),
        }
        for each in replays
    ]
    return json.dumps({"prices": prices, "files": files, "total": total}, default=asdict, indent=2)


def _as_tables(replays: list[Replay], total: list[Figures], prices: Prices) -> str:
    parts = [
        _section(f"{each.recording.name}: {wording.description(each.recording)}", tally(each.trials, prices))
        for each in replays
    ]
    if len(replays) > 1:
        parts.append(_section(f"All {len(replays):,} files: {total[0].calls:,} calls", total))
    return "\n\n".join([*parts, wording.price_note(prices)])


def _section(title: str, rows: list[Figures]) -> str:
    figures = table([wording.HEADINGS, *map(wording.cells, rows)], left_aligned={0})
    return "\n".join([title, figures, *wording.refusal_notes(rows)])
