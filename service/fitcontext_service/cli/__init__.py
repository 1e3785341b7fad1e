"""The command line. Each command loads what it needs only when it runs, so that `--help` answers at once."""

import argparse
import os
import sys
from importlib import import_module
lazy from importlib.metadata import version

from fitcontext_service.cli.arguments import CommandError, add_estimate, add_fit, add_replay


def main(argv: list[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="fitcontext", description="Keeps long agent runs inside a model's context window."
    )
    parser.add_argument("--version", action="store_true", help="print the version")
    commands = parser.add_subparsers(dest="command", metavar="COMMAND")
    commands.add_parser("serve", help="run the gRPC server", add_help=False)
    add_fit(commands.add_parser("fit", help="print a request fitted to a budget"))
    add_estimate(commands.add_parser("estimate", help="count a request's tokens, message by message"))
    add_replay(commands.add_parser("replay", help="show what fitting would do to a recorded run"))

    # The flags of `serve` come from the settings, which are slow to load, so it parses them itself.
    args, rest = parser.parse_known_args(argv)
    if args.version:
        print(version("fitcontext"))
        return 0
    if args.command is None or (rest and args.command != "serve"):
        parser.error(f"unrecognized arguments: {' '.join(rest)}" if rest else "name a command")
    try:
        import_module(f"fitcontext_service.cli.{args.command}").run(rest if args.command == "serve" else args)
        sys.stdout.flush()
    except CommandError as error:
        print(f"fitcontext: {error}", file=sys.stderr)
        return error.exit_code
    except BrokenPipeError:  # The reader, such as `head`, has had enough.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 0
