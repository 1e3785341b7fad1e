"""The flags of the commands that read files."""

import argparse
import re

FORMATS = ("openai_chat", "openai_responses", "anthropic", "gemini", "bedrock")
FILE_HELP = "a request body, a list of messages or JSON Lines; - for standard input"
_LARGEST = 2**31 - 1  # The contract's integers have 32 bits.


class CommandError(Exception):
    """A failure to report in one line, with no traceback."""

    def __init__(self, message: str, exit_code: int = 1) -> None:
        super().__init__(message)
        self.exit_code = exit_code


def token_count(text: str) -> int:
    """32000, 32,000, 32_000 and 32k are all the same, and 1.5m is allowed."""
    match = re.fullmatch(r"(\d+|\d{1,3}(?:[,_]\d{3})+|\d+\.\d{1,3}(?=[km]))([km]?)", text.strip().lower())
    if not match:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of tokens, such as 32000 or 32k")
    count = float(match[1].replace(",", "")) * {"": 1, "k": 1_000, "m": 1_000_000}[match[2]]
    if count > _LARGEST:
        raise argparse.ArgumentTypeError(f"must be at most {_LARGEST:,}")
    return round(count)


def budget(text: str) -> int:
    if not (count := token_count(text)):
        raise argparse.ArgumentTypeError("must be at least 1")
    return count


def index(text: str) -> int:
    if not 0 <= int(text) <= _LARGEST:
        raise argparse.ArgumentTypeError(f"must be from 0 to {_LARGEST:,}")
    return int(text)


def price(text: str) -> float:
    if not 0 <= float(text) <= _LARGEST:
        raise argparse.ArgumentTypeError(f"must be a number from 0 to {_LARGEST:,}")
    return float(text)


def add_counting(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--format", choices=FORMATS, help="by default, told from the file")
    parser.add_argument("--model", help="by default, the request's own")
    parser.add_argument("--tokenizer", help="by default, the model's")


def add_fit(parser: argparse.ArgumentParser) -> None:
    parser.description = "Prints the fitted request as JSON, and a summary on standard error. Needs no server."
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    parser.add_argument("--budget", type=budget, required=True, metavar="N", help="input tokens")
    add_counting(parser)
    parser.add_argument("--preset", choices=("stable", "classic"), help="stable, the default, cuts rarely and deeply")
    parser.add_argument("--agent-notice", action="store_true", help="tell the agent not to stop early to save room")
    parser.add_argument("--never-clear", action="append", metavar="TOOL", help="keep this tool's results; repeatable")
    parser.add_argument("--pin", action="append", type=index, metavar="INDEX", help="keep this message; repeatable")
    parser.add_argument("--extra-tokens", type=token_count, metavar="N", help="what the provider adds unseen")


def add_estimate(parser: argparse.ArgumentParser) -> None:
    parser.description = "Prints each message's tokens and the total. Needs no server."
    parser.add_argument("file", metavar="FILE", help=FILE_HELP)
    add_counting(parser)
    parser.add_argument("--json", action="store_true", help="print JSON in place of a table")


def add_replay(parser: argparse.ArgumentParser) -> None:
    parser.description = "Replays recorded runs call by call with no fitting, CLASSIC and STABLE. Needs no server."
    parser.add_argument("files", nargs="+", metavar="FILE", help=FILE_HELP)
    parser.add_argument(
        "--budget", type=budget, action="append", required=True, metavar="N", help="input tokens; repeatable"
    )
    add_counting(parser)
    prices = parser.add_argument_group("prices")
    prices.add_argument("--price", type=price, default=3.0, metavar="USD", help="of a million input tokens (3)")
    prices.add_argument("--cache-read", type=price, default=0.1, metavar="X", help="times that, if cached (0.1)")
    prices.add_argument("--cache-write", type=price, default=1.25, metavar="X", help="times that, if not (1.25)")
    output = parser.add_argument_group("output")
    output.add_argument("--json", action="store_true", help="print JSON in place of tables")
    output.add_argument("--html", metavar="PATH", help="also write a report with charts, as one file")
    output.add_argument("--with-text", action="store_true", help="put the start of each message in the report")
