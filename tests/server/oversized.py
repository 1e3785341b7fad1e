"""A request past each limit but that of size, with the name of the limit."""

from fitcontext.v1 import context_service_pb2 as pb
from tests.server.harness import plain_request

TURN = [{"role": "user", "content": "Go on."}, {"role": "assistant", "content": "Done."}]
PAST_A_LIMIT = [
    ("max_messages", lambda: plain_request({"messages": TURN * 125_001})),
    (
        "max_messages",
        lambda: pb.FitContextRequest(
            conversation={
                "format": "FORMAT_ANTHROPIC",
                "envelope": b"{}",
                "entries": [{"sha256": bytes(32 * 250_001)}],
            },
            budget=1,
        ),
    ),
    ("nesting", lambda: plain_request('{"messages":[{"role":"user","x":%s}]}' % ("[" * 201 + "]" * 201))),
    ("nesting", lambda: plain_request('{"messages":[%s]}' % ("[" * 2_000_000 + "]" * 2_000_000))),
]
