#!/usr/bin/env bash
# Type-checks and tests the adapters with the real frameworks. Arguments go to pytest.
set -euo pipefail
cd "$(dirname "$0")/../.."
venv=.tools/adapters
# Compiling the frameworks at every start would take longer than the tests.
unset PYTHONDONTWRITEBYTECODE

if ! cmp --silent pyproject.toml $venv/installed.toml; then
    "${PYTHON:-python3}" -m venv $venv
    # uv installs these 160 packages in seconds.
    $venv/bin/pip install --quiet uv
    $venv/bin/uv pip install --quiet --python $venv --editable '.[adapters-test]'
    cp pyproject.toml $venv/installed.toml
fi

# Files that are named are checked although pyproject.toml excludes them.
$venv/bin/mypy --cache-dir $venv/mypy-cache clients/python/fitcontext/adapters/*.py \
    examples/python/langchain_agent.py examples/python/litellm_proxy/agent.py
$venv/bin/pytest --quiet tests/adapters "$@"
