"""The real server, Valkey and `helm test` command, each run with what the installed chart gives its pod."""

import json
import re
import secrets
from urllib.request import ProxyHandler, build_opener

import grpc
import pytest
from google.protobuf import json_format
from grpc_health.v1 import health_pb2, health_pb2_grpc

from fitcontext import Client, FitContextError, Tls
from fitcontext.v1.context_service_pb2 import FitContextResponse
from tests.deploy.certificates import issue
from tests.deploy.cluster import RELEASE
from tests.deploy.node import Node
from tests.deploy.processes import CommandFailed, eventually, run

FITTED = re.compile(r"KEEP_\w+: \d{4} tokens became \d{2,3}, for a budget of 1000\n")
HELLO = {"model": "gpt-4o", "messages": [{"role": "user", "content": "Hello"}]}
TLS = {"enabled": True, "existingSecret": "server"}


@pytest.fixture
def node(namespace, tmp_path):
    with Node(namespace, tmp_path) as started:
        yield started


@pytest.fixture
def certificates(namespace, tmp_path):
    """The Secrets `server` and `caller`, from different authorities, with their files in folders of those names."""
    namespace.put_secret("server", issue(tmp_path / "server", f"fitcontext.{namespace.name}.svc"))
    namespace.put_secret("caller", issue(tmp_path / "caller", "caller"))


def follow_the_notes(node):
    """Runs the first call that the notes show, with the server's own port in place of the forwarded one."""
    notes = node.namespace.helm("get", "notes", RELEASE)
    script = re.split(r"^In another.*:$", notes, flags=re.MULTILINE)[1].replace("127.0.0.1:50051", node.address("grpc"))
    answer = run("bash", "-euc", script, env=node.namespace.env, cwd=node.folder)
    return json.loads(json_format.Parse(answer, FitContextResponse()).fit.request_json)


def probe_answers(node):
    [container] = node.namespace.pods("server")[0]["spec"]["containers"]
    answers = []
    for kind in ("startup", "readiness", "liveness"):
        probe = container[f"{kind}Probe"]["grpc"]
        with grpc.insecure_channel(f"127.0.0.1:{node.ports[probe['port']]}") as channel:
            request = health_pb2.HealthCheckRequest(service=probe["service"])
            status = health_pb2_grpc.HealthStub(channel).Check(request, timeout=30).status
            answers.append(health_pb2.HealthCheckResponse.ServingStatus.Name(status))
    return answers


def refusal(node, **options):
    with Client(node.address("grpc"), retries=0, **options) as client, pytest.raises(FitContextError) as refused:
        client.estimate_texts(["Hello"])
    return refused.value.reason


def test_the_defaults_serve_only_the_holder_of_the_token(namespace, node):
    namespace.install()
    node.start_server()
    assert probe_answers(node) == ["SERVING"] * 3
    assert FITTED.fullmatch(node.run_helm_test())
    assert follow_the_notes(node) == HELLO
    assert refusal(node) == "UNAUTHENTICATED"
    with build_opener(ProxyHandler({})).open(f"http://{node.address('metrics')}/metrics", timeout=30) as page:
        assert "fitcontext.v1.ContextService/FitContext" in page.read().decode()

    namespace.put_secret("fitcontext-token", {"token": secrets.token_hex(24)})  # Only the test's pod will see it.
    with pytest.raises(CommandFailed, match="UNAUTHENTICATED"):
        node.run_helm_test()


def test_tls_with_named_callers_and_two_workers(namespace, node, certificates):
    current, expired = secrets.token_hex(24), secrets.token_hex(24)
    namespace.put_secret("callers", {"all.txt": f"# Agents\n\nsupport {current}\n"})
    namespace.install(
        {
            "tls": TLS,
            "auth": {"token": {"existingSecret": "callers", "key": "all.txt"}},
            "service": {"port": 443},
            "server": {"workers": 2},
            "resources": {"limits": {"memory": "3Gi"}},
        }
    )
    node.start_server()
    assert probe_answers(node) == ["SERVING"] * 3
    assert follow_the_notes(node) == HELLO
    assert refusal(node, token=current) == "UNAVAILABLE"

    namespace.put_secret("callers", {"all.txt": f"support {expired} 2020-01-01\nsupport {current}\n"})
    assert FITTED.fullmatch(node.run_helm_test())
    assert not list(node.folder.glob("fitcontext-test/**/tls.key")), "the test's pod got the server's key"


def test_mutual_tls_with_no_token(namespace, node, certificates):
    namespace.install(
        {
            "tls": TLS | {"clientCaSecret": "caller"},
            "auth": {"token": {"enabled": False}},
            "tests": {"clientSecret": "caller"},
        }
    )
    node.start_server()
    assert probe_answers(node) == ["SERVING"] * 3
    assert FITTED.fullmatch(node.run_helm_test())
    for suffix in ("crt", "key"):
        (node.folder / f"client.{suffix}").symlink_to(f"caller/tls.{suffix}")
    assert follow_the_notes(node) == HELLO
    assert refusal(node, tls=Tls(node.folder / "server" / "ca.crt")) == "UNAVAILABLE"


def test_the_server_fills_the_bundled_valkey_behind_a_password(namespace, node):
    password = "--a \"b\" 'c' $(d) `e` \\f"
    namespace.put_secret("cache", {"word": f"{password}\n"})
    namespace.install({"valkey": {"enabled": True, "password": {"existingSecret": "cache", "key": "word"}}})
    node.start_valkey()
    node.start_server()
    assert FITTED.fullmatch(node.run_helm_test())

    cli = ["valkey-cli", "-h", "127.0.0.1", "-p", node.ports[6379]]
    assert run(*cli, "dbsize").startswith("NOAUTH")
    assert run(*cli, "-a", password, "config", "get", "maxmemory").split() == ["maxmemory", str(256 * 2**20)]
    eventually(lambda: int(run(*cli, "-a", password, "dbsize")) > 0)


def test_an_extra_model_counts_with_a_mounted_tokenizer(namespace, node):
    words = {"type": "WordLevel", "vocab": {"<unk>": 0}, "unk_token": "<unk>"}
    tokenizer = {"version": "1.0", "added_tokens": [], "pre_tokenizer": {"type": "WhitespaceSplit"}, "model": words}
    node.claims["files"] = {"words/tokenizer.json": json.dumps(tokenizer)}
    namespace.install(
        {
            "auth": {"token": {"enabled": False}, "allowUnauthenticated": True},
            "models": [{"match": r"^ours-\d+$", "tokenizer": "words", "request_tokens": 1000, "message_tokens": 100}],
            "tokenizers": {
                "files": {"words": "words/tokenizer.json"},
                "volume": {"persistentVolumeClaim": {"claimName": "files"}},
                "memoryEach": "10Mi",
            },
        }
    )
    node.start_server()
    assert FITTED.fullmatch(node.run_helm_test())
    with Client(node.address("grpc")) as client:
        body = {"model": "ours-7", "messages": [{"role": "user", "content": "three antidisestablishmentarian words"}]}
        estimate = client.estimate(body, format="openai_chat")
    assert (estimate.tokenizer, estimate.tokens) == ("words", 1103)
