"""Content that is a string or a list of typed blocks, as OpenAI's and Anthropic's formats share it."""

from collections.abc import Callable

from fitcontext_service.counting.media import MediaKind
from fitcontext_service.errors import malformed
from fitcontext_service.formats.base import PARAGRAPH
from fitcontext_service.formats.json_text import Json
from fitcontext_service.formats.reading import Attachment, Content
from fitcontext_service.formats.shapes import Object, dig, each, objects, optional, required, without

CACHE_MARKS = ("cache_control", "prompt_cache_breakpoint")


def read_content[C: Content](owner: Object, key: str, read_block: Callable[[Object, C], None], target: C) -> None:
    content = owner.get(key)
    if type(content) is str:
        target.texts.append(content)
    elif type(content) is list:
        each(owner, key, read_block, target)
    elif content is not None:
        raise malformed(key, "must be a string or a list")


def read_sourced(block: Object, read_block: Callable[[Object, Content], None], target: Content) -> None:
    """An image or a document in Anthropic's shape."""
    source = required(block, "source", dict)
    target.cites |= bool(dig(block, "citations", "enabled"))
    target.texts += filter(None, [block.get("title"), block.get("context")])
    if source.get("type") == "text":
        target.texts.append(optional(source, "data", str))
    elif source.get("type") == "content":
        read_content(source, "content", read_block, target)
    else:
        kind = MediaKind.IMAGE if block["type"] == "image" else MediaKind.DOCUMENT
        data, mime_type = optional(source, "data", str), optional(source, "media_type", str)
        target.media.append(Attachment(block, data or None, kind, mime_type))


def read_unknown(block: Object, target: Content) -> None:
    target.texts.append(without(block, *CACHE_MARKS))
    target.unfamiliar = True


def joined(first: Json, second: Json, text_type: str) -> Json:
    """A string stays a string, as many chat templates fail on a list."""
    if not first or not second:
        return first or second
    if type(first) is str and type(second) is str:
        return first + PARAGRAPH + second
    return _as_blocks(first, text_type) + _as_blocks(second, text_type)


def joined_messages(first: Object, second: Object, text_type: str) -> Object:
    content = joined(first.get("content"), second.get("content"), text_type)
    return first | {key: value for key, value in second.items() if key not in first} | {"content": content}


def replaced(content: Json, text: str, media: list[Attachment], text_type: str) -> Json:
    """The text and media in the form that `content` had. A cache mark of a removed block moves to the text."""
    if type(content) is not list:
        return text
    kept = [attachment.block for attachment in media]
    marks: Object = {}
    place = passed = 0  # The order of marks matters, so the text stands where the last removed one did.
    for block in objects(content):
        if any(block is other for other in kept):
            passed += 1
        elif own := {key: block[key] for key in CACHE_MARKS if block.get(key)}:
            marks, place = marks | own, passed
    return [*kept[:place], {"type": text_type, "text": text} | marks, *kept[place:]]


def _as_blocks(content: Json, text_type: str) -> list[Json]:
    return content if type(content) is list else [{"type": text_type, "text": content}] if content.strip() else []
