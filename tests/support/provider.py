"""A stand-in for the five providers' HTTP APIs, which rejects what they reject.

Its model reads a book: it calls the tool `read` with {"chapter": n} for each chapter in turn, then says "Done.".
`python -m tests.support.provider` prints its address and serves until it is stopped. GET /stats tells what it saw.
"""

import argparse
import json
import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

from tests.support import rules
from tests.support.dialects import DIALECTS, Call, Thought

ROUTES = {
    r".*/chat/completions": "openai_chat",
    r".*/responses": "openai_responses",
    r".*/messages": "anthropic",
    r".*/models/(.+):generateContent": "gemini",
    r"/model/(.+)/converse": "bedrock",
}
OVERFLOWS = {
    "openai_chat": "This model's maximum context length is {limit} tokens. However, you requested {tokens} tokens.",
    "openai_responses": "Your input exceeds the context window of this model.",
    "anthropic": "prompt is too long: {tokens} tokens > {limit} maximum",
    "gemini": "The input token count ({tokens}) exceeds the maximum number of tokens allowed ({limit}).",
    "bedrock": "Input is too long for requested model.",
}


class Provider(ThreadingHTTPServer):
    def __init__(self, window=20_000, chapters=30, hidden_tokens=0):
        super().__init__(("127.0.0.1", 0), Handler)
        self.window, self.chapters, self.hidden_tokens = window, chapters, hidden_tokens
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.stats = {"answered": 0, "overflows": 0, "rejections": [], "peak_tokens": 0}
        self.last_request = None

    def answer(self, format, request, model):
        """The status and the body."""
        self.last_request = request
        tokens = self.hidden_tokens + len(json.dumps(request, ensure_ascii=False)) // 5
        if broken := list(rules.violations(format, request, model)):
            self.stats["rejections"] += broken
            return 400, _error(f"Invalid request: {broken[0]}.")
        if tokens > self.window:
            self.stats["overflows"] += 1
            return 400, _error(OVERFLOWS[format].format(tokens=tokens, limit=self.window))
        self.stats["answered"] += 1
        self.stats["peak_tokens"] = max(self.stats["peak_tokens"], tokens)
        read = [call["chapter"] for summary in rules.summaries(format, request) for call in summary.arguments]
        chapter = int(max(read, default=0)) + 1
        calls = [Call(f"call_{chapter}", "read", {"chapter": chapter})] if chapter <= self.chapters else []
        thinks = format == "gemini" or any(name in model for name in rules.BOUND_MODELS)
        thought = Thought(f"Next is chapter {chapter}.", rules.sign(format, request)) if thinks else None
        return 200, _reply(
            format, DIALECTS[format].output("" if calls else "Done.", calls, thought), model, tokens, bool(calls)
        )


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        self._send(200, json.dumps(self.server.stats))

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        path = unquote(self.path.partition("?")[0])
        match, format = next((found, name) for route, name in ROUTES.items() if (found := re.fullmatch(route, path)))
        status, body = self.server.answer(format, request, match[1] if match.groups() else request["model"])
        if status == 200 and request.get("stream"):
            events = _chat_events(body) if format == "openai_chat" else _anthropic_events(body)
            self._send(status, "".join(events), "text/event-stream")
        else:
            self._send(status, json.dumps(body))

    def _send(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        self.send_header("Content-Length", str(len(text.encode())))
        if status == 400:
            self.send_header("x-amzn-ErrorType", "ValidationException")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


def _error(message):
    detail = {"type": "invalid_request_error", "code": 400, "status": "INVALID_ARGUMENT", "message": message}
    return {"type": "error", "error": detail, "message": message}


def _reply(format, messages, model, tokens, has_calls):
    common, stop = {"id": "reply_1", "model": model}, "tool_use" if has_calls else "end_turn"
    match format:
        case "openai_chat":
            choice = {"index": 0, "message": messages[0], "finish_reason": "tool_calls" if has_calls else "stop"}
            usage = {"prompt_tokens": tokens, "completion_tokens": 9, "total_tokens": tokens + 9}
            return common | {"object": "chat.completion", "created": 0, "choices": [choice], "usage": usage}
        case "openai_responses":
            usage = {"input_tokens": tokens, "output_tokens": 9, "total_tokens": tokens + 9}
            return common | {
                "object": "response",
                "created_at": 0,
                "status": "completed",
                "output": messages,
                "usage": usage,
            }
        case "anthropic":
            usage = {"input_tokens": 5, "cache_read_input_tokens": tokens - 5, "output_tokens": 9}
            return (
                common | messages[0] | {"type": "message", "stop_reason": stop, "stop_sequence": None, "usage": usage}
            )
        case "gemini":
            usage = {"promptTokenCount": tokens, "candidatesTokenCount": 9, "totalTokenCount": tokens + 9}
            return {"candidates": [{"content": messages[0], "finishReason": "STOP"}], "usageMetadata": usage}
    usage = {"inputTokens": tokens, "outputTokens": 9, "totalTokens": tokens + 9}
    return {"output": {"message": messages[0]}, "stopReason": stop, "usage": usage, "metrics": {"latencyMs": 1}}


def _chat_events(reply):
    choice, chunk = reply["choices"][0], reply | {"object": "chat.completion.chunk", "usage": None}
    delta = dict(choice["message"])
    if "tool_calls" in delta:
        delta["tool_calls"] = [call | {"index": place} for place, call in enumerate(delta["tool_calls"])]
    for change in (
        {"choices": [{"index": 0, "delta": delta, "finish_reason": None}]},
        {"choices": [{"index": 0, "delta": {}, "finish_reason": choice["finish_reason"]}]},
        {"choices": [], "usage": reply["usage"]},
    ):
        yield f"data: {json.dumps(chunk | change)}\n\n"
    yield "data: [DONE]\n\n"


def _anthropic_events(reply):
    events = [("message_start", {"message": reply | {"content": [], "stop_reason": None}})]
    for index, block in enumerate(reply["content"]):
        if block["type"] == "tool_use":
            start, deltas = {"input": {}}, [{"type": "input_json_delta", "partial_json": json.dumps(block["input"])}]
        else:
            fields = ("thinking", "signature") if block["type"] == "thinking" else ("text",)
            start, deltas = dict.fromkeys(fields, ""), [{"type": f"{name}_delta", name: block[name]} for name in fields]
        events.append(("content_block_start", {"index": index, "content_block": block | start}))
        events += [("content_block_delta", {"index": index, "delta": delta}) for delta in deltas]
        events.append(("content_block_stop", {"index": index}))
    end = {"stop_reason": reply["stop_reason"], "stop_sequence": None}
    events += [("message_delta", {"delta": end, "usage": {"output_tokens": 9}}), ("message_stop", {})]
    return [f"event: {kind}\ndata: {json.dumps({'type': kind} | data)}\n\n" for kind, data in events]


@contextmanager
def running_provider(**options):
    with Provider(**options) as provider:
        threading.Thread(target=provider.serve_forever, kwargs={"poll_interval": 0.02}, daemon=True).start()
        try:
            yield provider
        finally:
            provider.shutdown()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--window", type=int, default=20_000, help="the most tokens that it takes")
    parser.add_argument("--chapters", type=int, default=30)
    parser.add_argument("--hidden-tokens", type=int, default=0, help="counted, though the request does not show them")
    with Provider(**vars(parser.parse_args())) as stand_in:
        print(stand_in.url, flush=True)
        stand_in.serve_forever()
