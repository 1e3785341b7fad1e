"""What holds for every tokenizer, and the registry."""

import json
import random
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
import toktok

from fitcontext_service.counting.tokenizers import Tokenizers, openai
from fitcontext_service.counting.tokenizers.registry import BUILT_IN, OPENAI

MILLION = 1_000_000
FRAGMENTS = (
    *("the ", "quick", "Brown", " fox", "'s", "don't", " ", "    ", "\n", "\r\n", "\n\n", "\t", "/", "_", "42", "3.14"),
    *('{"id": ', "});", "привет ", "漢字", "。", "नमस्ते ", "😀", "é", "\u00a0", "\0", "\ud83d", "<|endoftext|>"),
)


def mixed_text(rng, fragments):
    return "".join(rng.choices(FRAGMENTS, k=fragments))


def write_tokenizer_json(path, merges=(("a", "b"),)):
    """Knows a, b and what they merge into. It also asks for all that counting must ignore."""
    vocabulary = ["<unk>", "<s>", "a", "b", *map("".join, merges)]
    start = {"SpecialToken": {"id": "<s>", "type_id": 0}}
    first, second = ({"Sequence": {"id": name, "type_id": 0}} for name in "AB")
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    document = {
        "version": "1.0",
        "truncation": {"direction": "Right", "max_length": 4, "strategy": "LongestFirst", "stride": 0},
        "padding": {
            "strategy": {"Fixed": 4},
            "direction": "Right",
            "pad_id": 0,
            "pad_type_id": 0,
            "pad_token": "<unk>",
        },
        "added_tokens": [{"id": 1, "content": "<s>", "special": True, **flags}],
        "post_processor": {
            "type": "TemplateProcessing",
            "single": [start, first],
            "pair": [start, first, second],
            "special_tokens": {"<s>": {"id": "<s>", "ids": [1], "tokens": ["<s>"]}},
        },
        "model": {
            "type": "BPE",
            "unk_token": "<unk>",
            "vocab": {token: number for number, token in enumerate(vocabulary)},
            "merges": [" ".join(pair) for pair in merges],
        },
    }
    path.write_text(json.dumps(document))
    return path


@pytest.fixture(scope="module")
def tokenizers(tmp_path_factory):
    return Tokenizers({"own": write_tokenizer_json(tmp_path_factory.mktemp("mounted") / "tokenizer.json")})


@pytest.fixture(params=[*BUILT_IN, "own"])
def tokenizer(request, tokenizers):
    return tokenizers.get(request.param)


def test_only_empty_text_is_free(tokenizer):
    assert tokenizer.count([]) == []
    assert tokenizer.count(["", ""]) == [0, 0]
    assert min(tokenizer.count([*FRAGMENTS, *map(chr, range(300)), "\U0010ffff"])) == 1


def test_a_count_does_not_depend_on_its_batch(tokenizer):
    rng = random.Random(1)
    texts = [mixed_text(rng, rng.choice([0, 1, 2, 30, 900])) for _ in range(300)]
    texts += ["only ASCII", mixed_text(rng, 60_000), "", "ASCII again\0"]
    alone = [tokenizer.count([text])[0] for text in texts]
    assert tokenizer.count(texts) == alone
    assert tokenizer.count(texts[::-1]) == alone[::-1]


def test_counts_nearly_add_up(tokenizer):
    rng = random.Random(2)
    for _ in range(500):
        head, tail = mixed_text(rng, 12), mixed_text(rng, 12)
        whole, *parts = tokenizer.count([head + tail, head, tail])
        assert whole <= sum(parts) + 3


@pytest.mark.parametrize("character", [" ", "a", "x", "7", "😀", "\n"])
def test_a_megabyte_of_one_character_costs_in_proportion(tokenizer, character):
    small, large = tokenizer.count([character * (MILLION // 100), character * MILLION])
    assert large == pytest.approx(100 * small, rel=0.03)


def test_special_tokens_are_ordinary_text(tokenizer):
    assert min(tokenizer.count(["<|endoftext|>", "<|im_start|>", "<start_of_turn>"])) >= 3


def test_lone_surrogates_are_counted(tokenizer):
    plain, broken, many = tokenizer.count(["a b", "a \ud83d b \udc00", "\udc00" * 100_000])
    assert plain < broken <= plain + 10
    assert many >= 100_000 // 8


@pytest.mark.parametrize("name", BUILT_IN)
def test_a_large_batch_needs_little_memory(tokenizers, name):
    count, texts = tokenizers.get(name).count, ["größer als 漢字\n" * 400_000, *["word " * 400] * 2_000]
    tracemalloc.start()
    try:
        count(texts)
        assert tracemalloc.get_traced_memory()[1] < 5 * MILLION
    finally:
        tracemalloc.stop()


def test_script_rule(tokenizers):
    texts = ["abcd", "abcde", "яя", "aя", "漢かカ한。𠀀", "😀é" * 500, "a" * 26_492 + "я" * 73_600]
    assert tokenizers.get("script").count(texts) == [1, 2, 1, 1, 6, 500, 43_423]


@pytest.mark.parametrize(("name", "counts"), [("o200k_base", [2, 6, 8, 7]), ("cl100k_base", [2, 6, 9, 7])])
def test_openai_counts(tokenizers, name, counts):
    texts = ["hello world", "antidisestablishmentarianism", "お誕生日おめでとう", "<|endoftext|>"]
    assert tokenizers.get(name).count(texts) == counts


@pytest.mark.parametrize("name", [*OPENAI, "own"])
def test_exact_tokenizers_read_surrogates_as_tiktoken_does(tokenizers, name):
    count = tokenizers.get(name).count
    assert count(["a\ud83d b", "\ud83d\ude00" * 1_500]) == count(["a\ufffd b", "😀" * 1_500])


@pytest.mark.parametrize("name", OPENAI)
def test_splitting_a_long_text_keeps_its_count_exact(tokenizers, name, monkeypatch):
    monkeypatch.setattr(openai, "BATCH_CHARACTERS", 16)
    monkeypatch.setattr(openai, "SEAM_SEARCH_CHARACTERS", 8)
    text = mixed_text(random.Random(3), 20_000).replace("\ud83d", "")
    assert tokenizers.get(name).count([text]) == toktok.batch_count([text], name)


def test_a_mounted_file_adds_pads_and_truncates_nothing(tokenizers):
    assert tokenizers.get("own").count(["ab", "ba", "ab" * 50, "<s>"]) == [1, 2, 50, 3]


def test_a_mounted_fingerprint_follows_the_content(tmp_path):
    files = {name: write_tokenizer_json(tmp_path / name) for name in ("first", "copy")}
    mounted = Tokenizers({**files, "other": write_tokenizer_json(tmp_path / "other", [("b", "a")])})
    assert mounted.get("first").fingerprint == mounted.get("copy").fingerprint != mounted.get("other").fingerprint


@pytest.mark.parametrize("content", [None, "", "{}", '{"model": {"type": "Unheard"}}'])
def test_a_missing_or_bad_file_is_refused_at_the_start(tmp_path, content):
    path = tmp_path / "broken.json"
    if content is not None:
        path.write_text(content)
    with pytest.raises(ValueError, match=r"'mine'.*broken\.json"):
        Tokenizers({"mine": path})


def test_a_file_cannot_take_a_built_in_name(tmp_path):
    with pytest.raises(ValueError, match="'gemini' is built in"):
        Tokenizers({"gemini": write_tokenizer_json(tmp_path / "tokenizer.json")})


def test_the_registry_describes_each_tokenizer(tokenizers):
    loaded = [tokenizers.get(name) for name in tokenizers.names]
    assert tuple(each.name for each in loaded) == (*BUILT_IN, "own")
    assert len({each.fingerprint for each in loaded}) == len(loaded)
    assert {each.name for each in loaded if each.exact} == {"o200k_base", "cl100k_base", "own"}
    assert {each.name for each in loaded if each.margin} == {"claude3", "claude47", "gemini", "generic"}
    with pytest.raises(KeyError):
        tokenizers.get("unheard")


def test_threads_share_one_tokenizer():
    with ThreadPoolExecutor(8) as pool:
        assert len(set(pool.map(Tokenizers().get, ["claude47"] * 8))) == 1


def test_nothing_heavy_loads_before_it_is_used():
    program = (
        "import sys; from fitcontext_service.counting.tokenizers import Tokenizers; Tokenizers();"
        "print({'numpy', 'toktok', 'tokenizers'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "set()"
