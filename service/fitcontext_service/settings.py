"""Every setting, with its default. Each is a flag of `fitcontext serve` and a FITCONTEXT_* variable."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import ByteSize, Field, NonNegativeFloat, PositiveInt, SecretStr, field_validator, model_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

type Port = Annotated[int, Field(ge=0, le=65_535)]
_MAX_GRPC_SETTING = 2**31 - 1  # gRPC takes its sizes and milliseconds as 32-bit integers.


class EngineSettings(BaseSettings):
    """What the server, the command line and the in-process client share."""

    model_config = SettingsConfigDict(env_prefix="FITCONTEXT_", env_ignore_empty=True, hide_input_in_errors=True)

    cache_size: ByteSize = Field(default=ByteSize(256 * 2**20), description="Each worker's memory for cached counts.")
    models_file: Path | None = Field(default=None, description="A TOML file whose rows extend the model table.")
    tokenizer_files: dict[str, Path] = Field(
        default={}, description='Tokenizers of your own, as JSON: {"name": "/path/to/tokenizer.json"}.'
    )
    max_messages: PositiveInt = Field(default=250_000, description="The most messages or texts in one request.")


class ServerSettings(EngineSettings):
    host: str = Field(default="127.0.0.1", description="The address to listen on.")
    port: Port = Field(default=50_051, description="The port. 0 picks a free one.")
    workers: PositiveInt = Field(default=1, description="Processes that share the port. Each can keep one core busy.")
    threads: PositiveInt = Field(
        default=8, description="Small calls that each worker runs at once, and as many large ones."
    )
    max_request_size: ByteSize = Field(
        default=ByteSize(64 * 2**20), gt=0, le=_MAX_GRPC_SETTING, description="The largest request."
    )
    max_in_flight_size: ByteSize = Field(
        default=ByteSize(128 * 2**20), gt=0, description="The request bytes that each worker works on at once."
    )
    grace_seconds: NonNegativeFloat = Field(
        default=20, allow_inf_nan=False, description="How long running calls may take to finish on a stop."
    )
    max_connection_age_seconds: NonNegativeFloat = Field(
        default=300,
        le=_MAX_GRPC_SETTING // 1000,
        description="When clients are asked to reconnect, so that new replicas get traffic. 0 is never.",
    )
    health_port: Port | None = Field(default=None, description="An extra plaintext port that serves only health.")
    metrics_port: Port | None = Field(default=None, description="A port that serves /metrics for Prometheus.")
    tls_cert_file: Path | None = Field(default=None, description="The server's certificate chain, as PEM.")
    tls_key_file: Path | None = Field(default=None, description="The server's private key, as PEM.")
    tls_client_ca_file: Path | None = Field(
        default=None, description="Demands a client certificate signed by one of these authorities."
    )
    token_file: Path | None = Field(
        default=None, description="Demands a bearer token. One a line: TOKEN, or CALLER TOKEN [EXPIRY]."
    )
    allow_unauthenticated: bool = Field(
        default=False, description="Allows listening beyond loopback with no token or client certificate."
    )
    valkey_url: SecretStr | None = Field(
        default=None, description="A Valkey or Redis for replicas to share: redis://HOST:PORT, or rediss:// for TLS."
    )
    valkey_password_file: Path | None = Field(default=None, description="A file that holds Valkey's password.")
    valkey_ttl_seconds: PositiveInt = Field(default=86_400, description="How long Valkey keeps an entry.")
    valkey_timeout_seconds: float = Field(
        default=0.1, gt=0, le=600, description="How long a call waits for each read of 1,000 entries from Valkey."
    )
    log_level: Literal["debug", "info", "warning", "error"] = Field(
        default="info", description="debug, info, warning or error. debug logs every call."
    )

    @field_validator("log_level", mode="before")
    @classmethod
    def _in_lower_case(cls, level: object) -> object:
        return level.lower() if isinstance(level, str) else level

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if bool(self.tls_cert_file) != bool(self.tls_key_file):
            raise ValueError("tls_cert_file and tls_key_file go together")
        if self.tls_client_ca_file and not self.tls_cert_file:
            raise ValueError("tls_client_ca_file needs tls_cert_file and tls_key_file")
        if self.valkey_password_file and not self.valkey_url:
            raise ValueError("valkey_password_file needs valkey_url")
        return self
