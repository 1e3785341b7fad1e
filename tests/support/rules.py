"""What providers reject, written apart from the product's own readers."""

import json
from base64 import b64decode
from collections import Counter
from dataclasses import dataclass, field
from hashlib import sha256

from tests.support.dialects import DIALECTS

BOUND_MODELS = ("claude-opus-5-5", "gpt-6")
ROLES = {"developer": "system", "model": "assistant"}


@dataclass
class Summary:
    role: str
    texts: list = field(default_factory=list)
    calls: list = field(default_factory=list)
    arguments: list = field(default_factory=list)
    results: list = field(default_factory=list)
    signatures: list = field(default_factory=list)
    has_reasoning: bool = False
    others: int = 0
    faults: list = field(default_factory=list)

    @property
    def opens_turn(self):
        return self.role == "user" and not self.results

    def call(self, id, arguments):
        self.calls.append(id)
        self.arguments.append(json.loads(arguments) if isinstance(arguments, str) else arguments)

    def result(self, id, is_valid):
        self.results.append(id)
        self.faults += [] if is_valid else ["a result is empty or has the wrong type"]

    def reasoning(self, signature):
        self.has_reasoning = True
        self.signatures += [signature] if signature else []


def summarize(format, message):
    role = message.get("role") or ("tool" if message.get("type", "").endswith("_output") else "assistant")
    role = role.removeprefix("ROLE_").lower()
    summary = Summary(ROLES.get(role, role))
    content = message.get("parts" if format in ("gemini", "typed") else "content") or []
    if format == "openai_chat" and role == "tool":
        summary.result(message["tool_call_id"], isinstance(content, str | list) and content)
        return summary
    blocks = [{"text": content}] if isinstance(content, str) else list(content)
    blocks += [*message.get("thinking_blocks", ()), *(message.get("tool_calls") or ())]
    for block in blocks if "role" in message else [message]:
        _read_block(block, summary)
    if summary.results and summary.texts and "text" in blocks[0]:
        summary.faults.append("text comes before a result")
    if blocks and "cachePoint" in blocks[0]:
        summary.faults.append("a cache point has nothing before it")
    if any(not text.strip() for text in summary.texts) and format in ("anthropic", "bedrock"):
        summary.faults.append("a text block is blank")
    if not (summary.texts or summary.calls or summary.results or summary.has_reasoning or summary.others):
        summary.faults.append("a message is empty")
    return summary


def _read_block(block, summary):
    match block:
        case {"type": "function", "function": {"arguments": arguments}, "id": id}:
            summary.call(id, arguments)
        case {"type": "function_call", "call_id": id, "arguments": arguments}:
            summary.call(id, arguments)
        case {"type": "tool_use", "id": id, "input": arguments} | {"toolUse": {"toolUseId": id, "input": arguments}}:
            summary.call(id, arguments)
        case {"tool_call": {"id": id, "arguments_json": arguments}}:
            summary.call(id, arguments)
        case {"functionCall": {"name": id, "args": arguments}}:
            summary.call(id, arguments)
            summary.signatures += [block["thoughtSignature"]] if block.get("thoughtSignature") else []
        case {"type": "function_call_output", "call_id": id, "output": value}:
            summary.result(id, isinstance(value, str | list) and value)
        case {"type": "tool_result", "tool_use_id": id, "content": value}:
            summary.result(id, isinstance(value, str | list) and value)
        case {"functionResponse": {"name": id, "response": value}}:
            summary.result(id, isinstance(value, dict))
        case {"toolResult": {"toolUseId": id, "content": value}}:
            summary.result(id, value and all(isinstance(part.get("json", {}), dict) for part in value))
        case {"tool_result": {"call_id": id, "parts": value}}:
            summary.result(id, value)
        case {"type": "thinking", "signature": signature} | {"type": "reasoning", "encrypted_content": signature}:
            summary.reasoning(signature)
        case {"reasoningContent": {"reasoningText": {"signature": signature}}}:
            summary.reasoning(signature)
        case {"reasoning": {"signature": signature}}:
            summary.reasoning(b64decode(signature).decode())
        case {"thought": True}:
            summary.reasoning(None)
        case {"text": text}:
            summary.texts.append(text)
        case {"cachePoint": _}:
            pass
        case _:
            summary.others += 1


def summaries(format, request):
    return [summarize(format, message) for message in request[DIALECTS[format].key]]


def signatures(format, request):
    """What a model that binds its reasoning signs before each message, and at the end: all that came before."""
    prompt = {name: request.get(name) for name in ("system", "instructions", "tools", "toolConfig")}
    digest = sha256()
    for part in (prompt, *request[DIALECTS[format].key]):
        digest.update(json.dumps(_without_marks(part), sort_keys=True).encode())
        yield digest.hexdigest()


def sign(format, request):
    return list(signatures(format, request))[-1]


def _without_marks(value):
    if isinstance(value, dict):
        return {key: _without_marks(item) for key, item in value.items() if key != "cache_control"}
    if isinstance(value, list):
        return [_without_marks(item) for item in value if not (isinstance(item, dict) and "cachePoint" in item)]
    return value


def violations(format, request, model=""):
    """How often the request breaks each rule."""
    found = summaries(format, request)
    broken = Counter(fault for summary in found for fault in summary.faults)
    broken.update(_pairing(format, found))
    broken.update(_order(format, found))
    if format == "openai_responses":
        broken.update(_reasoning_items(request["input"]))
    if format == "gemini":
        turn = max((index for index, summary in enumerate(found) if summary.opens_turn), default=0)
        broken["a call of this turn has no signature"] += sum(bool(s.calls and not s.signatures) for s in found[turn:])
    if any(name in (model or request.get("model") or request.get("modelId", "")) for name in BOUND_MODELS):
        for summary, right in zip(found, signatures(format, request), strict=False):
            broken["reasoning is bound to another prefix"] += any(given != right for given in summary.signatures)
    text = json.dumps(request)
    broken["too many cache marks"] += text.count('"cache_control"') + text.count('"cachePoint"') > 4
    return +broken


def _pairing(format, found):
    waiting = []
    for summary in found:
        for id in summary.results:
            if id in waiting:
                waiting.remove(id)
            else:
                yield f"result {id} has no call"
        if format != "openai_responses" and summary.role != "tool":
            yield from (f"call {id} has no result" for id in waiting)
            waiting = []
        waiting += summary.calls
    yield from (f"call {id} has no result" for id in waiting)


def _order(format, found):
    first = next((summary for summary in found if summary.role != "system"), None)
    if first is None or not first.opens_turn:
        yield "no user message comes first"
    for before, after in zip(found, [*found[1:], None], strict=True):
        if after and before.role == after.role and (after.role == "user" or format != "openai_responses"):
            yield from [] if after.role in ("tool", "system") else [f"two {after.role} messages in a row"]
        if after and before.results and after.opens_turn:
            yield "a user message follows a result"
        if format in ("anthropic", "bedrock") and after:
            if after.role == "system" and before.role != "user":
                yield "a system message follows no user message"
            if before.role == "system" and after.role != "assistant":
                yield "a system message is not followed by the model"


def _reasoning_items(items):
    reasoning = None
    for item, following in zip(items, [*items[1:], {}], strict=True):
        if item.get("type") == "reasoning":
            reasoning = item["id"].removeprefix("rs_")
            if not following.get("id", "").endswith(reasoning):
                yield "a reasoning item is without its following item"
        elif item.get("id") and not item["id"].endswith(f"_{reasoning}"):
            yield "an item is without its reasoning item"
