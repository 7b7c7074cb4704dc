"""What the name of a local model means, and what Ollama calls it."""

import hashlib
import re
from dataclasses import dataclass, replace

from redraft.core.errors import InputError

DEFAULT_MODEL = "ibm-granite/granite-3.3-2b-instruct@707f574c62054322f6b5b04b6d075f0a8f05e0f0"
DEFAULT_QUANTIZATION = "Q4_0"  # Of the models that redraft converts itself.
LOCAL_NAME = re.compile(r"local(?::(\w[\w.-]*/\w[\w.-]*)(?::(\w[\w.-]*))?)?", re.ASCII)


@dataclass(frozen=True)
class Model:
    repo: str
    revision: str  # Empty for the latest.
    quantization: str  # Empty if none was asked for.

    @classmethod
    def named(cls, name: str) -> "Model":
        if not (match := LOCAL_NAME.fullmatch(name)):
            raise InputError(
                f"{name!r} is not a local model. "
                "Use `local`, or `local:OWNER/REPO` or `local:OWNER/REPO:QUANTIZATION` for one on Hugging Face."
            )
        default, pin = DEFAULT_MODEL.split("@")
        repo = match[1] or default
        return cls(repo, revision=pin if repo == default else "", quantization=(match[2] or "").upper())

    @property
    def converted(self) -> "Model":
        """What it becomes if redraft converts it."""
        return replace(self, quantization=self.quantization or DEFAULT_QUANTIZATION)

    @property
    def served(self) -> str:
        """Ollama's names are shorter and stricter than Hugging Face's."""
        identity = " ".join(part for part in (self.repo, self.revision, self.quantization) if part)
        return f"{self.repo.split('/')[1][:60]}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}".lower()
