"""A real Kubernetes control plane on loopback. It has no node, so pods are admitted but stay Pending."""

import json
import os
import secrets
from base64 import b64decode
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.deploy.processes import ROOT, background, eventually, free_ports, run

CHART = ROOT / "helm" / "fitcontext"
RELEASE = "fitcontext"


@dataclass
class Namespace:
    """Runs kubectl and helm in one namespace, and never with the user's own cluster or Helm settings."""

    home: Path
    name: str = "default"

    @property
    def env(self):
        return {"PATH": os.environ["PATH"], "HOME": str(self.home), "KUBECONFIG": str(self.home / "kubeconfig")}

    def kubectl(self, *arguments, stdin=None):
        return run("kubectl", "--namespace", self.name, *arguments, stdin=stdin, env=self.env)

    def helm(self, *arguments, stdin=None):
        return run("helm", "--namespace", self.name, *arguments, stdin=stdin, env=self.env)

    def render(self, values=None):
        return self.helm("template", RELEASE, CHART, "--values", "-", stdin=json.dumps(values or {}))

    def install(self, values=None):
        """Installs or upgrades."""
        self.helm("upgrade", "--install", RELEASE, CHART, "--values", "-", stdin=json.dumps(values or {}))

    def admit(self, manifests):
        """For a Deployment, a breach of the Pod Security level is only a warning."""
        self.kubectl("apply", "--dry-run=server", "--warnings-as-errors", "--filename", "-", stdin=manifests)

    def get(self, *what):
        return json.loads(self.kubectl("get", *what, "--output", "json"))

    def pods(self, component, count=1):
        def created():
            found = self.get("pods", "--selector", f"app.kubernetes.io/component={component}")["items"]
            return found if len(found) >= count else None

        return eventually(created, lambda: self.kubectl("get", "events"))

    def helm_test_pod(self):
        return yaml.safe_load(self.helm("get", "hooks", RELEASE))

    def secret(self, name):
        return {key: b64decode(value).decode() for key, value in self.get("secret", name)["data"].items()}

    def put_secret(self, name, data):
        secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": name}, "stringData": data}
        self.kubectl("apply", "--filename", "-", stdin=json.dumps(secret))

    def new_restricted(self):
        created = Namespace(self.home, f"test-{secrets.token_hex(4)}")
        labels = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
        manifest = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": created.name, "labels": labels}}
        self.kubectl("create", "--filename", "-", stdin=json.dumps(manifest))
        eventually(lambda: created.get("serviceaccount", "default"))
        return created


@contextmanager
def running_cluster(home):
    etcd_port, peer_port, api_port = free_ports(3)
    etcd_url, peer_url = f"http://127.0.0.1:{etcd_port}", f"http://127.0.0.1:{peer_port}"
    token = secrets.token_hex(16)
    (home / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    run("openssl", "genrsa", "-out", home / "accounts.key", 2048)
    _write_kubeconfig(home, api_port, token)
    cluster = Namespace(home)

    with ExitStack() as running:

        def start(program, **flags):
            command = [program, *(f"--{name.replace('_', '-')}={value}" for name, value in flags.items())]
            running.enter_context(background(command, home / f"{program}.log", cluster.env))

        start(
            "etcd",
            data_dir=home / "etcd",
            listen_client_urls=etcd_url,
            advertise_client_urls=etcd_url,
            listen_peer_urls=peer_url,
            initial_advertise_peer_urls=peer_url,
            initial_cluster=f"default={peer_url}",
        )
        start(
            "kube-apiserver",
            etcd_servers=etcd_url,
            bind_address="127.0.0.1",
            secure_port=api_port,
            # Without these two it publishes the machine's own address.
            advertise_address="127.0.0.1",
            endpoint_reconciler_type="none",
            cert_dir=home,
            token_auth_file=home / "tokens.csv",
            authorization_mode="RBAC",
            service_cluster_ip_range="10.0.0.0/24",
            service_account_issuer="test",
            service_account_key_file=home / "accounts.key",
            service_account_signing_key_file=home / "accounts.key",
        )
        eventually(lambda: cluster.kubectl("get", "--raw", "/readyz"), (home / "kube-apiserver.log").read_text)
        start(
            "kube-controller-manager",
            kubeconfig=home / "kubeconfig",
            secure_port=0,
            leader_elect="false",
            controllers="deployment,replicaset,serviceaccount",
        )
        yield cluster


def _write_kubeconfig(home, port, token):
    server = {"server": f"https://127.0.0.1:{port}", "certificate-authority": str(home / "apiserver.crt")}
    config = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "test", "cluster": server}],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (home / "kubeconfig").touch(0o600)
    (home / "kubeconfig").write_text(json.dumps(config))


def objects(manifests):
    """Rendered objects, by KIND/NAME."""
    return {f"{each['kind']}/{each['metadata']['name']}": each for each in yaml.safe_load_all(manifests) if each}
