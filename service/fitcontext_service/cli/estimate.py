"""`fitcontext estimate`."""

import json
from argparse import Namespace

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.cli.failures import reported_plainly
from fitcontext_service.cli.files import read_saved
from fitcontext_service.cli.table import table
from fitcontext_service.engine.conversation import Call
from fitcontext_service.formats.base import Format
from fitcontext_service.replay.wording import ROLE_NAMES
from fitcontext_service.rpc.handlers import Handlers
from fitcontext_service.settings import EngineSettings


def run(args: Namespace) -> None:
    saved = read_saved(args.file, args.format)

    def estimate_as(format: Format) -> pb.Estimate:
        request = pb.EstimateTokensRequest(conversation=saved.conversation(format, args.model, args.tokenizer))
        return handlers.EstimateTokens(request, Call()).estimate

    with reported_plainly(saved.name):
        handlers = Handlers(EngineSettings())
        estimate = saved.likeliest(estimate_as, tokens=lambda answer: answer.tokens)
    format = saved.formats[0]
    if args.json:
        fields = {name: getattr(estimate, name) for name in ("tokens", "margin_tokens", "tokenizer", "exact")}
        print(json.dumps(fields | {"format": format.name, "message_tokens": list(estimate.entry_tokens)}))
        return
    roles = [ROLE_NAMES[format.read(message).role] for message in saved.messages(format)]
    rows = [(str(index), *row) for index, row in enumerate(zip(roles, estimate.entry_tokens, strict=True))]
    rows += [("", "outside messages", estimate.tokens - sum(estimate.entry_tokens)), ("", "total", estimate.tokens)]
    cells = [(index, role, f"{tokens:,}", f"{tokens / (estimate.tokens or 1):.1%}") for index, role, tokens in rows]
    print(table([("index", "role", "tokens", "share"), *cells], left_aligned={1}))
    method = "counted" if estimate.exact else "estimated"
    margin = f" Fitting adds a margin of {estimate.margin_tokens:,}." if estimate.margin_tokens else ""
    print(f"\nRead as {format.name}. Text is {method} with {estimate.tokenizer}.{margin}")
