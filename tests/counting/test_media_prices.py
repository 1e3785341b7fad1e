import pytest

from fitcontext_service.counting.media import Detail, Media, MediaKind
from fitcontext_service.counting.models import ModelTable
from fitcontext_service.counting.prices import media_load
from fitcontext_service.fitting.load import unpack

TABLE = ModelTable()
CLAUDE_FRAME = 4  # What reports show on top of the documented price.


def tokens(model, kind, **measures):
    return unpack(media_load(TABLE.find(model), Media(kind, **measures))).tokens


@pytest.mark.parametrize(
    ("model", "width", "height", "detail", "expected"),
    [
        ("claude-sonnet-4-6", 1000, 1000, Detail.AUTO, 1296 + CLAUDE_FRAME),
        ("claude-sonnet-4-6", 1920, 1080, Detail.AUTO, 1560 + CLAUDE_FRAME),
        ("claude-opus-4-7", 1920, 1080, Detail.AUTO, 2691 + CLAUDE_FRAME),
        ("claude-opus-4-7", 3840, 2160, Detail.AUTO, 4784 + CLAUDE_FRAME),
        ("gpt-4o", 1024, 1024, Detail.HIGH, 765),
        ("gpt-4o", 2048, 4096, Detail.AUTO, 1105),
        ("gpt-4o", 4096, 8192, Detail.LOW, 85),
        ("gpt-5", 1024, 1024, Detail.AUTO, 630),
        ("gpt-4.1-mini", 1024, 1024, Detail.AUTO, 1659),
        ("gpt-5-mini", 4000, 4000, Detail.AUTO, 1826),
        ("gpt-5.4", 3200, 3200, Detail.HIGH, 3000),
        ("gpt-5.4", 6400, 6400, Detail.ORIGINAL, 12_000),
        ("gpt-5.6", 4800, 4800, Detail.AUTO, 27_000),
        ("gemini-2.5-flash", 384, 384, Detail.AUTO, 258),
        ("gemini-2.5-flash", 960, 540, Detail.AUTO, 6 * 258),
        ("gemini-3-pro-preview", 50, 50, Detail.AUTO, 1120),
        ("gemini-3-pro-preview", 5000, 5000, Detail.LOW, 280),
        ("gemini-3-pro-preview", 5000, 5000, Detail.ORIGINAL, 2240),
    ],
)
def test_an_image_costs_what_its_provider_documents(model, width, height, detail, expected):
    assert tokens(model, MediaKind.IMAGE, width=width, height=height, detail=detail) == expected


@pytest.mark.parametrize("model", ["claude-haiku-4-5", "gpt-4o", "gpt-5-mini", "gemini-2.5-pro", "llama-4", "other"])
def test_no_image_costs_more_than_one_of_unknown_size(model):
    edges = [1, 27, 500, 769, 2000, 9000, 2**31 - 1]
    prices = [tokens(model, MediaKind.IMAGE, width=width, height=height) for width in edges for height in edges]
    assert 0 < min(prices) <= max(prices) <= tokens(model, MediaKind.IMAGE)


@pytest.mark.parametrize(
    ("model", "kind", "measures", "expected"),
    [
        ("gemini-2.5-flash", MediaKind.AUDIO, {"seconds": 60}, 1920),
        ("gemini-3-flash-preview", MediaKind.AUDIO, {"seconds": 60}, 1500),
        ("gemini-3-flash-preview", MediaKind.AUDIO, {}, 7500),
        ("voxtral-mini", MediaKind.AUDIO, {"seconds": 31}, 750),
        ("gemini-3-flash-preview", MediaKind.VIDEO, {"seconds": 10}, 10 * (70 + 25)),
        ("gemini-3-flash-preview", MediaKind.VIDEO, {"seconds": 10, "detail": Detail.HIGH}, 10 * (280 + 25)),
        ("claude-sonnet-4-6", MediaKind.DOCUMENT, {"pages": 3}, 10_800),
        ("claude-sonnet-4-6", MediaKind.DOCUMENT, {}, 36_000),
        ("gpt-4o", MediaKind.IMAGE, {"tokens": 7}, 7),
    ],
)
def test_other_media_costs_by_its_length(model, kind, measures, expected):
    assert tokens(model, kind, **measures) == expected


def test_each_page_counts_against_the_media_limit():
    load = media_load(TABLE.find("claude-opus-5"), Media(MediaKind.DOCUMENT, size=900, pages=12))
    assert unpack(load)[1:] == (900, 12)
