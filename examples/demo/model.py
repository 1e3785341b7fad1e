"""A stand-in for a model with a window of a million tokens and a prefix cache. It reads a book, a chapter a call."""

import json
from dataclasses import dataclass, field
from itertools import takewhile
from typing import Any

from examples.demo.book import CHAPTERS, count_tokens, prose

WINDOW = 1_000_000
Message = dict[str, Any]


class Refused(Exception):
    pass


@dataclass
class Model:
    language: str
    note_tokens: int  # How much it writes about each chapter.
    peak_tokens: int = 0
    read_tokens: int = 0
    cached_tokens: int = 0
    _last_prompt: list[str] = field(default_factory=list)

    def complete(self, messages: list[Message]) -> Message:
        prompt = [message["content"] for message in messages]
        tokens = sum(map(count_tokens, prompt))
        if tokens > WINDOW:
            raise Refused(f"{tokens:,} tokens")
        self.peak_tokens = max(self.peak_tokens, tokens)
        self.read_tokens += tokens
        unchanged = takewhile(lambda pair: pair[0] == pair[1], zip(prompt, self._last_prompt, strict=False))
        self.cached_tokens += sum(count_tokens(text) for text, _ in unchanged)
        self._last_prompt = prompt

        number = int(messages[-1].get("tool_call_id", "chapter_0").removeprefix("chapter_")) + 1
        reply: Message = {"role": "assistant", "content": prose(self.language, self.note_tokens, f"notes {number}")}
        if number <= CHAPTERS:
            function = {"name": "read", "arguments": json.dumps({"chapter": number})}
            reply["tool_calls"] = [{"id": f"chapter_{number}", "type": "function", "function": function}]
        return reply
