import json
import random
from hashlib import sha256

import pytest
import trustme

from fitcontext import Client
from fitcontext.v1 import context_service_pb2 as pb
from fitcontext.v1.context_service_pb2_grpc import ContextServiceStub
from fitcontext_service.cache.valkey import ValkeyStore
from tests.deploy.processes import free_ports
from tests.deploy.valkey_server import PASSWORD, running_valkey
from tests.server.harness import PATIENCE, chat_body, connect, eventually, failed_start, watched_server
from tests.support.dialects import DIALECTS
from tests.support.simulation import MARKER, Agent

ENTRIES = {f"key {number}".encode(): f"value {number}".encode() for number in range(2_500)}
MESSAGES = [json.dumps(message).encode() for message in chat_body(rounds=10)["messages"]]


@pytest.fixture
def valkey(tmp_path):
    with running_valkey(tmp_path) as server:
        yield server


@pytest.fixture
def store(valkey):
    store = ValkeyStore(valkey.url, valkey.password_file, ttl_seconds=6_000, read_seconds=PATIENCE)
    store.put_many(ENTRIES)
    eventually(lambda: store.counts["written"] == len(ENTRIES))
    yield store
    store.close()


def read_all(store):
    return store.get_many(list(ENTRIES))


def estimate(server, *, by_digest, token="any"):
    entries = [{"sha256": sha256(message).digest()} if by_digest else {"json": message} for message in MESSAGES]
    request = pb.EstimateTokensRequest(
        conversation={"format": "FORMAT_OPENAI_CHAT", "envelope": b"{}", "entries": entries}
    )
    with connect(server.target) as channel:
        metadata = [("authorization", f"Bearer {token}")]
        return ContextServiceStub(channel).EstimateTokens(request, metadata=metadata, timeout=PATIENCE)


def wait_for_writes(server, count):
    eventually(lambda: server.metric("fitcontext_valkey_entries_total", outcome="written") == count)


def test_entries_expire_and_are_read_in_batches(valkey, store):
    assert read_all(store) == list(ENTRIES.values())
    assert store.get_many([b"absent", b"key 7"]) == [None, b"value 7"]
    assert all(5_000 < valkey.client.ttl(key) <= 6_000 for key in valkey.entries())
    commands = valkey.client.info("commandstats")
    assert commands["cmdstat_mget"]["calls"] < 30 and "cmdstat_get" not in commands


def test_rubbish_and_swapped_values_are_misses(valkey, store):
    rng, stored = random.Random(0), valkey.entries()
    keys = [b"fitcontext:" + key for key in ENTRIES]
    damage = [stored[keys[1]], stored[keys[0]], b"", stored[keys[3]][:-1], stored[keys[4]] + b"!", rng.randbytes(15)]
    valkey.client.mset(dict(zip(keys, damage, strict=False)))
    valkey.client.delete(keys[6])
    valkey.client.lpush(keys[6], "a list")
    assert read_all(store) == [None] * 7 + list(ENTRIES.values())[7:]
    assert store.counts["corrupt"] >= 6


@pytest.mark.parametrize(("fail", "recover"), [("freeze", "thaw"), ("kill", "start")])
def test_a_failed_valkey_is_left_alone_until_it_is_back(valkey, request, fail, recover):
    store = ValkeyStore(valkey.url, valkey.password_file, ttl_seconds=6_000, read_seconds=2)
    request.addfinalizer(store.close)
    getattr(valkey, fail)()
    assert store.get_many([b"key 1"]) == [None]
    assert store.is_down
    for _ in range(2_000):  # With a wait for each, this would take an hour.
        assert store.get_many([b"key 1"]) == [None]
        store.put_many({b"lost": b"value"})
    assert (store.counts["unread"], store.counts["unwritten"]) == (2_001, 2_000)

    getattr(valkey, recover)()
    eventually(lambda: store.put_many({b"later": b"value"}) or store.get_many([b"later"]) == [b"value"])
    assert valkey.client.keys() == [b"fitcontext:later"]


def test_a_full_valkey_is_still_read(valkey, store):
    valkey.client.config_set("maxmemory", 1)
    store.put_many({b"one more": b"value"})
    eventually(lambda: store.counts["unwritten"] == 1)
    assert not store.is_down
    assert read_all(store) == list(ENTRIES.values())


def test_the_password_can_be_rotated(valkey, store):
    valkey.client.config_set("requirepass", "another")
    valkey.client.client_kill_filter(_type="normal", skipme=True)
    eventually(lambda: store.get_many([b"key 1"]) == [None] and store.is_down)
    valkey.password_file.write_text("another")
    eventually(lambda: not store.is_down)
    assert read_all(store) == list(ENTRIES.values())


@pytest.mark.parametrize(("name", "is_trusted"), [("127.0.0.1", True), ("elsewhere.test", False)])
def test_tls_checks_the_name_of_the_server(valkey, tmp_path, name, is_trusted):
    authority, [port], ca_file, pem = trustme.CA(), free_ports(1), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(pem)
    valkey.kill()
    valkey.start("--tls-port", port, "--tls-cert-file", pem, "--tls-key-file", pem, "--tls-auth-clients", "no")
    store = ValkeyStore(f"rediss://127.0.0.1:{port}?ssl_ca_certs={ca_file}", valkey.password_file, 6_000, PATIENCE)
    store.put_many({b"key": b"value"})
    eventually(lambda: store.counts["written" if is_trusted else "unwritten"])
    store.close()
    assert valkey.client.dbsize() == is_trusted


def test_a_replica_uses_what_another_counted_but_only_for_the_same_caller(valkey, tmp_path):
    (tokens := tmp_path / "tokens").write_text("search one\nbilling two\n")
    flags = [*valkey.patient_flags, "--token-file", tokens]
    with watched_server(*flags) as first, watched_server(*flags) as second:
        assert estimate(second, by_digest=True, token="one").bodies_needed.indexes == list(range(21))
        counted = estimate(first, by_digest=False, token="one")
        wait_for_writes(first, len(MESSAGES) + 1)
        assert estimate(second, by_digest=True, token="one") == counted
        assert second.metric("fitcontext_valkey_entries_total", outcome="hit") == 21
        assert estimate(second, by_digest=True, token="two").bodies_needed.indexes == list(range(21))


def test_with_its_values_shuffled_a_replica_asks_for_the_bodies(valkey):
    with watched_server(*valkey.patient_flags) as first:
        counted = estimate(first, by_digest=False)
        wait_for_writes(first, len(MESSAGES) + 1)
    keys, values = zip(*valkey.entries().items(), strict=True)
    valkey.client.mset(dict(zip(keys, values[1:] + values[:1], strict=True)))
    with watched_server(*valkey.patient_flags) as second:
        assert estimate(second, by_digest=True).bodies_needed.indexes == list(range(21))
        assert second.metric("fitcontext_valkey_entries_total", outcome="corrupt") == 21
        assert estimate(second, by_digest=False) == counted


def test_no_text_of_a_conversation_is_stored(valkey):
    with watched_server(*valkey.patient_flags) as server, Client(server.target) as client:
        for format in DIALECTS:
            agent = Agent(format, 1, binds=False)
            for _ in range(12):
                agent.answer(agent.request())
            client.fit(agent.request(), format=format, budget=9_000, model=MARKER)
        call = {"id": MARKER, "type": "function", "function": {"name": MARKER, "arguments": MARKER}}
        messages = [
            {"role": "assistant", "name": MARKER, "tool_calls": [call]},
            {"role": "tool", "tool_call_id": MARKER},
        ]
        client.estimate({"model": MARKER, "messages": messages, "tools": [call]}, format="openai_chat")
        eventually(lambda: valkey.client.dbsize() > 140)
    assert MARKER not in repr(valkey.entries())


def test_a_wrong_password_fails_no_call_and_is_never_logged(valkey):
    url = f"redis://:wrong-{PASSWORD}@127.0.0.1:{valkey.port}"
    with watched_server(
        "--log-level", "debug", "--valkey-timeout-seconds", PATIENCE, env={"FITCONTEXT_VALKEY_URL": url}
    ) as server:
        assert len(estimate(server, by_digest=False).estimate.entry_tokens) == 21
        eventually(lambda: server.metric("fitcontext_valkey_down") == 1)
        eventually(lambda: server.logged("doing without Valkey after AuthenticationError"))
        assert PASSWORD not in server.log_file.read_text() + server.metrics_text()


@pytest.mark.parametrize("url", ["http://:{}@127.0.0.1", "redis://:{}@127.0.0.1:port", "redis://127.0.0.1?unknown={}"])
def test_a_bad_address_is_explained_and_not_quoted(url):
    line = failed_start("--valkey-url", url.format(PASSWORD))
    assert line == "fitcontext: valkey_url must be like redis://HOST:PORT/0, or rediss:// for TLS"
