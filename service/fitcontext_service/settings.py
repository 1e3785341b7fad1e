"""Every setting, with its default. Each is a flag of `fitcontext serve` and a FITCONTEXT_* variable."""

from pathlib import Path
from typing import Annotated

from pydantic import ByteSize, Field, NonNegativeFloat, PositiveInt
from pydantic_settings import BaseSettings, SettingsConfigDict


class EngineSettings(BaseSettings):
    """What the server, the command line and the in-process client share."""

    model_config = SettingsConfigDict(env_prefix="FITCONTEXT_", env_ignore_empty=True, hide_input_in_errors=True)

    cache_size: ByteSize = Field(default=ByteSize(256 * 2**20), description="Memory for cached counts, such as 256MiB.")
    models_file: Path | None = Field(default=None, description="A TOML file whose rows extend the model table.")
    tokenizer_files: dict[str, Path] = Field(
        default={}, description='Tokenizers of your own, as JSON: {"name": "/path/to/tokenizer.json"}.'
    )
    max_messages: PositiveInt = Field(default=250_000, description="The most messages or texts in one request.")


class ServerSettings(EngineSettings):
    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: Annotated[int, Field(ge=0, le=65_535)] = Field(default=50_051, description="The port. 0 picks a free one.")
    threads: PositiveInt = Field(default=8, description="Calls that run at once.")
    max_request_size: ByteSize = Field(
        default=ByteSize(128 * 2**20), description="The largest request, such as 128MiB."
    )
    grace_seconds: NonNegativeFloat = Field(
        default=20, description="How long running calls may take to finish on a stop."
    )
