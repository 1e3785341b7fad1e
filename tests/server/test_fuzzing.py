"""Damaged requests and cursors get an answer or a refusal, and never an internal error.

FUZZ_ROUNDS in the environment makes a longer run.
"""

import json
import os
import random
from base64 import urlsafe_b64decode, urlsafe_b64encode
from collections import Counter
from zlib import crc32

import grpc
import pytest
from google.protobuf import json_format
from msgspec import msgpack

from fitcontext.v1 import context_service_pb2 as pb
from tests.server.harness import FIT, PATIENCE, SERVICE, connect, reason_of, watched_server
from tests.support.dialects import DIALECTS, JSON_DIALECTS
from tests.support.simulation import MARKER, Agent

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "200"))
ODD_VALUES = [
    None,
    True,
    0,
    -1,
    2**70,
    1.5e300,
    "",
    "\ud800",
    "data:",
    "data:image/png;base64,!",
    [],
    {},
    [None],
    [[]],
    [{}],
    {"type": []},
]
ODD_NUMBERS = [0, 1, 2, 7, 2**31 - 1, 2**31, 2**46, 2**46 + 1, 2**64 - 1, -1, None, 0.5, "", []]


class Fuzzer:
    def __init__(self, server, channel, format, purpose):
        self.server, self.channel, self.format = server, channel, format
        self.random, self.outcomes = random.Random(f"{format} {purpose}"), Counter()

    def history(self, steps):
        agent = Agent(self.format, self.random.randrange(1000), binds=self.random.random() < 0.5)
        agent.text = lambda *sizes: f"{MARKER} " + "word " * min(agent.random.choice(sizes), 200)
        requests = []
        for _ in range(steps):
            agent.answer(agent.request())
            requests.append(agent.request())
        return requests

    def request(self, body, is_plain=False, **fields):
        request = pb.FitContextRequest(conversation={"format": f"FORMAT_{self.format.upper()}"}, **fields)
        conversation, key = request.conversation, DIALECTS[self.format].key
        if self.format == "typed":
            entries = [{"message": message} for message in body["messages"]]
            json_format.ParseDict({"model": body["model"], "tools": body["tools"], "entries": entries}, conversation)
        elif is_plain or not isinstance(body.get(key), list):
            conversation.request_json = json.dumps(body)
        else:
            conversation.envelope = json.dumps({name: value for name, value in body.items() if name != key}).encode()
            conversation.entries.extend(pb.Entry(json=json.dumps(message).encode()) for message in body[key])
        return request

    def policy(self):
        choose = self.random.choice
        policy = pb.Policy(preset=choose([0, 1, 2]), agent_notice=choose([False, True]))
        if choose([False, False, True]):
            policy.pinned_indexes.append(choose([0, 2, 5, 10**6]))
            setattr(policy, choose(["free_share", "keep_results_share", "keep_earliest_share"]), choose([0, 1, 0.9]))
            setattr(
                policy, choose(["max_media_count", "max_request_bytes", "extra_tokens"]), choose([0, 3_000, 2**31 - 1])
            )
        return policy

    def send(self, request, path=FIT):
        body = request if isinstance(request, bytes) else request.SerializeToString()
        try:
            answer = self.channel.unary_unary(path)(body, timeout=PATIENCE)
        except grpc.RpcError as error:
            self.outcomes[reason := reason_of(error)] += 1
            assert reason not in ("INTERNAL", error.code().name), (self.server.logged("a call failed")[-1:], body)
            assert MARKER not in error.details()
            return None
        self.outcomes["OK"] += 1
        fit = pb.FitContextResponse.FromString(answer).fit if path == FIT else pb.Fit()
        assert fit.tokens <= getattr(request, "budget", fit.tokens)
        return fit

    def with_damaged_values(self, original):
        value = json.loads(json.dumps(original))
        for _ in range(self.random.choice([1, 1, 2, 5])):
            places = list(places_in(value))
            (parent, key), (donor, donor_key) = self.random.choices(places, k=2)
            borrowed = json.loads(json.dumps(donor[donor_key]))
            match self.random.randrange(5):
                case 0:
                    del parent[key]
                case 1:
                    parent[key] = borrowed
                case 2 if isinstance(parent, list):
                    parent.insert(key, borrowed)
                case 2:
                    parent[str(donor_key)] = borrowed
                case _:
                    parent[key] = json.loads(json.dumps(self.random.choice(ODD_VALUES)))
        return value

    def with_damaged_fields(self, message):
        places = list(fields_in(message))
        for owner, field in self.random.choices(places, k=self.random.choice([1, 2, 5])):
            odd = {
                str: ["", "{", "[1]", "image/png"],
                bytes: [b"", bytes(32), b"\x89PNG"],
                int: [0, -1, 3, 99, 2**31 - 1],
            }
            if values := odd.get(type(getattr(owner, field.name))):
                setattr(owner, field.name, self.random.choice(values))
            else:
                owner.ClearField(field.name)
        return message

    def with_damaged_bytes(self, original):
        data = bytearray(original)
        for _ in range(self.random.choice([1, 1, 3])):
            at = self.random.randrange(len(data))
            data[at : at + self.random.choice([1, 1, 1, 0, 9])] = self.random.choice(
                [self.random.randbytes(1), b'"', b"7", b"\\"]
            )
        return bytes(data)

    def forged(self, cursor):
        """With a valid checksum, and the hashes that tie it to its history left alone."""
        version, _, text = cursor.partition(".")
        values = msgpack.decode(urlsafe_b64decode(text + "==")[:-4])
        places = [
            (parent, key) for parent, key in places_in(values) if isinstance(parent[key], int) and parent[key] < 2**40
        ]
        for parent, key in self.random.sample(places, self.random.choice([1, 1, 2, 4])):
            near = [max(parent[key] + self.random.randint(-3, 3), 0), self.random.randrange(30)]
            parent[key] = self.random.choice(near if self.random.random() < 0.7 else ODD_NUMBERS)
        packed = msgpack.encode(values)
        return f"{version}.{urlsafe_b64encode(packed + crc32(packed).to_bytes(4)).rstrip(b'=').decode()}"


def places_in(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places_in(value[key])


def fields_in(message):
    for field, value in message.ListFields():
        yield message, field
        if field.message_type:
            for inner in [value] if hasattr(value, "ListFields") else value:
                yield from fields_in(inner)


@pytest.fixture(scope="module")
def fuzzer_for():
    with watched_server("--log-level", "error") as server, connect(server.target) as channel:
        yield lambda format, purpose: Fuzzer(server, channel, format, purpose)


@pytest.mark.parametrize("mode", ["plain", "delta"])
@pytest.mark.parametrize("format", JSON_DIALECTS)
def test_damaged_json(fuzzer_for, format, mode):
    fuzzer = fuzzer_for(format, mode)
    bodies = [fuzzer.history(4)[-1] for _ in range(ROUNDS // 20)]
    for body in bodies * 20:
        budget = fuzzer.random.choice([500, 1_000, 2_500, 100_000])
        fuzzer.send(
            fuzzer.request(fuzzer.with_damaged_values(body), mode == "plain", budget=budget, policy=fuzzer.policy())
        )
    assert min(fuzzer.outcomes["OK"], fuzzer.outcomes["MALFORMED"]) > ROUNDS / 20


@pytest.mark.parametrize("format", DIALECTS)
def test_damaged_protobuf(fuzzer_for, format):
    fuzzer = fuzzer_for(format, "protobuf")
    bodies = [fuzzer.history(3)[-1] for _ in range(ROUNDS // 40)]
    for number, body in enumerate(bodies * 14):
        request = fuzzer.request(
            body,
            number % 3 == 0,
            budget=900 + 700 * (number % 5),
            policy=fuzzer.policy(),
            last_usage_json='{"input_tokens": 9}',
        )
        fuzzer.send(fuzzer.with_damaged_bytes(request.SerializeToString()))
        fuzzer.send(fuzzer.with_damaged_fields(request))
        fuzzer.send(pb.EstimateTokensRequest(conversation=request.conversation), f"/{SERVICE}/EstimateTokens")
    assert min(fuzzer.outcomes["OK"], fuzzer.outcomes["MALFORMED"]) > ROUNDS / 20


@pytest.mark.parametrize("format", DIALECTS)
def test_damaged_and_forged_cursors(fuzzer_for, format):
    fuzzer, statuses = fuzzer_for(format, "cursor"), Counter()
    feedback = [
        {},
        {},
        {"last_input_tokens": 1},
        {"last_input_tokens": 2**31 - 1},
        {"last_overflow_text": "prompt is too long"},
    ]
    for _ in range(ROUNDS // 40):
        *_, earlier, _, later = fuzzer.history(12)
        options = {"budget": fuzzer.random.choice([1_500, 2_500]), "policy": fuzzer.policy()}
        if not (genuine := fuzzer.send(fuzzer.request(earlier, **options))):
            continue
        requests = [fuzzer.request(body, **options) for body in (earlier, later)]
        for number in range(40):
            damaged = fuzzer.with_damaged_bytes(genuine.cursor.encode()).decode(errors="replace")
            cursor = fuzzer.forged(genuine.cursor) if number % 8 else damaged
            request = pb.FitContextRequest(cursor=cursor, **fuzzer.random.choice(feedback))
            request.MergeFrom(fuzzer.random.choice(requests))
            if fit := fuzzer.send(request):
                statuses[fit.cursor_status] += 1
    assert min(statuses[pb.CURSOR_STATUS_USED], statuses[pb.CURSOR_STATUS_MISMATCH]) > ROUNDS / 50
