"""A real LiteLLM proxy process on loopback."""

import os
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import yaml

KEY = "sk-adapter-tests-0123456789abcdef"
# Virtual keys need a database. This gives the proxy several keys without one.
ANY_KEY = """
from litellm.proxy._types import UserAPIKeyAuth

async def admit(request, api_key):
    return UserAPIKeyAuth(api_key=api_key)
"""


@contextmanager
def running_proxy(folder, config, target):
    (folder / "any_key.py").write_text(ANY_KEY)
    (folder / "config.yaml").write_text(yaml.safe_dump(config | {"general_settings": {"custom_auth": "any_key.admit"}}))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [Path(sys.executable).with_name("litellm"), "--config", "config.yaml", "--host", "127.0.0.1"]
    environment = os.environ | {"FITCONTEXT_TARGET": target, "LITELLM_MASTER_KEY": KEY, "LITELLM_MODE": "PRODUCTION"}
    log = folder / "proxy.log"
    with (
        log.open("w") as out,
        subprocess.Popen([*command, "--port", str(port)], cwd=folder, env=environment, stdout=out, stderr=out) as proxy,
        httpx.Client(
            base_url=f"http://127.0.0.1:{port}", headers={"Authorization": f"Bearer {KEY}"}, timeout=60
        ) as web,
    ):
        try:
            deadline = time.monotonic() + 600
            while not _is_up(web):
                assert proxy.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            web.log = log
            yield web
        finally:
            proxy.kill()


def _is_up(web):
    with suppress(httpx.TransportError):
        return web.get("/health/liveliness").is_success
    return False
