import os

import pytest


@pytest.fixture(scope="module", autouse=True)
def own_environment():
    """The user's own variables would change the defaults, or send these tests' telemetry to a real collector."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("OTEL_", "FITCONTEXT_"))]:
            patch.delenv(name)
        yield
