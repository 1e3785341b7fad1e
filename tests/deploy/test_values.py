"""What the chart makes of its values, and which it refuses."""

import json
import tomllib

import pytest

from fitcontext_service.settings import ServerSettings
from tests.deploy.cluster import objects
from tests.deploy.node import container_variables
from tests.deploy.processes import ROOT, CommandFailed

AWKWARD = "a \"quoted\" 'word', $(FITCONTEXT_PORT) $$ {{ .Release.Name }} \\d <&> é\n---\n[[model]]: # x"
ON = {"enabled": True}

REFUSED = [
    ({"replicas": 2}, "'replicas' not allowed"),
    ({"server": {"cachesize": "1Gi"}}, "'cachesize' not allowed"),
    ({"auth": {"token": {"existingsecret": "a"}}}, "'existingsecret' not allowed"),
    ({"models": [{"matches": "a"}]}, "missing property 'match'"),
    ({"resources": {"limits": {"memroy": "1Gi"}}}, "memroy"),
    ({"server": {"cacheSize": "256MiB"}}, "/server/cacheSize"),
    ({"otel": {"PYTHONPATH": "a"}}, "PYTHONPATH"),
    ({"valkey": ON | {"externalUrl": "redis://:password@cache.example"}}, "/valkey/externalUrl"),
    ({"valkey": {"externalUrl": "redis://cache.example"}}, "needs valkey.enabled"),
    ({"auth": {"token": {"enabled": False}}}, "anyone could call the server"),
    ({"tls": ON}, "needs tls.existingSecret"),
    ({"tls": {"clientCaSecret": "a"}}, "need tls.enabled"),
    ({"tls": ON | {"existingSecret": "a", "clientCaSecret": "b"}}, "set tests.clientSecret"),
    ({"tokenizers": {"files": {"a": "b"}, "memoryEach": "1Mi"}}, "needs tokenizers.volume"),
    ({"serviceMonitor": ON, "networkPolicy": ON}, "networkPolicy.scrapers"),
    ({"autoscaling": ON, "resources": {"requests": {"cpu": None}}}, "needs resources.requests.cpu"),
    ({"extraEnv": [{"name": "FITCONTEXT_WORKERS", "value": "8"}]}, "cannot hold FITCONTEXT_WORKERS"),
    ({"server": {"maxRequestSize": "129Mi"}}, "at least server.maxRequestSize"),
    ({"valkey": ON | {"maxMemory": "1Gi"}}, "valkey.resources.limits.memory must be at least 1536Mi"),
]


def server_variables(manifests):
    [container] = objects(manifests)["Deployment/fitcontext"]["spec"]["template"]["spec"]["containers"]
    return container_variables(container)


@pytest.mark.parametrize(("values", "complaint"), REFUSED, ids=[complaint for _, complaint in REFUSED])
def test_values_that_cannot_work_are_refused(render, values, complaint):
    with pytest.raises(CommandFailed, match=complaint):
        render(values)


@pytest.mark.parametrize(
    ("values", "mebibytes"),
    [
        ({}, 1184),
        ({"server": {"workers": 3}}, 3296),
        ({"server": {"cacheSize": "1.5Gi"}}, 2464),
        ({"server": {"cacheSize": 2**30}}, 1952),
        ({"server": {"maxInFlightSize": "1G"}}, 5313),
        ({"tokenizers": {"files": {"a": "a.json", "b": "b.json"}, "volume": {"configMap": {"name": "a"}}}}, 1584),
    ],
)
def test_the_memory_limit_must_cover_the_settings(render, values, mebibytes):
    render(values | {"resources": {"limits": {"memory": f"{mebibytes}Mi"}}})
    with pytest.raises(CommandFailed, match=f"resources.limits.memory must be at least {mebibytes}Mi"):
        render(values | {"resources": {"limits": {"memory": f"{mebibytes - 1}Mi"}}})


def test_the_defaults_are_the_servers_own_but_for_the_pod(render, monkeypatch):
    variables = server_variables(render())
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert {name.removeprefix("FITCONTEXT_").lower() for name in variables} <= ServerSettings.model_fields.keys()
    assert ServerSettings().model_dump(mode="json", exclude_defaults=True) == {
        "host": "0.0.0.0",
        "health_port": 50052,
        "metrics_port": 9464,
        "token_file": "/etc/fitcontext/token/token",
    }


def test_settings_arrive_as_they_were_given(render):
    variables = server_variables(
        render(
            {
                "server": {"maxMessages": 5_000_000, "maxRequestSize": "32M"},
                "draining": {"graceSeconds": 45},
                "valkey": ON | {"externalUrl": "rediss://agents@cache.example:6380", "ttlSeconds": 2_592_000},
                "otel": {"OTEL_SERVICE_NAME": AWKWARD, "OTEL_SDK_DISABLED": False, "OTEL_TRACES_SAMPLER_ARG": 0.25},
                "tokenizers": {
                    "files": {AWKWARD: AWKWARD},
                    "volume": {"configMap": {"name": "a"}},
                    "memoryEach": "1Mi",
                },
            }
        )
    )
    assert variables["FITCONTEXT_MAX_MESSAGES"] == "5000000"
    assert variables["FITCONTEXT_MAX_REQUEST_SIZE"] == "32000000"
    assert variables["FITCONTEXT_GRACE_SECONDS"] == "45"
    assert variables["FITCONTEXT_VALKEY_URL"] == "rediss://agents@cache.example:6380"
    assert variables["FITCONTEXT_VALKEY_TTL_SECONDS"] == "2592000"
    assert "FITCONTEXT_VALKEY_PASSWORD_FILE" not in variables
    assert json.loads(variables["FITCONTEXT_TOKENIZER_FILES"]) == {AWKWARD: f"/etc/fitcontext/tokenizers/{AWKWARD}"}
    assert [value for name, value in variables.items() if name.startswith("OTEL_")] == ["false", AWKWARD, "0.25"]


def test_model_rows_become_toml_and_a_change_replaces_the_pods(render):
    rows = [
        {"match": AWKWARD, "max_request_bytes": 32_000_000, "margin": 0.05},
        {"match": "", "reasoning_bound": False, "built_in_tool_tokens": {"": 0, AWKWARD: 9}},
    ]
    both, first = objects(render({"models": rows})), objects(render({"models": rows[:1]}))
    assert tomllib.loads(both["ConfigMap/fitcontext-models"]["data"]["models.toml"]) == {"model": rows}
    assert both["Deployment/fitcontext"]["spec"]["template"] != first["Deployment/fitcontext"]["spec"]["template"]


def test_metrics_are_closed_until_a_scraper_is_named(render):
    caller = {"namespaceSelector": {"matchLabels": {"team": "agents"}}}
    policy = objects(render({"networkPolicy": ON | {"callers": [caller]}}))["NetworkPolicy/fitcontext"]
    labelled = {"podSelector": {"matchLabels": {"fitcontext-client": "true"}}}
    assert policy["spec"]["ingress"] == [{"ports": [{"port": "grpc"}], "from": [labelled, caller]}]


def test_the_default_tag_is_the_packages_version(render):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    [container] = objects(render())["Pod/fitcontext-test"]["spec"]["containers"]
    assert container["image"] == f"localhost/fitcontext:{version}"
