"""`fitcontext fit`."""

import sys
from argparse import Namespace

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.cli.failures import reported_plainly
from fitcontext_service.cli.files import read_saved
from fitcontext_service.engine.conversation import Call
from fitcontext_service.formats.base import Format
from fitcontext_service.formats.json_text import dump, load
from fitcontext_service.rpc.handlers import Handlers
from fitcontext_service.settings import EngineSettings


def run(args: Namespace) -> None:
    saved = read_saved(args.file, args.format)

    def fit_as(format: Format) -> tuple[bytes, pb.Fit]:
        conversation = saved.conversation(format, args.model, args.tokenizer)
        request = pb.FitContextRequest(conversation=conversation, budget=args.budget, policy=policy)
        fit = handlers.FitContext(request, Call()).fit
        if isinstance(saved.content, list) and (fitted := load(fit.request_json)).keys() == {format.messages_key}:
            return dump(fitted[format.messages_key]), fit  # A list comes back as a list.
        return fit.request_json.encode(), fit

    with reported_plainly(saved.name):
        handlers = Handlers(EngineSettings())
        policy = pb.Policy(
            preset=args.preset and f"PRESET_{args.preset.upper()}",
            agent_notice=args.agent_notice,
            never_clear_tools=args.never_clear,
            pinned_indexes=args.pin,
            extra_tokens=args.extra_tokens,
        )
        output, fit = saved.agreed(fit_as, essence=lambda answer: answer[0])
    sys.stdout.buffer.write(output + b"\n")
    sys.stdout.flush()
    print(_summary(fit, args.budget), file=sys.stderr)


def _summary(fit: pb.Fit, budget: int) -> str:
    if fit.stage == pb.STAGE_NONE:
        return f"NONE: {fit.tokens:,} tokens fit the budget of {budget:,}; nothing was cut"
    counts = {
        "cleared": len(fit.cleared_indexes),
        "shortened": len(fit.shortened_indexes),
        "dropped": sum(run.end - run.start for run in fit.dropped_ranges),
    }
    changes = ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)
    stage = pb.Stage.Name(fit.stage).removeprefix("STAGE_")
    return f"{stage}: {fit.tokens_before:,} -> {fit.tokens:,} tokens for a budget of {budget:,}; messages: {changes}"
