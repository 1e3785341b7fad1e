"""The words in which providers report each kind of failure.

Every pattern reads the output of `normalize`, so one spelling serves a sentence, an error code and an exception's name.
"""

import re

# A provider's words are at the start or the end of a long text; the middle is an echo of the request, or a stack trace.
_KEPT_AT_EACH_END = 8000

_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\\+u003[eE]|&gt;", ">"),
        (r"\\+u003[cC]|&lt;", "<"),
        (r"\\+u002[bB]", "+"),
        (r"\\+u0027|\\+u0060|\\+u2019|&#39;|&#x27;|&quot;", ""),
        (r"\\+[nrt]", " "),
        (r"https?://[^\s\"'\\]+", " "),  # Links to billing and rate limit pages come with errors of every kind.
        (r"[\"'`‘’“”\\*]", ""),
        (r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|(?<=[A-Za-z])-(?=[A-Za-z])|(?<=\d)-(?=token)|_", " "),
        (r"(?<=\d)[,\u00a0\u202f](?=\d{3}(?!\d))", ""),
        (r"\s+", " "),
    )
]


def normalize(text: str) -> str:
    """Lower-case words and plain numbers, with no quotes, escapes or links, and of bounded length."""
    if len(text) > 2 * _KEPT_AT_EACH_END:
        text = f"{text[:_KEPT_AT_EACH_END]} ... {text[-_KEPT_AT_EACH_END:]}"
    text = re.sub(r"\\+", r"\\", text)  # JSON inside JSON doubles them at each level.
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    return text.lower().strip()


def _any_of(*patterns: str) -> re.Pattern[str]:
    """`~` stands for a short stretch of the same sentence."""
    return re.compile("|".join(patterns).replace("~", r"(?:[^.{}]|\.(?! )){0,80}?"))


_OVER = (
    r"(?:exceed|too (?:long|large|big|many)|(?:longer|larger|greater|more|bigger) than|overflow|surpass|beyond"
    r"|over the|above the|(?:not|cannot|t) fit|must (?:be|have) (?:less|fewer|at most|<))"
)
_WINDOW = r"(?:context (?:length|window|size|limit)|(?:model|sequence|seq) len(?:gth)?|\bn ctx|kv cache (?:size|cap))"
_INPUT = r"\b(?:prompt|inputs?|conversation|history|messages|context)\b"
_MAX_OUTPUT = r"max(?:imum)? ?(?:(?:new|output|completion|gen) )?(?:tokens|gen len)"

HTTP_STATUS = _any_of(
    r"(?:^<?|\[|\b(?:status|code|http(?:/\d\.?\d?)?|error|exception|returned)[ :=(]{1,4})([45]\d\d)\b(?![.-]\d)"
)

# These go on to quote the caller's own tool names and fields, which may be any words at all.
MALFORMED = _any_of(
    r"invalid (?:json )?schema|invalid json payload|function declarations\[|tools[.\[]\d",
    r"field required|extra inputs are not permitted|failed generation|tool call validation failed",
)

# Limits in bytes, characters or items. Gateways often file these under context overflow.
SIZE_LIMIT = _any_of(
    r"string (?:too long|above max length)|array (?:too long|above max length)",
    r"too (?:much media|many (?:images|documents|files|tools|total text bytes))",
    rf"{_OVER}~\d ?(?:bytes|[kmg]i?b)\b",
    r"\b(?:image|pdf|file|audio|video)s? (?:\w+ ){0,2}(?:exceeds?|too large)(?!~(?:tokens|context))",
)

# Leaves no doubt, whatever exception or code a gateway wrapped it in.
CERTAIN_OVERFLOW = _any_of(
    r"max(?:imum)? (?:context|prompt) (?:length|window|size) is",
    r"(?:prompt|input|conversation) (?:is |was )?too long",
    r"context (?:length|window|size) (?:has been |was |is )?exceeded",
    r"input tokens? exceeds? the limit",
)

OVERFLOW = _any_of(
    rf"{_OVER}~{_WINDOW}",
    rf"{_WINDOW}~(?:{_OVER}|is only|of only|is full|reached|not enough|too small)",
    rf"{_INPUT}~\btokens?\b~{_OVER}",
    rf"{_INPUT}~{_OVER}~\btokens?\b",
    rf"{_INPUT}(?: (?:length|size|is|was|are|\(?\d+\)?))* (?:too (?:long|large|big)|exceeds? (?:the )?(?:max|limit))",
    rf"{_OVER}~\btokens? limit|\btokens? (?:limit|count|length)~(?:{_OVER}|reached)",
    rf"(?:total|number of|requested)~\btokens\b~{_OVER}|\btokens in (?:the )?request~{_OVER}",
    rf"{_OVER}~\d (?:input|prompt) tokens|(?:prompt|input|request)~\d tokens.{{0,120}}\bbut\b~{_WINDOW}",
    r"too many (?:input |prompt )?tokens|too large~(?:\. max size: \d+|\d) tokens",
    r"(?:reduce|shorten|decrease) (?:the |your )?(?:length of (?:the |your )?)?(?:messages|prompt|input|conversation)",
    r"context (?:overflow|full)|out of (?:room|context)|range of input length|n keep~>=? n ctx",
    r"(?:prompt|input)~\d\b~(?:only supports|supports (?:only|up to|at most))|combined (?:input and output )?tokens",
    r"max tokens must be at least 1, got -\d\d",  # vLLM sets it to the window less the prompt.
    r"(?:上下文|输入|prompt|tokens?).{0,20}(?:超长|过长|超过|超出|超限)|(?:超过|超出).{0,20}(?:上下文|最大长度)",
)

# The complaint is about the output asked for. It is an overflow only if the input is blamed too.
OUTPUT_LIMIT = _any_of(
    rf"{_MAX_OUTPUT}(?: value| parameter)?[ :=(\d)]*(?:is too|is greater|must|should|cannot|can not|exceed|>|of \d)",
    r"(?<!input and maximum )(?:output|completion) tokens?(?: limit)?(?: you)?(?: requested)? exceed",
    r"maximum tokens you requested",
    r"(?:maximum|allowed|at most)(?: number of| \d+)? (?:output|completion) tokens|output token (?:limit|maximum)",
)
INPUT_BLAMED = _any_of(
    r"\d (?:inputs?|prompt) tokens|\d (?:tokens )?(?:in|from|of) (?:the |your )?(?:messages|prompt|input|text input)",
    r"(?:prompt|inputs?|messages?)(?: tokens?| length| count)*[ (\d)]*(?:\+|plus|and|contains|has|is too long)",
    r"(?:prompt|input) (?:tokens?|length)(?: count)?[ :(]+\d|got -\d\d|prompt is \d",
)

# Money, or an allowance that does not come back within the hour.
SPENT = _any_of(
    r"(?:insufficient|not enough|out of|more|no remaining) (?:\w+ )?(?:credits?|balance|funds)",
    r"(?:credits?|balance)~(?:too low|depleted|exhausted|insufficient|not enough|used up)|(?:any|no) credits",
    r"payment (?:is )?required|arrearage|overdue|billing (?:hard limit|not active|to be enabled|disabled|is disabled)",
    r"(?:spend(?:ing)?|budget|credit|key) (?:limit|cap)|budget (?:has been )?exceeded|exceeded budget",
    r"(?:per|/|this|each) ?(?:day|week|month)\b|\b(?:daily|weekly|monthly|tpd|rpd)\b~(?:limit|quota|credit|allo|usage)",
    r"usage (?:limit|cap|exhausted)|used (?:up|all)|(?:extra usage|usage credits) (?:is|are) required",
    r"quota~limit: 0\b|(?:package|plan|subscription) has expired",
    r"余额不足|额度不足|欠费|额度已用|配额不足|用量上限|使用上限",
)
SHORT_PERIOD = _any_of(
    r"(?:per|/) ?(?:min(?:ute)?|second|sec|hour|base model)\b|\b(?:[io]?tpm|rpm|qps|qpm)\b|concurren",
    r"(?:retry|try again) (?:in|after) [\d.]+ ?(?:ms|s|sec|seconds?)\b|retry delay|check quota|throttl",
)
QUOTA = _any_of(r"\bquota\b~(?:exceed|exhaust|reached|reset)|(?:exceed|exhaust|insufficient|out of|no )~\bquota\b")
RATE_LIMIT = _any_of(
    r"rate ?limit|too many (?:\w+ )?requests|throttl|resource (?:has been )?exhausted|限流|频率|并发",
    r"(?:tokens|requests|calls) ?(?:per|/) ?(?:min|sec|hour)|\b(?:tpm|rpm)\b|频繁",
    r"too many tokens, please wait|concurren~(?:limit|exceed)|rate increased too quickly|rate exceeded",
)
LIMIT_AND_REQUESTED = _any_of(r"limit:? (\d{1,12}),? (?:used:? \d+,? )?requested:? (\d{1,12})")
LARGER_THAN_RATE_LIMIT = _any_of(r"request (?:is )?too large")

AUTH = _any_of(
    r"\b(?:invalid|incorrect|missing|expired|wrong|no|bad|revoked) (?:\w+ )?(?:api ?key|credentials?|subscription key)",
    r"(?:api ?key|credentials?|(?:access|security|o?auth|bearer) token)~(?:invalid|not valid|expired|missing|revoked)",
    r"invalid (?:\w+ )?(?:access|auth|bearer|jwt) token|expired token|token (?:has |is )?expired|invalid grant",
    r"authentication (?:error|fail|required)|unauthenticated|unauthori[sz]ed|not authori[sz]ed|unrecognized client",
    r"permission (?:denied|error)|access denied|(?:not|dont) have (?:access|permission)|locate credentials",
    r"organization (?:has been|is) (?:disabled|deactivated)|invalid signature exception|provide an api key",
)

OVERLOADED = _any_of(r"overload|high (?:demand|traffic|load)|(?:at|over|no|insufficient) capacity|server (?:is )?busy")
SERVER_FAULT = _any_of(r"server error~try again")

# The rest are loose, so they count only where the status says nothing.
INVALID = _any_of(
    r"invalid (?:request|argument|param|value|type|schema|json|prompt)|bad request|validation (?:exception|error)",
    r"invalid \w+ message|unprocessable|not found error|failed precondition|content (?:filter|policy|management)",
)
TRANSIENT = _any_of(
    r"time ?out|timed out|deadline|unavailable|bad gateway|internal (?:server|error|failure)|server (?:had an )?error",
    r"connect(?:ion)? ?(?:error|reset|refused|closed|aborted|failed|lost)",
    r"(?:not|to) connect|disconnected|network error",
    r"econn|etimedout|epipe|eai again|enotfound|socket hang up|fetch failed|broken pipe|unexpected eof|protocol error",
    r"(?:try|retry)(?: your request)? (?:again|later)|retry your request|temporar|not ready|is (?:currently )?loading",
    r"upstream|unreachable|type: api error|name resolution|getaddrinfo|reset by peer|other side closed",
    r"loading model|stream (?:error|ended|closed)|premature|peer closed|incomplete (?:chunked )?read",
)
COMPLAINT = _any_of(
    r"\b(?:invalid|unexpected|unsupported|unknown|unrecognized|malformed|missing|required|expected|must|should)\b",
    r"\b(?:not|doesnt) (?:support|allow|permit|exist|found|valid|match|a valid)|\bcannot\b|too (?:large|long|many)",
    r"\bexceed|\bwithout\b|please ensure|unable to submit|\bno tool (?:output|call)|\bduplicate|\bempty\b|supported",
)
