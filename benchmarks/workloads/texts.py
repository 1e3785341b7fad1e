"""Seeded text of the kinds that agents handle. Code and English come from this Python's own library."""

import json
import random
import re
import sysconfig
from base64 import b64encode
from collections.abc import Callable
from functools import cache
from io import BytesIO
from pathlib import Path

from PIL import Image

SENTENCES = (
    "The booking was moved to Friday — please confirm the new seat. ✅",
    "Die Buchung wurde auf Freitag verschoben, bitte bestätigen Sie den neuen Platz.",
    "Бронирование перенесено на пятницу, пожалуйста, подтвердите новое место.",
    "预订已改到星期五，请确认新的座位。",
    "予約は金曜日に変更されました。新しい座席をご確認ください。",
    "बुकिंग शुक्रवार के लिए बदल दी गई है, कृपया नई सीट की पुष्टि करें।",
    "تم نقل الحجز إلى يوم الجمعة، يرجى تأكيد المقعد الجديد.",
)


@cache
def _library() -> str:
    paths = sorted(Path(sysconfig.get_path("stdlib")).glob("*.py"))
    return "".join(path.read_text(encoding="utf-8") for path in paths)


@cache
def _comments() -> str:
    return " ".join(re.findall(r"# ([A-Za-z][A-Za-z ,.']{30,})\n", _library()))


@cache
def _words() -> list[str]:
    return re.findall(r"[a-z]{3,}", _comments())


def _excerpt(rng: random.Random, text: str, size: int) -> str:
    start = rng.randrange(len(text) - size)
    return text[start : start + size]


def _lines(line: Callable[[], str], size: int) -> str:
    lines = []
    while size > 0:
        lines.append(line())
        size -= len(lines[-1]) + 1
    return "\n".join(lines)


def identifier(rng: random.Random) -> str:
    return "_".join(rng.sample(_words(), 2))


def source(rng: random.Random, size: int) -> str:
    return _excerpt(rng, _library(), size)


def prose(rng: random.Random, size: int) -> str:
    return _lines(lambda: _excerpt(rng, _comments(), min(size, 600)), size)


def chat(rng: random.Random, size: int) -> str:
    return _lines(lambda: f"{rng.choice(SENTENCES)} ({rng.randrange(10_000)})", size)


def log(rng: random.Random, size: int) -> str:
    def line() -> str:
        clock = f"12:{rng.randrange(60):02}:{rng.uniform(0, 59):06.3f}"
        return f"{clock} {rng.choice(('INFO', 'DEBUG', 'ERROR'))} {identifier(rng)}: {prose(rng, 50)}"

    return _lines(line, size)


def records(rng: random.Random, size: int) -> str:
    rows = [
        {"id": rng.randbytes(8).hex(), "name": identifier(rng), "score": rng.random()} for _ in range(1 + size // 80)
    ]
    return json.dumps(rows, indent=rng.choice([None, 2]))


def tool_result(rng: random.Random) -> str:
    """Log-normal in size: half are under 600 characters, and one in a hundred is over 19,000."""
    size = min(1 + int(600 * rng.lognormvariate(0, 1.5)), 60_000)
    return rng.choices([source, log, records, prose, chat], [10, 4, 3, 2, 1])[0](rng, size)


def screenshot(rng: random.Random) -> str:
    """A PNG of 1280 by 800 in base64. A band of noise brings it to the 200 kB of a real one."""
    image, file = Image.new("L", (1280, 800), "white"), BytesIO()
    image.paste(Image.frombytes("L", (1280, 156), rng.randbytes(1280 * 156)))
    image.save(file, "PNG", compress_level=1)
    return b64encode(file.getvalue()).decode()
