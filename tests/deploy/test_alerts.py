"""The alerts of docs/operations.md, in a real Prometheus. Each job has a real server's series, some of them rising."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.request import ProxyHandler, build_opener

import yaml

from tests.deploy.processes import background, eventually, free_ports
from tests.deploy.valkey_server import running_valkey
from tests.server.harness import PATIENCE, connect, outcome, plain_request, watched_server
from tests.server.manual import example

# For each job, the series that rise: the start of their names, and some of their labels.
CAUSES = {
    "NoAlert": [("fitcontext_refusals", {"reason": "CONTEXT_TOO_LONG"}), ("rpc_server_call_duration", {})],
    "FitcontextInternalErrors": [("fitcontext_refusals", {"reason": "INTERNAL"})],
    "FitcontextOverloaded": [("fitcontext_refusals", {"reason": "OVERLOADED"})],
    "FitcontextSlow": [("rpc_server_call_duration", {"le": bound}) for bound in ("30.0", "+Inf")],
    "FitcontextCallersRefused": [("fitcontext_refusals", {"reason": "UNAUTHENTICATED"})],
    "FitcontextCredentialsStale": [("fitcontext_credentials_stale", {})],
    "FitcontextValkeyDown": [("fitcontext_valkey_down", {})],
}


def real_samples(folder):
    with running_valkey(folder) as valkey, watched_server(*valkey.flags) as server, connect(server.target) as channel:
        assert outcome(channel, plain_request()) == "OK"
        return server.samples()


@contextmanager
def exporting(samples):
    def line(sample, job, now):
        rises = any(
            sample.name.startswith(name) and some.items() <= sample.labels.items() for name, some in CAUSES[job]
        )
        labels = ",".join(f'{name}="{value}"' for name, value in sample.labels.items())
        return f"{sample.name}{{{labels}}} {100 * now if rises else 0}\n"

    class Page(BaseHTTPRequestHandler):
        def do_GET(self):
            now = time.monotonic()
            self.send_response(200)
            self.end_headers()
            self.wfile.write("".join(line(sample, self.path[1:], now) for sample in samples).encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Page) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def test_each_alert_is_set_off_by_its_own_cause_alone(tmp_path):
    [port], log = free_ports(1), tmp_path / "log"
    names = [rule["alert"] for rule in yaml.safe_load(example("yaml"))["groups"][0]["rules"]]

    def active():
        url = f"http://127.0.0.1:{port}/api/v1/alerts"
        with suppress(OSError), build_opener(ProxyHandler({})).open(url, timeout=PATIENCE) as answer:
            return {
                (each["labels"]["alertname"], each["labels"]["job"]) for each in json.load(answer)["data"]["alerts"]
            }
        return set()

    with exporting(real_samples(tmp_path)) as target:
        jobs = [
            {"job_name": job, "metrics_path": f"/{job}", "static_configs": [{"targets": [target]}]} for job in CAUSES
        ]
        often = {"scrape_interval": "1s", "evaluation_interval": "1s"}
        (tmp_path / "rules.yml").write_text(example("yaml"))
        config = {"global": often, "rule_files": ["rules.yml"], "scrape_configs": jobs}
        (tmp_path / "prometheus.yml").write_text(json.dumps(config))
        with background(["prometheus", f"--web.listen-address=127.0.0.1:{port}"], log, cwd=tmp_path):
            eventually(lambda: len(active()) >= len(names), log.read_text)
            assert active() == {(name, name) for name in names}
