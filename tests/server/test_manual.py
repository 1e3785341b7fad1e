"""Holds docs/operations.md to the code. tests/deploy/test_alerts.py runs its alerts."""

import os
import re
import signal
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

from pydantic import TypeAdapter

from fitcontext_service.formats.json_text import MAX_NESTING
from fitcontext_service.rpc.server.limits.lanes import MAX_WAITING_LARGE_CALLS, MAX_WAITING_STEPS
from fitcontext_service.rpc.server.security.auth import parse_tokens
from fitcontext_service.rpc.server.telemetry.metrics import METRICS
from fitcontext_service.rpc.server.telemetry.prometheus import family
from fitcontext_service.settings import ServerSettings
from tests.server.harness import PATIENCE
from tests.server.manual import MANUAL, example, table

FLAGS = {f"--{name.replace('_', '-')}": field for name, field in ServerSettings.model_fields.items()}


def test_every_block_has_a_test():
    assert re.findall(r"```(\w+)", MANUAL) == ["bash", "python", "text", "yaml"]


def test_the_settings_are_the_servers():
    rows = table("Settings")
    assert [(flag, meaning) for flag, _, meaning in rows] == [(flag, f.description) for flag, f in FLAGS.items()]
    for flag, default, _ in rows:
        field = FLAGS[flag]
        assert TypeAdapter(field.annotation).validate_python(default) == field.default if default else not field.default
    assert set(re.findall(r"--[a-z][a-z-]+", MANUAL)) == FLAGS.keys()


def test_the_fixed_limits_are_the_servers():
    fixed = [int(value) for _, value, _ in table("Limits") if value not in FLAGS]
    assert fixed == [MAX_NESTING, MAX_WAITING_STEPS, MAX_WAITING_LARGE_CALLS]


def test_the_metrics_are_the_servers():
    assert table("Metrics") == [
        [
            family(name, defaultdict(int)).name + "_total" * (metric.kind == "counter"),
            name,
            ", ".join(metric.labels),
            metric.description,
        ]
        for name, metric in METRICS.items()
    ]


def test_the_token_file_names_its_callers():
    grants = parse_tokens(example("text").encode()).values()
    assert [grant.caller.name for grant in grants] == ["search", "search", "billing"]


def test_the_first_example_serves_the_second(tmp_path):
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    on_free_ports = re.sub(r"port \d+", "port 0", example("bash"))
    with subprocess.Popen(
        on_free_ports, shell=True, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True, start_new_session=True
    ) as shell:
        try:
            code = example("python").replace("127.0.0.1:50051", shell.stdout.readline().split()[-1])
            printed = subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path, text=True, timeout=PATIENCE)
        finally:
            os.killpg(shell.pid, signal.SIGTERM)
    assert printed == code.rpartition("# ")[2]
