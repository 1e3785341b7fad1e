"""The samples imitate the shapes of providers' errors; their sentences and numbers are made up."""

import json
import random

import pytest
from botocore.exceptions import ClientError
from google.genai.errors import APIError

from fitcontext_service.feedback.errors import TOO_LONG_MESSAGE, Diagnosis, ErrorKind, classify_error

# The text, then its limit, input, reserved output and excess.
OVERFLOWS = [
    ("The maximum context length is 9,000 tokens, but the messages resulted in 12,345 tokens", 9000, 12345, None, None),
    ("Maximum context length is 900. You requested 950 (700 in the messages, 250 for completion)", 900, 700, 250, None),
    (
        "Maximum context length is 900; requested about 990 (600 of text input, 90 of tool input, 300 in the output)",
        900,
        690,
        300,
        None,
    ),
    ("Your prompt is too long: 7100 tokens > 7000", 7000, 7100, None, None),
    ("context_length_exceeded: 7100 tokens > 7000 max", 7000, 7100, None, None),
    ("Input and `max_tokens` together exceed the context limit: 6000 + 1500 > 7000", 7000, 6000, 1500, None),
    ("max_tokens is too large: 1500. Maximum context length is 7000 (6000 input tokens)", 7000, 6000, 1500, None),
    ("Input token count (7100) exceeds the number of tokens allowed (7000) for acme-2.5-70b", 7000, 7100, None, None),
    ("Prompt has 7100 tokens, but this server's context size is 7000", 7000, 7100, None, None),
    ("Prompt of 7100 tokens is too large for a model with 7000 maximum context length", 7000, 7100, None, None),
    ("Too many input tokens. Max input tokens: 7000, input token count: 7100", 7000, 7100, None, None),
    ("Cannot fit the prompt: n_keep (7100) >= n_ctx (7000)", 7000, 7100, None, None),
    ("`inputs` + `max_new_tokens` must be <= 700. Given: 650 `inputs` tokens, 99 `max_new_tokens`", 700, 650, 99, None),
    ("Exceeded the model's token limit: 7000 (requested: 7100)", 7000, 7100, None, None),
    ("Input is over the context length by 321 tokens", None, None, None, 321),
    ("The request exceeds the 32k context window", 32000, None, None, None),
    ("Input and output tokens (7100) exceeded the context window limit (7000)", 7000, None, None, None),
    ("Maximum context length is 700: 200 output tokens, and at least 501 input tokens", 700, None, 200, None),
    ("You passed 501 input tokens with 200 output tokens; context length is only 700", 700, None, 200, None),
    ("Prompt is too long: 99999999999 tokens > 7000", 7000, None, None, None),
    ("Kindly shorten the conversation", None, None, None, None),
    ("输入内容超过了模型的上下文", None, None, None, None),
]

OTHER_ERRORS = {
    ErrorKind.INVALID_REQUEST: [
        (400, "max_tokens must be under 900, which is less than the context window"),
        (400, "max_tokens=9000 cannot be greater than max_model_len=7000"),
        (400, "Input string too long: it exceeds 1000 characters"),
        (413, "The payload exceeds 20 MB"),
        (400, "Invalid schema for function 'get_rate_limit': 'daily_quota' has no type"),
        (400, "A tool message must follow a tool call"),
        (404, "That model does not exist"),
        (500, "BadRequestError from the provider: roles do not alternate"),
    ],
    ErrorKind.RATE_LIMITED: [
        (429, "Too many tokens per minute; reduce the prompt length"),
        (429, "Rate limit on tokens: Limit 900, Used 800, Requested 200. See https://example.com/billing/daily-quota"),
        (429, "Quota exceeded: GenerateRequestsPerMinute"),
        (429, "Your quota is exceeded. Please retry in 12.5s"),
        (400, "ThrottlingException: too many tokens"),
    ],
    ErrorKind.QUOTA: [
        (429, "insufficient_quota"),
        (429, "Quota exceeded: GenerateRequestsPerDay. Please retry in 12s"),
        (429, "Rate limit on tokens per day reached"),
        (400, "The credit balance is too low"),
        (401, "Insufficient balance"),
        (403, "The team reached its spending limit"),
    ],
    ErrorKind.AUTH: [
        (400, "This API key is not valid: INVALID_ARGUMENT"),
        (403, "The security token has expired"),
        (403, "AccessDeniedException"),
    ],
    ErrorKind.TRANSIENT: [
        (529, "overloaded_error"),
        (429, "The engine is overloaded"),
        (504, "context deadline exceeded"),
        (502, "<html><h1>Bad Gateway</h1></html>"),
        (500, "read ECONNRESET"),
        (400, "We hit a server error, so try again"),
    ],
}


def nested_json(text):
    inner = json.dumps({"error": {"message": text, "code": 400}}, ensure_ascii=False, indent=1)
    return json.dumps({"raw": inner.replace(">", "\\u003e").replace("<", "\\u003c")}, ensure_ascii=False)


RENDERINGS = [
    str,
    nested_json,
    lambda text: f"Error code: 400 - { {'message': text, 'type': 'invalid_request_error', 'id': 'req_12-345'} }",
    lambda text: str(ClientError({"Error": {"Code": "ValidationException", "Message": text}}, "Converse")),
    lambda text: str(APIError(400, {"error": {"code": 400, "message": text, "status": "INVALID_ARGUMENT"}})),
]


@pytest.mark.parametrize("render", RENDERINGS)
@pytest.mark.parametrize("sample", OVERFLOWS, ids=lambda sample: sample[0][:40])
def test_overflow_and_its_numbers(sample, render):
    text, *counts = sample
    for status in (None, 200, 400, 413, 500):
        assert classify_error(status, render(text)) == Diagnosis(
            ErrorKind.CONTEXT_OVERFLOW, False, False, *counts, TOO_LONG_MESSAGE
        )


@pytest.mark.parametrize(
    ("kind", "status", "text"), [(kind, *sample) for kind, samples in OTHER_ERRORS.items() for sample in samples]
)
def test_other_kinds_with_and_without_a_status(kind, status, text):
    diagnosis = classify_error(status, text)
    assert diagnosis == classify_error(None, text)
    assert diagnosis.kind is kind
    assert diagnosis.retryable == (kind in (ErrorKind.RATE_LIMITED, ErrorKind.TRANSIENT))
    assert diagnosis.alert == (kind in (ErrorKind.TRANSIENT, ErrorKind.AUTH, ErrorKind.QUOTA))
    assert (diagnosis.limit, diagnosis.actual) == (None, None)


@pytest.mark.parametrize(
    ("status", "kind"),
    [
        (400, "INVALID_REQUEST"),
        (401, "AUTH"),
        (402, "QUOTA"),
        (408, "TRANSIENT"),
        (429, "RATE_LIMITED"),
        (503, "TRANSIENT"),
        (None, "UNKNOWN"),
    ],
)
def test_status_decides_where_the_words_say_nothing(status, kind):
    assert classify_error(status, "").kind.name == kind
    assert classify_error(None, f"{status} status code (no body)").kind.name == kind


def test_request_larger_than_the_rate_limit_is_not_retried():
    diagnosis = classify_error(413, "Over the tokens per minute (TPM): Limit 900, Requested 1,200")
    assert (diagnosis.kind, diagnosis.retryable) == (ErrorKind.RATE_LIMITED, False)


def test_advice_follows_the_room_that_the_output_leaves():
    def advice(output):
        return classify_error(400, f"Over the context limit: 600 + {output} > 1000").user_message

    assert "new chat" in advice(500)
    assert "reply length" not in advice(500)
    assert "new chat" in advice(950)
    assert "reply length" in advice(950)
    assert "new chat" not in advice(1000)
    assert "reply length" in advice(1000)


@pytest.mark.parametrize("filler", ["9", " ", "\\", "prompt tokens ", "1,000", "\ud800"])
def test_words_at_either_end_of_a_megabyte_are_found(filler):
    bulk = filler * (1_000_000 // len(filler))
    for text in (f"Prompt is too long: 71 tokens > 70. {bulk}", f"{bulk}. Prompt is too long: 71 tokens > 70"):
        assert classify_error(400, text).kind is ErrorKind.CONTEXT_OVERFLOW


def test_shuffled_words_never_raise_or_give_numbers_out_of_range():
    rng = random.Random(0)
    words = [*" ".join(sample[0] for sample in OVERFLOWS).split(), "9" * 5000, "٣٣٣", "²", "-5", "0"]
    for _ in range(300):
        diagnosis = classify_error(rng.choice([None, -1, 400, 429]), " ".join(rng.choices(words, k=25)))
        for count in (diagnosis.limit, diagnosis.actual, diagnosis.reserved_output, diagnosis.excess):
            assert count is None or 0 <= count < 2**31
