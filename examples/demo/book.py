"""Eight made-up books, each in its own language, of forty long chapters."""

import random
from functools import cache

import toktok

CHAPTERS = 40
_CHAPTER_TOKENS = 28_000
_WORDS = {
    "English": "the keeper climbed lighthouse stairs before every storm and counted distant fishing boats returning",
    "German": "der Wärter stieg vor jedem Sturm die Leuchtturmtreppe hinauf und zählte heimkehrende Fischerboote",
    "Russian": "смотритель поднимался на маяк перед каждой бурей и считал возвращавшиеся рыбацкие лодки",
    "Greek": "ο φύλακας ανέβαινε στον φάρο πριν από κάθε καταιγίδα και μετρούσε τις βάρκες",
    "Arabic": "صعد الحارس إلى المنارة قبل كل عاصفة وأحصى قوارب الصيد العائدة",
    "Hindi": "रखवाला हर तूफ़ान से पहले मीनार पर चढ़ता और लौटती नावों को गिनता था",
    "Chinese": "守塔人 每次 风暴 之前 登上 灯塔 清点 归来的 渔船",
    "Japanese": "灯台守は 嵐の 前に 階段を 上り 帰ってくる 漁船を 数えた",
}
LANGUAGES = tuple(_WORDS)


@cache
def count_tokens(text: str) -> int:
    return int(toktok.batch_count([text], "o200k_base")[0])


def prose(language: str, tokens: int, seed: str) -> str:
    """About that many tokens of it."""
    sample = _sentences(language, 100, "sample")
    return _sentences(language, 100 * tokens // count_tokens(sample), seed)


def chapter(language: str, number: int) -> str:
    return prose(language, _CHAPTER_TOKENS, f"chapter {number}")


def _sentences(language: str, count: int, seed: str) -> str:
    chance, vocabulary = random.Random(seed), _WORDS[language].split()
    space, stop = ("", "。") if language in ("Chinese", "Japanese") else (" ", ". ")
    return "".join(space.join(chance.choices(vocabulary, k=12)) + stop for _ in range(count))
