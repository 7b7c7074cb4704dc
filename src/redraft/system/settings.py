"""A worker's own configuration. Only this gives a job's model names their URLs and keys."""

import os
import re
from typing import Any, Self

from pydantic import Field, Json, SecretStr, ValidationError

from redraft.core.errors import InputError
from redraft.core.schema import Input

OPENAI_URL = "https://api.openai.com/v1"
HOSTED_DEFAULT = "gpt-6-luna"
REAL_KEY_CHARS = 12
TAKEOVER_SECONDS = 6
CLOUD_TAKEOVER_SECONDS = 60
"""Temporal Cloud bills each heartbeat, and a step sends four in this time."""

_FORMS = {
    "url": "it should start with http:// or https://",
    "address": "it should be like 127.0.0.1:9464",
    "prices": 'it should be like {"model": {"input": 2, "output": 8}}',
}
_ENDPOINT_VARIABLE = re.compile(r"endpoint_(\w+)_(url|key|small)")
_KEY_SHAPE = re.compile(r"\bsk-[\w*.-]{6,}|[\w-]{2,12}\*{4,}\w{2,8}")  # Also as OpenAI echoes one, partly masked.


class Endpoint(Input):
    url: str = Field(default=OPENAI_URL, pattern=r"^https?://[^/\s]+\S*$")
    key: SecretStr | None = None
    small: bool = False
    """Its models need one criterion a call with worked examples, and cannot write patches."""


class Price(Input):
    """Dollars for a million tokens."""

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(default=None, ge=0)


class Settings(Input):
    """Each field is read from the environment variable REDRAFT_<FIELD>."""

    model: str | None = None
    openai: Endpoint = Field(default_factory=Endpoint)
    endpoints: dict[str, Endpoint] = Field(default_factory=dict)
    prices: dict[str, Price] | Json[dict[str, Price]] = Field(default_factory=dict)
    allow_local: bool = False
    max_calls: int = Field(default=200, gt=0)
    max_local_calls: int = Field(default=1, gt=0)
    requests_per_minute: float | None = Field(default=None, gt=0)
    call_seconds: float = Field(default=600, gt=0, le=6 * 3600)
    retry_seconds: float = Field(default=900, ge=0)
    takeover_seconds: float | None = Field(default=None, ge=2, le=3600)
    data_converter: str | None = None
    metrics_address: str | None = Field(default=None, pattern=r"^[\d.]+:\d+$")
    traces: bool = False
    ui_url: str | None = None

    @classmethod
    def from_env(cls) -> Self:
        """An empty variable counts as unset."""
        env = {name: value.strip() for name, value in os.environ.items() if value.strip()}
        openai = {"url": env.get("OPENAI_BASE_URL", OPENAI_URL), "key": env.get("OPENAI_API_KEY")}
        fields: dict[str, Any] = {"endpoints": {}}
        for name, value in env.items():
            key = name.removeprefix("REDRAFT_").lower() if name.startswith("REDRAFT_") else ""
            if part := _ENDPOINT_VARIABLE.fullmatch(key):
                fields["endpoints"].setdefault(part[1], {"url": None})[part[2]] = value
            elif key in cls.model_fields:
                fields[key] = value
        try:
            return cls.model_validate(fields | {"openai": openai})
        except ValidationError as error:
            problem = error.errors(include_input=False)[-1]
        key, *rest = map(str, problem["loc"])
        name = {"openai": "OPENAI_BASE_URL", "endpoints": "_".join(["REDRAFT_ENDPOINT", *rest])}.get(
            key, f"REDRAFT_{key}"
        )
        wrong = _FORMS.get(name.rpartition("_")[2].lower(), problem["msg"])
        raise InputError(f"the environment variable {name.upper()} is wrong: {wrong}")

    @property
    def default_model(self) -> str | None:
        return self.model or (HOSTED_DEFAULT if self.openai.key else None)

    @property
    def keys(self) -> list[str]:
        return [e.key.get_secret_value() for e in (self.openai, *self.endpoints.values()) if e.key]

    def without_keys(self, text: str) -> str:
        """Any text without our keys. Placeholders such as "ollama" stay, since a draft may well mention them."""
        for key in self.keys:
            if len(key) >= REAL_KEY_CHARS and key != "sk-no-key-required":
                text = text.replace(key, "[key]")
        return text

    def redact(self, message: str) -> str:
        """An error message without even a short key, or anything shaped like one."""
        message = self.without_keys(message).encode(errors="replace").decode()
        for key in self.keys:
            message = re.sub(rf"(?<![A-Za-z0-9]){re.escape(key)}(?![A-Za-z0-9])", "[key]", message)
        return _KEY_SHAPE.sub("[key]", message)


def is_temporal_cloud(address: str) -> bool:
    return address.partition(":")[0].endswith((".tmprl.cloud", ".api.temporal.io"))
