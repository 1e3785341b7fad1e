"""Stands in for a node: runs a pod's container as a plain process, with the variables and files of its spec.

Mount paths move into a folder, and ports and Services onto loopback. Nothing else is changed.
"""

import os
import re
import sys
from contextlib import ExitStack
from pathlib import Path

from tests.deploy.processes import background, free_ports, run, wait_for_line


class Node(ExitStack):
    def __init__(self, namespace, folder):
        super().__init__()
        self.namespace, self.folder = namespace, folder
        self.claims = {}  # A volume claim's name -> its files.
        self.ports = {}  # A container port -> the loopback port that stands for it.
        self._port_names = {}

    def address(self, port_name):
        return f"127.0.0.1:{self.ports[self._port_names[port_name]]}"

    def start_server(self):
        command, env, log = self._prepare(self.namespace.pods("server")[0])
        env["FITCONTEXT_HOST"] = "127.0.0.1"
        for name in ("FITCONTEXT_PORT", "FITCONTEXT_HEALTH_PORT", "FITCONTEXT_METRICS_PORT"):
            env[name] = str(self.ports[int(env[name])])
        if url := env.get("FITCONTEXT_VALKEY_URL"):
            scheme, _, address = url.partition("://")
            env["FITCONTEXT_VALKEY_URL"] = f"{scheme}://{self._resolve(*address.split(':'))}"
        process = self.enter_context(background(["fitcontext", *command], log, env, self.folder))
        wait_for_line(process, log, "fitcontext is listening")

    def start_valkey(self):
        command, env, log = self._prepare(self.namespace.pods("valkey")[0])
        command += ["--bind", "127.0.0.1", "--port", self.ports[6379]]
        wait_for_line(self.enter_context(background(command, log, env, self.folder)), log, "Ready to accept")

    def run_helm_test(self):
        command, env, _ = self._prepare(self.namespace.helm_test_pod())
        env["TARGET_HOST"], env["TARGET_PORT"] = self._resolve(env["TARGET_HOST"], env["TARGET_PORT"]).split(":")
        return run(*command, env=env, cwd=self.folder)

    def _resolve(self, host, port):
        """Follows a Service's name and port to the process behind it."""
        name, *domain = host.split(".")
        assert domain == [self.namespace.name, "svc"]
        service = self.namespace.get("service", name)["spec"]
        [target] = [each["targetPort"] for each in service["ports"] if each["port"] == int(port)]
        return self.address(target)

    def _prepare(self, pod):
        [container] = pod["spec"]["containers"]
        root = self.folder / pod["metadata"]["name"]
        volumes = {volume["name"]: volume for volume in pod["spec"].get("volumes", [])}
        mounts = {mount["mountPath"]: volumes[mount["name"]] for mount in container.get("volumeMounts", [])}
        root.mkdir(exist_ok=True)
        for mount_path, volume in mounts.items():
            for name, content in self._files(volume).items():
                path = Path(f"{root}{mount_path}", name)
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(content)

        ports = container.get("ports", [])
        for port, free in zip(ports, free_ports(len(ports)), strict=True):
            self.ports[port["containerPort"]] = free
            self._port_names[port["name"]] = port["containerPort"]

        variables = container_variables(container)
        command = [expand(word, variables) for word in container.get("command", []) + container.get("args", [])]
        env = {name: re.sub(r'(^|")(?=/etc/)', rf"\1{root}", value) for name, value in variables.items()}
        env["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
        return command, env, root / "log"

    def _files(self, volume):
        if secret := volume.get("secret"):
            data = self.namespace.secret(secret["secretName"])
            items = [item for item in secret["items"] if item["key"] in data or not secret.get("optional")]
            return {item["path"]: data[item["key"]] for item in items}
        if config_map := volume.get("configMap"):
            return self.namespace.get("configmap", config_map["name"])["data"]
        if claim := volume.get("persistentVolumeClaim"):
            return self.claims[claim["claimName"]]
        assert "emptyDir" in volume
        return {}


def container_variables(container):
    variables = {}
    for variable in container.get("env", []):
        variables[variable["name"]] = expand(variable.get("value", ""), variables)
    return variables


def expand(text, variables):
    """The kubelet's rule: $$ becomes $, and $(NAME) the value of an earlier variable if there is one."""
    return re.sub(r"\$\$|\$\(([^)]*)\)", lambda found: variables.get(found[1], found[0]) if found[1] else "$", text)
