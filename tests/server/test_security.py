import asyncio
import hashlib
import json

import grpc
import pytest
import trustme

from fitcontext import AsyncClient, Client, FitContextError, Tls, Unavailable
from fitcontext.v1 import context_service_pb2 as pb
from fitcontext.v1.context_service_pb2_grpc import ContextServiceStub
from fitcontext_service.rpc.server import lifecycle, ports
from fitcontext_service.rpc.server.security.auth import parse_tokens
from fitcontext_service.rpc.server.security.rotation import Rotating
from fitcontext_service.settings import ServerSettings
from tests.server.harness import (
    PATIENCE,
    SERVICE,
    HeldCall,
    chat_body,
    connect,
    eventually,
    failed_start,
    health_of,
    outcome,
    plain_request,
    reason_of,
    reflect,
    watched_server,
)

TOKENS = """\
# Comments and empty lines are skipped.

search secret-search
search secret-search-next 2999-01-01T00:00:00Z
billing secret-billing
retired secret-retired 2020-01-01
secret-first
secret-second
"""
METHODS = {
    "FitContext": plain_request(),
    "EstimateTokens": pb.EstimateTokensRequest(texts={"texts": ["hello"]}),
    "ClassifyError": pb.ClassifyErrorRequest(text="overloaded"),
}


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    (tokens := tmp_path_factory.mktemp("tokens") / "tokens").write_text(TOKENS)
    with watched_server("--token-file", tokens, "--log-level", "debug") as server:
        yield server
        assert "secret-" not in server.log_file.read_text() + server.metrics_text()


def cache_hits(target, seed=0, **options):
    with Client(target, **options) as client:
        return client.fit(chat_body(seed), format="openai_chat", budget=10_000).cache_hits


@pytest.mark.parametrize(
    "header",
    [
        None,
        "Bearer",
        "Bearer wrong",
        "Bearer secret-searc",
        "Bearer search",
        "Basic secret-search",
        "Bearer secret-retired",
    ],
)
def test_a_bad_credential_is_refused_on_every_method_but_health(guarded, header):
    headers = {"authorization": header} if header else {}
    with connect(guarded.target) as channel:
        for method, request in METHODS.items():
            assert outcome(channel, request, path=f"/{SERVICE}/{method}", **headers) == "UNAUTHENTICATED"
        with pytest.raises(grpc.RpcError) as refused:
            reflect(channel, tuple(headers.items()), list_services="")
        assert refused.value.code() is grpc.StatusCode.UNAUTHENTICATED
        assert health_of(channel) == "SERVING"


@pytest.mark.parametrize("header", ["Bearer secret-first", "bearer secret-search-next"])
def test_a_good_token_opens_every_method(guarded, header):
    with connect(guarded.target) as channel:
        for method, request in METHODS.items():
            assert outcome(channel, request, path=f"/{SERVICE}/{method}", authorization=header) == "OK"
        assert len(reflect(channel, [("authorization", header)], list_services="").list_services_response.service) == 3


def test_a_stranger_is_refused_before_the_request_is_sent(guarded):
    with connect(guarded.target) as channel:
        call = HeldCall(channel)
        assert reason_of(call.future.exception(PATIENCE)) == "UNAUTHENTICATED"
        call.cancel()


def test_one_caller_cannot_learn_what_another_has_sent(guarded):
    tokens = ["secret-search", "secret-search-next", "secret-billing", "secret-first", "secret-second", "secret-second"]
    assert [cache_hits(guarded.target, 1, token=token) for token in tokens] == [0, 7, 0, 0, 0, 7]

    def ask(token, **entry):
        conversation = {"format": "FORMAT_OPENAI_CHAT", "envelope": b"{}", "entries": [entry]}
        with connect(guarded.target) as channel:
            request = pb.EstimateTokensRequest(conversation=conversation)
            return ContextServiceStub(channel).EstimateTokens(request, metadata=[("authorization", f"Bearer {token}")])

    message = json.dumps({"role": "user", "content": "the merger is on"}).encode()
    digest, estimate = hashlib.sha256(message).digest(), ask("secret-search", json=message)
    assert ask("secret-search", sha256=digest) == estimate
    assert ask("secret-billing", sha256=digest) == ask("secret-billing", sha256=bytes(32))
    assert ask("secret-billing", sha256=digest).bodies_needed.indexes == [0]


def test_one_token_file_serves_both_sides_and_rotates(tmp_path):
    (token := tmp_path / "token").write_text("old\n")
    with (
        watched_server("--token-file", token) as server,
        connect(server.target) as channel,
        Client(server.target, token_file=token) as client,
    ):
        assert client.estimate_texts(["abcd"], tokenizer="script") == [1]
        token.write_text("")
        eventually(lambda: server.metric("fitcontext_credentials_stale") == 1)
        assert client.estimate_texts(["abcd"], tokenizer="script") == [1]
        token.write_text("new\n")
        eventually(lambda: outcome(channel, plain_request(), authorization="Bearer old") == "UNAUTHENTICATED")
        assert client.estimate_texts(["abcd"], tokenizer="script") == [1]
        assert server.metric("fitcontext_credentials_stale") == 0


def test_a_half_written_file_is_never_used(tmp_path):
    (file := tmp_path / "tokens").write_text("search old")
    tokens, names = Rotating(parse_tokens, file), []
    for content in ["billing", "billing new", "billing new"]:
        file.write_text(content)
        tokens.poll()
        names += [grant.caller.name for grant in tokens.value.values()]
    assert names == ["search", "search", "billing"]


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (b"# none\n", "holds no token"),
        (b"a hush\nb hush", "line 2 repeats"),
        (b"a b hush", "line 1 must end in an ISO 8601 time"),
        (b"a hush 2030-01-01 more", "line 1 must be TOKEN"),
        ("hushé".encode(), "in ASCII"),
        (b"hush\xff", "not UTF-8"),
    ],
)
def test_a_bad_token_file_is_explained_and_not_quoted(content, words):
    with pytest.raises(ValueError, match=words) as raised:
        parse_tokens(content)
    assert "hush" not in str(raised.value)


def test_the_client_does_not_quote_a_token_that_cannot_be_sent(guarded):
    with pytest.raises(FitContextError, match="one word") as raised:
        cache_hits(guarded.target, token="search hush\nbilling hush")
    assert (raised.value.reason, "hush" in str(raised.value)) == ("UNAUTHENTICATED", False)


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"host": "0.0.0.0"}, "--allow-unauthenticated"),
        ({"host": "::"}, "--allow-unauthenticated"),
        ({"host": "0.0.0.0", "tls_cert_file": "cert", "tls_key_file": "key"}, "--allow-unauthenticated"),
        (
            {"host": "0.0.0.0", "tls_cert_file": "cert", "tls_key_file": "key", "tls_client_ca_file": "ca"},
            "would listen",
        ),
        ({"host": "0.0.0.0", "token_file": "tokens"}, "would listen"),
        ({"host": "0.0.0.0", "allow_unauthenticated": True}, "would listen"),
        ({"host": "::1"}, "would listen"),
    ],
)
def test_listening_beyond_loopback_needs_authentication_or_leave(monkeypatch, given, words):
    def claim(*_):
        raise ValueError("would listen")  # No test opens a port beyond loopback, even if the guard is broken.

    monkeypatch.setattr(ports, "claim", claim)
    monkeypatch.setattr(lifecycle, "stop_signals", lambda: None)
    monkeypatch.setattr(lifecycle, "start_logging", lambda level: None)
    with pytest.raises(ValueError, match=words):
        lifecycle.serve(ServerSettings(**given))


def issue(authority, name, stem, **options):
    """Writes a certificate, its key and its authority beside `stem`."""
    files = Tls(*(stem.with_suffix(suffix) for suffix in (".ca", ".crt", ".key")))
    leaf = authority.issue_cert(name, **options)
    authority.cert_pem.write_to_path(files.ca_file)
    leaf.cert_chain_pems[0].write_to_path(files.cert_file)
    leaf.private_key_pem.write_to_path(files.key_file)
    return files


def tls_flags(files, mutual):
    flags = ["--tls-cert-file", files.cert_file, "--tls-key-file", files.key_file]
    return flags + ["--tls-client-ca-file", files.ca_file] * mutual


def test_tls_with_a_token(tmp_path):
    files = issue(trustme.CA(), "127.0.0.1", tmp_path / "server")
    other = issue(trustme.CA(), "127.0.0.1", tmp_path / "other")
    (token := tmp_path / "token").write_text("secret")

    async def count(target):
        async with AsyncClient(target, tls=Tls(files.ca_file), token_file=token) as client:
            return await client.estimate_texts(["abcd"], tokenizer="script")

    with watched_server(*tls_flags(files, False), "--token-file", token, "--health-port", 0) as server:
        assert asyncio.run(count(server.target)) == [1]
        with pytest.raises(FitContextError, match="needs a token"):
            cache_hits(server.target, tls=Tls(files.ca_file))
        for tls in (None, Tls(other.ca_file)):
            with pytest.raises(Unavailable):
                cache_hits(server.target, tls=tls, token="secret", retries=0)
        with connect(server.side_target("health_port")) as probe:
            assert health_of(probe) == "SERVING"
    assert "must be a matching pair" in failed_start(
        "--tls-cert-file", files.cert_file, "--tls-key-file", other.key_file
    )


def test_mutual_tls_names_the_caller_and_refuses_the_rest(tmp_path):
    authority = trustme.CA()
    files = issue(authority, "127.0.0.1", tmp_path / "server")
    callers = [issue(authority, f"{name}.test", tmp_path / name) for name in ("search", "billing")]
    expired = issue(
        authority, "search.test", tmp_path / "expired", not_after=trustme.DEFAULT_NOT_BEFORE.replace(year=2020)
    )
    foreign = issue(trustme.CA(), "search.test", tmp_path / "foreign")
    with watched_server(*tls_flags(files, True), "--log-level", "debug") as server:
        assert [cache_hits(server.target, tls=tls) for tls in callers * 2] == [0, 0, 7, 7]
        for tls in (Tls(files.ca_file), expired, Tls(files.ca_file, foreign.cert_file, foreign.key_file)):
            with pytest.raises(Unavailable):
                cache_hits(server.target, tls=tls, retries=0)
        assert [line["fitcontext.caller"] for line in server.logged("a call ended")] == [
            "search.test",
            "billing.test",
        ] * 2


def test_certificates_rotate_on_both_sides_with_no_restart(tmp_path):
    old, new = trustme.CA(), trustme.CA()
    files, mine = issue(old, "127.0.0.1", tmp_path / "server"), issue(old, "search.test", tmp_path / "client")
    left_behind = issue(old, "search.test", tmp_path / "left-behind")
    with watched_server(*tls_flags(files, True)) as server, Client(server.target, tls=mine) as made_before:
        files.key_file.write_text("half a key")
        eventually(lambda: server.logged("keeping the last good credentials"))
        assert cache_hits(server.target, tls=left_behind) == 0

        issue(new, "127.0.0.1", tmp_path / "server")
        issue(new, "search.test", tmp_path / "client")
        eventually(lambda: server.logged("credentials were read again"))
        assert made_before.estimate_texts(["abcd"], tokenizer="script") == [1]
        with pytest.raises(Unavailable):
            cache_hits(server.target, tls=Tls(mine.ca_file, left_behind.cert_file, left_behind.key_file), retries=0)
