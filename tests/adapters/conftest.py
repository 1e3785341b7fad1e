import os

import pytest

from tests.adapters.stand_in import running_stand_in

# LiteLLM would fetch these two lists, and LangChain would send traces if the developer's shell says so.
os.environ |= {
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LANGSMITH_TRACING_V2": "false",
}


@pytest.fixture(scope="session")
def stand_in():
    with running_stand_in() as started, pytest.MonkeyPatch.context() as patch:
        for name in ("OPENAI", "ANTHROPIC"):
            url = started.url + "/v1" * (name == "OPENAI")
            patch.setenv(f"{name}_API_KEY", "provider-key")
            patch.setenv(f"{name}_API_BASE", url)
            patch.setenv(f"{name}_BASE_URL", url)
        patch.setenv("ANTHROPIC_API_URL", started.url)
        yield started


@pytest.fixture
def provider(stand_in):
    stand_in.reset()
    yield stand_in
    assert stand_in.stats["rejections"] == []
