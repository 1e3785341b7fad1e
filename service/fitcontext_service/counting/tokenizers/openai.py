"""Exact counts for OpenAI's encodings, whose vocabularies are compiled into toktok."""

import re
from collections.abc import Iterator, Sequence

import toktok

from fitcontext_service.counting.tokenizers.surrogates import without_surrogates

# toktok counts without the GIL, but holds it while it makes a UTF-8 copy of what it is given.
BATCH_CHARACTERS = 1 << 17
SEAM_SEARCH_CHARACTERS = 1 << 12

# Both encodings end a token here whatever stands around it, so the two sides can be counted apart.
_SEAM = re.compile(r"(?<=\S)(?= )|(?<=\n)(?=\w)")


class OpenAITokenizer:
    exact = True
    margin = 0.0

    def __init__(self, name: str) -> None:
        self.name = name
        self.fingerprint = f"{name}:toktok-{toktok.__version__}"
        self._count_batch([""])  # Loads the vocabulary.

    def count(self, texts: Sequence[str]) -> list[int]:
        counts: list[int] = []
        batch: list[str] = []
        size = 0
        for text in texts:
            size += len(text)
            if size > BATCH_CHARACTERS:
                counts += self._count_batch(batch)
                batch, size = [], len(text)
            if len(text) > BATCH_CHARACTERS:
                counts.append(sum(self._count_batch([part])[0] for part in _split_at_seams(text)))
                size = 0
            else:
                batch.append(text)
        return counts + self._count_batch(batch)

    def _count_batch(self, texts: list[str]) -> list[int]:
        counts: list[int]
        try:
            counts = toktok.batch_count(texts, self.name, threads=1)
        except UnicodeEncodeError:
            counts = toktok.batch_count(map(without_surrogates, texts), self.name, threads=1)
        return counts


def _split_at_seams(text: str) -> Iterator[str]:
    start = 0
    for position in range(BATCH_CHARACTERS, len(text), BATCH_CHARACTERS):
        if seam := _SEAM.search(text, position, position + SEAM_SEARCH_CHARACTERS):
            yield text[start : seam.start()]
            start = seam.start()
    yield text[start:]
