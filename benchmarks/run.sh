#!/usr/bin/env bash
# Runs the benchmarks beside the other tools, in an environment of their own. See --help.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
venv=$root/.tools/bench

if ! cmp --silent "$root/pyproject.toml" "$venv/installed.toml"; then
    "${PYTHON:-python3}" -m venv "$venv"
    "$venv/bin/pip" install --quiet uv >&2
    "$venv/bin/uv" pip install --quiet --compile-bytecode --python "$venv" --editable "$root[benchmarks]" >&2
    cp "$root/pyproject.toml" "$venv/installed.toml"
fi

unset PYTHONDONTWRITEBYTECODE # Or every start would be timed with the compiling of its modules.
# There is no cd, so that --runs may be a relative path.
PYTHONPATH=$root exec "$venv/bin/python" -P -m benchmarks "$@"
