"""What each table is fitted to, and the text that it must not see."""

from training.samples import Sample

# A table learns the largest of its references' counts for each text. That is how `generic` errs high.
REFERENCES = {
    "claude3": ("claude3_ctok",),
    "claude47": ("claude47_ctok",),
    "gemini": ("gemma3",),
    "generic": ("llama3", "qwen2", "tekken", "deepseek", "gemma3"),
}

# Whole sources, by the start of their names: two samples of one package are too alike to test each other.
HELD_OUT = (
    *("django-allauth", "fastify", "fortunes-es", "fortunes-pl", "sphinx", "undici", "wesnoth-1.16-tsg"),
    *("claude-code-entire", "openhands-ponyc", "openhands-xarray", "swe-agent", "tau-retail"),
)


def is_held_out(sample: Sample) -> bool:
    return sample.source.startswith(HELD_OUT)


def reference_count(sample: Sample, target: str) -> int:
    return max(sample.tokens[name] for name in REFERENCES[target])
