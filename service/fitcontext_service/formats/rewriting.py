"""Carries out a plan's changes on the original messages, in any format."""

from collections.abc import Mapping
from dataclasses import dataclass

from fitcontext_service.counting.tokenizers import Tokenizer
from fitcontext_service.fitting.layout import Change, Piece
from fitcontext_service.fitting.policy import AGENT_NOTICE, Policy
from fitcontext_service.fitting.shortening import Shortening
from fitcontext_service.formats.abridge import abridge, whole_value
from fitcontext_service.formats.base import Format
from fitcontext_service.formats.json_text import Json, as_text, dump
from fitcontext_service.formats.reading import Payload

_LAST_RESORT = "[Cut to fit the context.]"
_FIRST_GUESS = 5  # Characters a token.
_ATTEMPTS = 8


@dataclass(frozen=True, slots=True)
class Rewriter:
    format: Format
    policy: Policy
    tokenizer: Tokenizer

    def write(self, piece: Piece, bodies: Mapping[int, bytes]) -> bytes:
        if not piece:
            return self.format.dump(self.format.system_message(AGENT_NOTICE))
        messages = [self._changed(self.format.load(bodies[index]), change) for index, change in piece]
        while len(messages) > 1:  # In pairs, so that joining thousands is not quadratic.
            pairs = zip(messages[::2], messages[1::2], strict=False)
            messages = [self.format.join(*pair) for pair in pairs] + messages[len(messages) // 2 * 2 :]
        return self.format.dump(messages[0])

    def _changed(self, message: Json, change: Change) -> Json:
        format = self.format
        if change.cleared or change.shortened:
            results = format.read(message).results
            for place in change.cleared:
                format.write_result(results[place], self.policy.cleared_note, [])
            for place, shortening in change.shortened:
                self._shorten(results[place], shortening)
        if change.strip_reasoning:
            message = format.strip_reasoning(message)
        if change.strip_citations:
            message = format.strip_citations(message)
        if change.moved:
            message = format.unmark(message)
        if change.add_notice:
            message = format.append_text(message, AGENT_NOTICE)
        note = self.policy.trimmed_note
        if change.add_note and not any(note in as_text(text) for text in format.read(message).texts):
            message = format.append_text(message, note)
        return message

    def _shorten(self, result: Payload, shortening: Shortening) -> None:
        media = [result.media[place] for place in shortening.kept_media]
        value = whole_value(result.texts)
        if removed := len(result.media) - len(media):
            value = _with_remark(value, f"[{removed} of {len(result.media)} attachments cut to fit the context]")
        self.format.write_result(result, self._fitted_text(value, shortening), media)

    def _fitted_text(self, value: Json, shortening: Shortening) -> str:
        """Tokens do not map to characters, so this measures a guess and scales it until it fits."""
        wrapper = self.format.result_text("")
        characters, best = shortening.text_tokens * _FIRST_GUESS, _LAST_RESORT
        for _ in range(_ATTEMPTS):
            text = abridge(value, characters)
            tokens = self.tokenizer.count([self.format.result_text(text)])[0]
            fill = max(tokens / shortening.text_tokens, (len(dump(text)) + len(wrapper)) / shortening.text_bytes, 0.01)
            if fill <= 1 and text.strip():
                if text == best or fill > 0.9:
                    return text
                best = text if best is _LAST_RESORT or len(text) > len(best) else best
            characters = int(characters / fill * 0.95)
        return best


def _with_remark(value: Json, remark: str) -> Json:
    if type(value) is dict:
        return value | {"attachments_cut": remark}
    return [*value, remark] if type(value) is list else f"{value}\n{remark}".lstrip("\n")
