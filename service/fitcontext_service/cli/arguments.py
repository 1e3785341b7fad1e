"""The flags of the commands that read files."""

import argparse
import re

FORMATS = ("openai_chat", "openai_responses", "anthropic", "gemini", "bedrock")
FILE_HELP = "a request body, a list of messages or JSON Lines; - for standard input"


class CommandError(Exception):
    """A failure to report in one line, with no traceback."""

    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def token_count(text: str) -> int:
    """32000, 32,000, 32_000 and 32k are all the same."""
    match = re.fullmatch(r"(\d+|\d{1,3}(?:[,_]\d{3})+)([km]?)", text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of tokens, such as 32000 or 32k")
    return int(match[1].replace(",", "")) * {"": 1, "k": 1_000, "m": 1_000_000}[match[2]]


def add_counting(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, help="by default, told from the file")
    parser.add_argument("--model", help="by default, the request's own")
    parser.add_argument("--tokenizer", help="by default, the model's")


def add_fit(parser: argparse.ArgumentParser) -> None:
    parser.description = "Prints the fitted request as JSON, and a summary on standard error. Needs no server."
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("--budget", type=token_count, required=True, metavar="N", help="input tokens")
    add_counting(parser)
    parser.add_argument("--preset", choices=("stable", "classic"), help="stable, the default, cuts rarely and deeply")
    parser.add_argument("--agent-notice", action="store_true", help="tell the agent not to stop early to save room")
    parser.add_argument("--never-clear", action="append", metavar="TOOL", help="keep this tool's results; repeatable")
    parser.add_argument("--pin", action="append", type=int, metavar="INDEX", help="keep this message; repeatable")
    parser.add_argument("--extra-tokens", type=token_count, metavar="N", help="what the provider adds unseen")


def add_estimate(parser: argparse.ArgumentParser) -> None:
    parser.description = "Prints each message's tokens and the total. Needs no server."
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    add_counting(parser)
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")
