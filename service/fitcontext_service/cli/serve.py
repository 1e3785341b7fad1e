"""`fitcontext serve`."""

import argparse
import json
from typing import get_origin

from fitcontext_service.cli.arguments import CommandError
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
        default = default.human_readable() if hasattr(default, "human_readable") else default
        text = f"{field.description} Default: {default}." if default else field.description
        if field.annotation is bool:
            parser.add_argument(flag, action=argparse.BooleanOptionalAction, help=text)
        else:
            parser.add_argument(flag, type=json.loads if get_origin(field.annotation) is dict else str, help=text)
    flags = vars(parser.parse_args(argv))

    from fitcontext_service.rpc.server import StartError, serve

    try:
        with reported_plainly():
            serve(ServerSettings(**flags))
    except StartError as error:
        raise CommandError(str(error)) from None
