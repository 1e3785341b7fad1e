"""The chart, through a real API server that enforces the restricted Pod Security level."""

import json
import re

import pytest
import yaml

from tests.deploy.cluster import CHART, objects
from tests.deploy.processes import CommandFailed

PRODUCTION = yaml.safe_load((CHART / "values-production.yaml").read_text())
ON = {"enabled": True}
TLS = {"enabled": True, "existingSecret": "server"}
ALWAYS = {"Deployment/fitcontext", "Service/fitcontext"}
TOKEN, TEST = {"Secret/fitcontext-token"}, {"Pod/fitcontext-test"}
USUAL = ALWAYS | TOKEN | TEST
VALKEY = {"Deployment/fitcontext-valkey", "Service/fitcontext-valkey"}

# Each switch, and the objects that it must give.
SWITCHES = {
    "defaults": ({}, USUAL),
    "own token": ({"auth": {"token": {"existingSecret": "callers", "key": "1"}}}, ALWAYS | TEST),
    "no authentication": ({"auth": {"token": {"enabled": False}, "allowUnauthenticated": True}}, ALWAYS | TEST),
    "tls": ({"tls": TLS}, USUAL),
    "mutual tls": ({"tls": TLS | {"clientCaSecret": "callers"}, "tests": {"clientSecret": "test"}}, USUAL),
    "autoscaler": ({"autoscaling": ON}, USUAL | {"HorizontalPodAutoscaler/fitcontext"}),
    "disruption budget": (
        {"podDisruptionBudget": ON | {"maxUnavailable": "25%"}},
        USUAL | {"PodDisruptionBudget/fitcontext"},
    ),
    "network policy": ({"networkPolicy": ON}, USUAL | {"NetworkPolicy/fitcontext"}),
    "bundled valkey": ({"valkey": ON}, USUAL | VALKEY | {"Secret/fitcontext-valkey"}),
    "bundled valkey, own password": ({"valkey": ON | {"password": {"existingSecret": "cache"}}}, USUAL | VALKEY),
    "external valkey": ({"valkey": ON | {"externalUrl": "rediss://cache.example:6380/2"}}, USUAL),
    "models and tokenizers": (
        {
            "models": [{"match": "^ours", "tokenizer": "ours"}],
            "tokenizers": {"files": {"ours": "a.json"}, "volume": {"persistentVolumeClaim": {"claimName": "files"}}},
            "resources": {"limits": {"memory": "2Gi"}},
        },
        USUAL | {"ConfigMap/fitcontext-models"},
    ),
    "no test, no delay": ({"tests": {"enabled": False}, "draining": {"delaySeconds": 0}}, ALWAYS | TOKEN),
    "longest name": (
        {"fullnameOverride": "n" * 70, "valkey": ON},
        {name.replace("fitcontext", "n" * 55) for name in USUAL | VALKEY | {"Secret/fitcontext-valkey"}},
    ),
    "passed through": (
        {
            "image": {"repository": "registry.example/fitcontext", "digest": f"sha256:{'0' * 64}"},
            "imagePullSecrets": [{"name": "registry"}],
            "service": {"type": "LoadBalancer", "port": 443, "annotations": {"internal": "true"}},
            "otel": {"OTEL_TRACES_SAMPLER_ARG": 0.1},
            "extraEnv": [{"name": "POD", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}],
            "extraVolumes": [{"name": "roots", "configMap": {"name": "roots"}}],
            "extraVolumeMounts": [{"name": "roots", "mountPath": "/etc/roots"}],
            "podAnnotations": {"scrape": "true"},
            "podLabels": {"team": "7", "app.kubernetes.io/component": "ignored"},
            "affinity": {"podAntiAffinity": {}},
            "priorityClassName": "high",
            "nodeSelector": {"pool": "agents"},
            "tolerations": [{"key": "agents", "operator": "Exists"}],
        },
        USUAL,
    ),
}


@pytest.fixture(scope="module")
def gate(cluster):
    """Dry runs leave nothing behind, so they can share a namespace."""
    return cluster.new_restricted()


@pytest.mark.parametrize(("values", "expected"), SWITCHES.values(), ids=SWITCHES)
def test_each_switch_is_admitted(gate, values, expected):
    gate.helm("lint", "--strict", CHART, "--values", "-", stdin=json.dumps(values))
    manifests = gate.render(values)
    assert objects(manifests).keys() == expected
    gate.admit(manifests)


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"podSecurityContext": {"runAsNonRoot": False}}, "violate PodSecurity .*runAsNonRoot"),
        ({"securityContext": {"readOnlyRootFileSystem": True}}, "unknown field .*readOnlyRootFileSystem"),
    ],
)
def test_the_gate_can_fail(gate, values, complaint):
    manifests = gate.render(values | {"tests": {"enabled": False}})
    with pytest.raises(CommandFailed, match=complaint):
        gate.admit(manifests)


def test_a_bare_install_creates_a_pod(namespace):
    namespace.helm("install", "bare", CHART)
    [pod] = namespace.pods("server")
    [container] = pod["spec"]["containers"]
    assert container["image"] == "localhost/fitcontext:0.1.0"
    assert container["securityContext"]["readOnlyRootFilesystem"] is True
    assert container["lifecycle"] == {"preStop": {"sleep": {"seconds": 5}}}
    assert pod["spec"]["terminationGracePeriodSeconds"] == 30
    assert pod["spec"]["enableServiceLinks"] is False
    assert [volume["name"] for volume in pod["spec"]["volumes"]] == ["tmp", "token"]
    assert not any("subPath" in mount for mount in container["volumeMounts"])


def test_an_upgrade_keeps_the_secrets_and_each_install_has_its_own(cluster, namespace):
    def secrets(of):
        return [of.secret("fitcontext-token")["token"], of.secret("fitcontext-valkey")["password"]]

    namespace.install({"valkey": ON})
    first = secrets(namespace)
    assert all(re.fullmatch("[A-Za-z0-9]{48}", each) for each in first)
    namespace.install({"valkey": ON, "replicaCount": 2})
    assert len(namespace.pods("server", 2)) == 2
    assert secrets(namespace) == first

    other = cluster.new_restricted()
    other.install({"valkey": ON})
    assert len({*first, *secrets(other)}) == 4


def test_an_upgrade_keeps_a_token_that_was_rotated_by_hand(namespace):
    namespace.install()
    namespace.kubectl("patch", "secret", "fitcontext-token", "--patch", '{"stringData": {"token": "rotated"}}')
    namespace.install({"replicaCount": 2})
    assert namespace.secret("fitcontext-token") == {"token": "rotated"}


def test_production_installs_and_each_selector_finds_its_own_pods(service_monitor_crd, namespace):
    namespace.helm("lint", "--strict", CHART, "--values", CHART / "values-production.yaml")
    manifests = namespace.render(PRODUCTION)
    namespace.admit(manifests)
    namespace.install(PRODUCTION)
    pods = [*namespace.pods("server"), *namespace.pods("valkey"), namespace.helm_test_pod()]
    services = namespace.get("services")["items"]
    spec = {name: each.get("spec") for name, each in objects(manifests).items()}

    def chosen(labels, among=pods):
        found = [each["metadata"]["labels"] for each in among]
        return [each["app.kubernetes.io/component"] for each in found if labels.items() <= each.items()]

    assert chosen(spec["Service/fitcontext"]["selector"]) == ["server"]
    assert chosen(spec["Service/fitcontext-metrics"]["selector"]) == ["server"]
    assert chosen(spec["Service/fitcontext-valkey"]["selector"]) == ["valkey"]
    assert chosen(spec["PodDisruptionBudget/fitcontext"]["selector"]["matchLabels"]) == ["server"]
    assert chosen(spec["ServiceMonitor/fitcontext-metrics"]["selector"]["matchLabels"], services) == ["metrics"]
    assert chosen(pods[0]["spec"]["topologySpreadConstraints"][0]["labelSelector"]["matchLabels"]) == ["server"]
    assert "replicas" not in spec["Deployment/fitcontext"]

    for name, guarded, port, admitted in [
        ("fitcontext", "server", "grpc", "test"),
        ("fitcontext-valkey", "valkey", "valkey", "server"),
    ]:
        policy = spec[f"NetworkPolicy/{name}"]
        [[peer]] = [rule["from"] for rule in policy["ingress"] if rule["ports"] == [{"port": port}]]
        assert chosen(policy["podSelector"]["matchLabels"]) == [guarded]
        assert chosen(peer["podSelector"]["matchLabels"]) == [admitted]
