"""Makes the machine text that packages do not hold: encodings, numbers, logs, listings and odd characters."""

import base64
import random
import string
import unicodedata
import uuid
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime, timedelta

_EMOJI = [
    chr(point) for point in (*range(0x1F300, 0x1FB00), *range(0x2600, 0x27C0)) if unicodedata.name(chr(point), "")
]
_COMMON_EMOJI = ["😀", "😂", "😊", "👍", "👍🏽", "🙏", "🔥", "✅", "❌", "🎉", "🚀", "❤️", "⚠️", "✨", "💡", "🇩🇪", "👩‍💻"]


class Generator:
    """Each public method makes one text. `paths` and `lines` are real ones to build from."""

    def __init__(self, rng: random.Random, paths: Sequence[str], lines: Sequence[str]) -> None:
        self._rng = rng
        self._paths = paths
        self._lines = lines

    def kinds(self) -> dict[str, Callable[[], str]]:
        makers = (self.base64, self.hex, self.uuid, self.digits, self.csv, self.logs, self.listing, self.checksums)
        return {maker.__name__: maker for maker in (*makers, self.emoji)}

    def base64(self) -> str:
        rng = self._rng
        data = rng.randbytes(1200) if rng.random() < 0.75 else "\n".join(rng.choices(self._lines, k=30)).encode()[:1200]
        return rng.choice([base64.b64encode, base64.encodebytes, base64.urlsafe_b64encode])(data).decode()

    def hex(self) -> str:
        rng = self._rng
        offset, width = rng.randrange(4096) * 16, rng.choice([16, 20, 32])
        line = rng.choice(
            [
                lambda _: rng.randbytes(width).hex(),
                lambda _: rng.randbytes(width).hex().upper(),
                lambda row: f"{offset + row * 16:06x} {rng.randbytes(16).hex(' ')}",
                lambda row: f"{offset + row * 16:08x}: {rng.randbytes(16).hex(' ', 2)}",
                lambda _: f"{rng.randbytes(width).hex()}  {rng.choice(self._paths)}",
                lambda _: ", ".join(f"0x{rng.randbytes(width // 4).hex()}" for _ in range(3)),
            ]
        )
        return "\n".join(map(line, range(25)))

    def uuid(self) -> str:
        separator = self._rng.choice(["\n", "\n", ", ", '", "'])
        return separator.join(str(uuid.UUID(bytes=self._rng.randbytes(16), version=4)) for _ in range(30))

    def digits(self) -> str:
        rng = self._rng
        longest = rng.choice([4, 12, 80, 1200])
        numbers = (str(rng.randrange(10 ** rng.randint(longest // 3, longest))) for _ in range(1200 // longest))
        return rng.choice([" ", "\n", ",", ", "]).join(numbers)

    def csv(self) -> str:
        rng = self._rng
        styles = rng.sample([".0f", ".1f", ".2f", ".3f", ".4f", ".6f", ".15f", ".8e"], rng.randint(1, 3))
        columns = [(10 ** rng.randint(0, 3), rng.choice(styles)) for _ in range(rng.randint(3, 10))]
        separator = rng.choice([",", ",", ",", " ", "\t", ", ", " | "])
        return "\n".join(
            separator.join(format(rng.gauss(scale, scale / 2), style) for scale, style in columns) for _ in range(30)
        )

    def logs(self) -> str:
        rng = self._rng
        moment = self._moment()
        stamp = rng.choice(["%Y-%m-%d %H:%M:%S", "%Y-%m-%dT%H:%M:%S.%fZ", "%b %d %H:%M:%S", "[%d/%b/%Y:%H:%M:%S]"])
        events: list[Callable[[], str]] = rng.sample(
            [
                lambda: f"{rng.choice(['INFO', 'DEBUG', 'WARNING', 'ERROR'])} {rng.choice(self._lines).strip()[:90]}",
                lambda: f"{self._name()}[{rng.randrange(30000)}]: {rng.choice(self._lines).strip()[:90]}",
                lambda: f'10.{self._version()} "GET /{rng.choice(self._paths)} HTTP/1.1" 200 {rng.randrange(9000)}',
                lambda: f"{rng.choice(['installed', 'unpacked', 'upgrade'])} {self._name()}:amd64 {self._version()}-1",
                lambda: f"{rng.choice(['copying', 'link', 'removed', 'PASSED'])} /{rng.choice(self._paths)}",
            ],
            2,
        )
        return "\n".join(
            f"{moment + timedelta(seconds=row * 0.731):{stamp}} {rng.choice(events)()}" for row in range(20)
        )

    def listing(self) -> str:
        rng = self._rng
        start, width, owner = (
            rng.randrange(len(self._paths)),
            rng.randint(5, 10),
            rng.choice(["root root", "dev staff"]),
        )
        paths = self._paths[start : start + 30]
        if rng.random() < 0.3:
            return "\n".join(f"./{path}" for path in paths)
        return "\n".join(
            f"{rng.choice(['-rw-r--r--', '-rw-r--r--', '-rwxr-xr-x', 'drwxr-xr-x', 'lrwxrwxrwx'])} 1 {owner} "
            f"{int(10 ** rng.uniform(1, 6)):{width}} {self._moment():{rng.choice(['%b %e  %Y', '%b %e %H:%M'])}} "
            + path.rpartition("/")[2]
            for path in paths
        )

    def checksums(self) -> str:
        rng = self._rng
        return "\n".join(
            f'    "node_modules/{name}": {{\n      "version": "{self._version()}",\n'
            f'      "integrity": "sha512-{base64.b64encode(rng.randbytes(64)).decode()}",\n'
            '      "dev": true,\n      "license": "MIT"\n    },'
            for name in (self._name() for _ in range(6))
        )

    def emoji(self) -> str:
        rng = self._rng
        return "\n".join(
            f"{line[:60]} " + "".join(rng.choice(rng.choice([_EMOJI, _COMMON_EMOJI])) for _ in range(rng.randint(1, 5)))
            for line in rng.choices(self._lines, k=25)
        )

    def _moment(self) -> datetime:
        return datetime(2020, 1, 1) + timedelta(seconds=self._rng.uniform(0, 2.3e8))

    def _name(self) -> str:
        return self._rng.choice(self._paths).rpartition("/")[2].partition(".")[0].lower()

    def _version(self) -> str:
        return ".".join(str(int(self._rng.expovariate(0.2))) for _ in range(3))


def rare_characters(rng: random.Random) -> Iterator[str]:
    """Every block of Unicode, so that no character is priced by a guess."""
    for block in (*range(0x80, 0xD800, 0x80), *range(0xE000, 0x20080, 0x80)):
        points = [*range(block, block + 0x80)] * (3 if block < 0x10000 else 1)
        rng.shuffle(points)
        yield "".join(map(chr, points))


def repeats(rng: random.Random) -> Iterator[str]:
    """In a long run, a small error in one entry adds up where it would otherwise cancel."""
    for character in (*map(chr, range(128)), *"─━═█░·…—•é漢あ한я😀\u00a0\u3000\ufffd", "\r\n", " \n", ". ", "- "):
        yield character * 600
    for _ in range(300):
        yield " ".join("".join(rng.choices(string.ascii_lowercase, k=rng.randint(2, 12))) for _ in range(20))
