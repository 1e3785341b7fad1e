"""`fitcontext serve`."""

import argparse
import json
import os
from typing import get_origin

from fitcontext_service.cli.failures import reported_plainly
from fitcontext_service.settings import ServerSettings


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="fitcontext serve",
        description="Runs the gRPC server. Each flag is also a variable: --cache-size is FITCONTEXT_CACHE_SIZE.",
        argument_default=argparse.SUPPRESS,
    )
    for name, field in ServerSettings.model_fields.items():
        flag, default = f"--{name.replace('_', '-')}", field.default
        default = default.human_readable().replace(".0", "") if hasattr(default, "human_readable") else default
        text = f"{field.description} Default: {default}." if default else field.description
        if field.annotation is bool:
            parser.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
        else:
            parse = json.loads if get_origin(field.annotation) is dict else str
            parser.add_argument(flag, type=parse, metavar=name.rpartition("_")[2].upper(), help=text)
    flags = vars(parser.parse_args(argv))

    with reported_plainly():
        settings = ServerSettings(**flags)
        # gRPC's core reads this as it loads. Its lines are not JSON, and may quote what a peer sent.
        os.environ.setdefault("GRPC_VERBOSITY", "NONE")
        from fitcontext_service.rpc.server.lifecycle import WorkerLost, serve

        try:
            serve(settings)
        except WorkerLost:
            raise SystemExit(1) from None
