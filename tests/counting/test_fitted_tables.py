"""The estimators' arithmetic, the shipped tables, and the fitting that makes them."""

import io
import random
from importlib.resources import files

import numpy as np
import pytest
import toktok

from fitcontext_service.counting.tokenizers import features, fitted
from fitcontext_service.counting.tokenizers.code_points import code_points
from fitcontext_service.counting.tokenizers.fitted import FittedTokenizer, Table
from fitcontext_service.counting.tokenizers.registry import FITTED
from training import fit
from training.samples import Sample
from training.targets import REFERENCES

# Written for this test, so no table has seen them. The counts, in the order of FITTED, are training.label's.
COUNTED = {
    "The migration failed halfway because the orders table was locked by a nightly report. I rolled it back, checked "
    "that no rows were lost, and scheduled another attempt for Sunday morning, when traffic is lowest. Please tell the "
    "support team that refunds may be delayed until then.": (55, 85, 53, 55),
    "def retry(action, attempts=3, delay=0.5):\n    for attempt in range(attempts):\n        try:\n"
    "            return action()\n        except ConnectionError as error:\n            if attempt == attempts - 1:\n"
    '                raise RuntimeError(f"gave up after {attempts} tries") from error\n'
    "            time.sleep(delay * 2**attempt)\n": (82, 112, 82, 82),
    '{"order_id": "W4817263", "status": "shipped", "items": [{"name": "Desk lamp", "price": 34.99, "quantity": 2}, '
    '{"name": "Notebook", "price": 4.5, "quantity": 10}], "address": {"city": "Portland", "zip": "97205"}, '
    '"updated_at": "2025-03-14T09:26:53Z"}': (102, 125, 115, 118),
    "Вчера вечером мы долго гуляли по набережной и обсуждали, куда поехать летом. Брат хочет в горы, а мне больше "
    "нравится море. В конце концов решили сначала узнать цены на билеты, а потом уже спорить.": (83, 83, 51, 69),
    "昨天晚上我们在河边走了很久，讨论夏天去哪里旅行。哥哥想去爬山，而我更喜欢大海。"
    "最后我们决定先查一下车票的价格，然后再做决定。": (74, 74, 40, 54),
}


def random_table(seed):
    rng = np.random.default_rng(seed)
    base = rng.integers(0, 900, features.BASE_SIZE, np.int16)
    return Table(base, rng.integers(-20, 20, features.CONTEXT_SIZE, np.int8), margin_percent=7)


@pytest.mark.parametrize("name", FITTED)
def test_shipped_tables_come_close_to_their_references(name):
    for estimate, (text, counts) in zip(
        FittedTokenizer.shipped(name).count(list(COUNTED)), COUNTED.items(), strict=True
    ):
        # Forty tokens of a language with less training text can stray far more than a request does.
        assert estimate == pytest.approx(counts[FITTED.index(name)], rel=0.08 if text.isascii() else 0.2)


@pytest.mark.parametrize("name", FITTED)
def test_shipped_tables_are_small_and_their_margins_modest(name):
    assert len(files(fitted.__package__).joinpath("tables", f"{name}.npz").read_bytes()) < 500_000
    assert 0.03 <= FittedTokenizer.shipped(name).margin <= 0.12


def test_generic_covers_a_vocabulary_that_it_was_not_fitted_to():
    generic = FittedTokenizer.shipped("generic")
    for estimate, count in zip(generic.count(list(COUNTED)), toktok.batch_count(COUNTED, "o200k_base"), strict=True):
        assert estimate * (1 + generic.margin) >= count


def test_a_base_index_is_an_ascii_pair_or_a_code_point():
    base, _ = features.table_indexes(code_points(features.PADDING + "aé\x7f\x80b"), all_ascii=False)
    offset = features.CODE_POINT_OFFSET
    assert base.tolist() == [97 * 128 + 10, offset + 0xE9, 127 * 128 + 127, offset + 0x80, 98 * 128 + 127]


@pytest.mark.parametrize("chunk", [3, 4, 7, 50])
def test_chunks_do_not_change_counts(monkeypatch, chunk):
    rng = random.Random(chunk)
    texts = ["".join(rng.choices("abc de\n" * 3 + "я漢😀", k=rng.randrange(40))) for _ in range(200)]
    tokenizer = FittedTokenizer("random", random_table(0))
    whole = tokenizer.count(texts)
    monkeypatch.setattr(fitted, "CHUNK_CHARACTERS", chunk)
    assert tokenizer.count(texts) == whole


def test_a_table_survives_its_file_and_sets_the_fingerprint():
    file = io.BytesIO()
    random_table(0).write(file)
    file.seek(0)
    read, same, other = (FittedTokenizer("t", table) for table in (Table.read(file), random_table(0), random_table(1)))
    assert read.margin == 0.07
    assert read.fingerprint == same.fingerprint != other.fingerprint


def test_fitting_learns_a_rule_that_needs_context(monkeypatch):
    """Here each word is one token, but "cab" is three, which no pair of its letters gives away."""
    monkeypatch.setattr(fit, "ITERATIONS", 12)
    rng = random.Random(0)

    def sample(cabs):
        words = rng.choices([" cab", " can", " tab", " tan"], [cabs, 1, 1, cabs], k=100)
        starts = b"".join(b"\1\0\0\2" if word == " cab" else b"\1\0\0\0" for word in words)
        return Sample("lang/en", "test", "".join(words), starts=dict.fromkeys(REFERENCES, starts))

    table = fit.fit_tables([sample(rng.uniform(0, 2)) for _ in range(100)])["gemini"]
    unseen = [sample(0), sample(9)]
    estimates = FittedTokenizer("gemini", table).count([each.text for each in unseen])
    assert estimates == pytest.approx([sum(each.starts["gemini"]) for each in unseen], rel=0.1)
