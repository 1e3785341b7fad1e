"""Tells what each number in an overflow error stands for, from the words on either side of it."""

import re
from dataclasses import dataclass
from enum import Enum, auto
from itertools import islice

_INT32_MAX = 2**31 - 1
_CHARACTERS_AROUND = 70
_MAX_NUMBERS = 200


@dataclass(frozen=True)
class TokenCounts:
    limit: int | None = None
    actual: int | None = None
    reserved_output: int | None = None
    excess: int | None = None


class _Role(Enum):
    LIMIT = auto()
    INPUT = auto()
    OTHER_INPUT = auto()  # OpenRouter lists tools and images apart from the text.
    OUTPUT = auto()
    TOTAL = auto()  # Input and output together.
    EXCESS = auto()
    NONE = auto()


# Not a part of a model's name, an id, a date, a decimal or a status such as <400>.
_NUMBER = re.compile(r"(?<![a-z\d.])(?<![a-z\d]-)(?<!<(?=\d{3}>))(\d+)(k?)(?![a-z\d]|[.-]\d|-[a-z])")

# What may stand between a name and its number.
_IS = r"(?:[ :=(\[]|\b(?:is|are|was|of|only|about|approximately|currently|set to|tokens?|count|length|size|value)\b)*"
_OUTPUT_NAME = r"max ?(?:(?:new|output|completion) )?tokens|(?:output|completion) (?:tokens?|length)"

# A role, the words before the number and the words after it. The first row that matches decides.
_CLUES = [
    (role, re.compile(rf"(?:{before})\Z"), re.compile(after))
    for role, before, after in (
        (_Role.NONE, "", r" ?(?:draft|characters|chars|bytes|[km]b\b|%|seconds|images|messages\b|status|bad request)"),
        (_Role.NONE, r"(?:code|status|http|error|exception|\bid|line|upper bound for)[ :=(]*", r"(?! tokens)"),
        # A sum of input and output with neither part given says nothing sure of the input.
        (_Role.NONE, r"input and (?:maximum )?output tokens \(?|and prediction\).{0,40}received ", ""),
        (_Role.EXCESS, r"\bby (?:about )?|got -", ""),
        (_Role.EXCESS, "", r"(?: tokens)? (?:over\b|too many)"),
        # Sums and comparisons: "input + output > limit", "output > limit - input", "input > limit".
        (_Role.INPUT, "", r" \+ \d+\)? ?[>=]"),
        (_Role.OUTPUT, r"\d \+ ", r"\)? ?[>=]"),
        (_Role.OUTPUT, "", r" > \d+ - \d"),
        (_Role.INPUT, r"> \d+ - ", ""),
        (_Role.INPUT, "", r" tokens ?> ?\d"),
        (_Role.LIMIT, r"(?:\d|tokens|\)) ?>=? ?| <=? ?|should be \[\d, ?", ""),
        (
            _Role.OUTPUT,
            "",
            r"(?: tokens)? (?:(?:in|for|of) (?:the )?)?(?:completion|output|max (?:new )?tokens)\b(?!:)",
        ),
        (_Role.OTHER_INPUT, "", r"(?: tokens)? (?:in|of|from) (?:the )?(?:functions|tools?|image|file|audio|video)"),
        (_Role.INPUT, "", r"(?: tokens)? (?:in|of|from) (?:the |your )?(?:messages|prompt|input|text)"),
        (_Role.LIMIT, "", r"(?: tokens?)? (?:maximum|max\b(?! \w+ tokens| tokens)|limit|context|combined)(?![\w ]*:)"),
        (_Role.LIMIT, rf"(?:exceeds?|than)(?: the)? max (?:total )?tokens{_IS}", ""),
        (_Role.OUTPUT, rf"(?:{_OUTPUT_NAME})(?: is too large)?{_IS}", ""),
        (
            _Role.LIMIT,
            r"(?:\blimit(?:ed to)?|\bmax(?:imum)?(?: (?!but|and|got|given|requested)[a-z]+){0,5}|allowed|\bn ctx"
            r"|context (?:length|window|size)|model len|capacity|\bup to|at most|(?:less|fewer|more|longer) than"
            rf"|exceed(?:s|ed)?(?: the)?|(?:for|of) (?:this|the) model|supports|available){_IS}",
            "",
        ),
        (_Role.INPUT, "", r" (?:inputs?|prompt) tokens"),
        (
            _Role.INPUT,
            r"(?:prompt|inputs?|messages?|conversation|resulted in|contains|\bhas|\bhad|given|n keep|the first"
            rf"|too long|current length){_IS}",
            "",
        ),
        (_Role.TOTAL, rf"(?:request(?:ed)?|total|received|got|found|sent|provided|passed|actual|estimated){_IS}", ""),
        (_Role.TOTAL, "", r"(?: tokens?)?\)? ?(?:>|exceed|is (?:too|longer|greater|larger|more)|tokens)"),
    )
]
_LOWER_BOUND = re.compile(r"at least \Z")
# vLLM stops tokenizing one token past what fits, and reports that as the count.
_STOPS_COUNTING = re.compile(r"you passed \d+ input tokens")


def read_token_counts(words: str) -> TokenCounts:
    """The counts that an overflow error states. `words` is normalized text."""
    found = _numbers_by_role(words)
    limit, output, total = found.get(_Role.LIMIT), found.get(_Role.OUTPUT), found.get(_Role.TOTAL)
    actual = found.get(_Role.INPUT)
    if total is not None and (actual is None or _Role.OTHER_INPUT in found):
        actual = max(0, total - (output or 0))
    if actual and limit and actual + (output or 0) == limit + 1 and _STOPS_COUNTING.search(words):
        actual = None
    return TokenCounts(_int32(limit or None), _int32(actual or None), _int32(output), _int32(found.get(_Role.EXCESS)))


def _numbers_by_role(words: str) -> dict[_Role, int]:
    """The first number in each role: wrappers repeat the message, and advice follows it."""
    found: dict[_Role, int] = {}
    for number in islice(_NUMBER.finditer(words), _MAX_NUMBERS):
        before = words[max(0, number.start() - _CHARACTERS_AROUND) : number.start()]
        after = words[number.end() : number.end() + _CHARACTERS_AROUND]
        if _LOWER_BOUND.search(before):
            continue
        role = next((role for role, left, right in _CLUES if right.match(after) and left.search(before)), _Role.NONE)
        # Twelve digits are enough to be out of range, and `int` refuses thousands of them.
        found.setdefault(role, int(number[1][:12]) * (1000 if number[2] else 1))
    return found


def _int32(count: int | None) -> int | None:
    return count if count is not None and count <= _INT32_MAX else None
