"""`fitcontext estimate`."""

import json
from argparse import Namespace

from fitcontext.v1 import context_service_pb2 as pb
from fitcontext_service.cli.failures import reported_plainly
from fitcontext_service.cli.files import read_saved
from fitcontext_service.engine.conversation import Call
from fitcontext_service.fitting.item import Role
from fitcontext_service.formats.base import Format
from fitcontext_service.rpc.handlers import Handlers
from fitcontext_service.settings import EngineSettings

_ROLE_NAMES = {Role.SYSTEM: "system", Role.USER: "user", Role.MODEL: "assistant", Role.RESULTS: "tool"}


def run(args: Namespace) -> None:
    saved = read_saved(args.file, args.format)

    def estimate_as(format: Format) -> pb.Estimate:
        request = pb.EstimateTokensRequest(conversation=saved.conversation(format, args.model, args.tokenizer))
        return handlers.EstimateTokens(request, Call()).estimate

    with reported_plainly():
        handlers = Handlers(EngineSettings())
        estimate = saved.answer(estimate_as)
    if args.json:
        fields = {name: getattr(estimate, name) for name in ("tokens", "margin_tokens", "tokenizer", "exact")}
        print(json.dumps(fields | {"message_tokens": list(estimate.entry_tokens)}))
        return
    format = saved.formats[0]
    roles = [_ROLE_NAMES[format.read(message).role] for message in saved.messages(format)]
    rows = [(str(index), *row) for index, row in enumerate(zip(roles, estimate.entry_tokens, strict=True))]
    rows += [
        ("", "system, tools, overhead", estimate.tokens - sum(estimate.entry_tokens)),
        ("", "total", estimate.tokens),
    ]
    print(f"{'index':>6}  {'role':<24}{'tokens':>11}{'share':>8}")
    print(
        "\n".join(
            f"{index:>6}  {role:<24}{tokens:>11,}{tokens / estimate.tokens:>8.1%}" for index, role, tokens in rows
        )
    )
    method = "counted" if estimate.exact else "estimated"
    print(f"\nText is {method} with {estimate.tokenizer}. Fitting adds a margin of {estimate.margin_tokens:,} tokens.")
