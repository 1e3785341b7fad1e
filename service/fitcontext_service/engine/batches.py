"""Counting goes a batch at a time: parsed messages take several times their size, and the caller may give up."""

from collections.abc import Iterable, Iterator

from fitcontext_service.engine.conversation import Call

_MAX_LENGTH = 256_000
_MAX_COUNT = 500


def batches[Text: (bytes, str)](numbered: Iterable[tuple[int, Text]], call: Call) -> Iterator[dict[int, Text]]:
    batch: dict[int, Text] = {}
    length = 0
    for index, text in numbered:
        batch[index] = text
        length += len(text)
        if length >= _MAX_LENGTH or len(batch) >= _MAX_COUNT:
            call.checkpoint()
            yield batch
            batch, length = {}, 0
    if batch:
        yield batch
