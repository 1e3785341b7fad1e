import pytest

from fitcontext_service.cli.arguments import FORMATS, token_count
from fitcontext_service.formats import FORMATS as ALL_FORMATS


@pytest.mark.parametrize("text", ["32100", "32,100", "32_100", "32.1k", " 32.1K "])
def test_a_count_may_be_written_in_several_ways(text):
    assert token_count(text) == 32_100


@pytest.mark.parametrize(
    ("args", "problem"),
    [
        ("fit run --budget 0", "--budget: must be at least 1"),
        ("fit run --budget=-5", "is not a whole number of tokens"),
        ("fit run --budget 32.000", "is not a whole number of tokens"),
        ("fit run --budget 3,2k", "is not a whole number of tokens"),
        ("fit run --budget " + "9" * 5000, "--budget: must be at most 2,147,483,647"),
        ("fit run --budget 1k --extra-tokens 3000m", "--extra-tokens: must be at most"),
        ("fit run --budget 1k --pin 99999999999", "--pin: must be from 0 to"),
        ("replay run --budget 1k --price nan", "--price: must be a number from 0"),
        ("replay run --budget 1k --cache-write 1e999", "--cache-write: must be a number from 0"),
        ("replay run --budget 1k --cache-read=-1", "--cache-read: must be a number from 0"),
        ("estimate run --budget 1k", "unrecognized arguments: --budget 1k"),
        ("", "name a command"),
    ],
    ids=lambda text: text[:40],
)
def test_a_bad_flag_is_named(fitcontext, args, problem):
    code, out, err = fitcontext(*args.split())
    assert (code, out) == (2, "") and problem in err


def test_the_flag_offers_every_json_format():
    assert set(FORMATS) == ALL_FORMATS.keys() - {"typed"}
