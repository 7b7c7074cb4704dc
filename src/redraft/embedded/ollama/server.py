"""Ollama's server, and the store of models that every REDRAFT_HOME shares."""

import hashlib
import json
import os
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, BinaryIO

from redraft.embedded.daemon import HOST, Daemon
from redraft.embedded.ollama.chat_formats import ChatFormat
from redraft.system import folders

CONTEXT_TOKENS = 8192
FEW_CORES = 3
NO_TEMPLATE = "{{ .Prompt }}"


class Ollama(Daemon):
    title = "Ollama"
    name = "ollama"
    conda_spec = "ollama 0.24.* cpu*"
    usual_ports = (11435,)  # 11434 is left for the user's own Ollama.

    def arguments(self, ports: list[int]) -> list[str]:
        return ["serve"]

    def settings(self, ports: list[int]) -> dict[str, str]:
        return {
            "OLLAMA_HOST": f"{HOST}:{ports[0]}",
            "OLLAMA_MODELS": str(store()),
            "OLLAMA_CONTEXT_LENGTH": str(CONTEXT_TOKENS),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",  # The server of another REDRAFT_HOME may be halfway through an import.
        }


OLLAMA = Ollama()


def store() -> Path:
    return folders.cache() / "models"


def create(served: str, files: dict[str, Path], *, chat: ChatFormat | None = None, quantize: str = "") -> None:
    """Make a model of the files, through Ollama's API. Raises `OSError` if Ollama cannot."""
    OLLAMA.executable()  # A running server needs it back if the cache was deleted.
    parameters: dict[str, object] = {}
    request = {"model": served, "parameters": parameters, "quantize": quantize, "stream": False}
    if chat:
        request["template"] = chat.template
        parameters["stop"] = [chat.stop]
    if (cores := os.cpu_count() or 1) <= FEW_CORES:
        # Ollama's threads spin while they wait for each other, so with no core to spare it all but stops
        # whenever anything else runs.
        parameters["num_thread"] = max(1, cores - 1)
    request["files"] = {name: _add_blob(path) for name, path in files.items()}
    _post("/api/create", json.dumps(request))
    _prune(served)


def has_template(served: str) -> bool:
    return bool(_post("/api/show", json.dumps({"model": served})).get("template") != NO_TEMPLATE)


def _add_blob(path: Path) -> str:
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
        blob = store() / "blobs" / f"sha256-{digest}"
        with suppress(OSError):  # A link takes no space, but cannot cross file systems.
            blob.parent.mkdir(exist_ok=True)
            blob.hardlink_to(path.resolve())
        if not blob.exists():
            file.seek(0)
            _post(f"/api/blobs/sha256:{digest}", file)
    return f"sha256:{digest}"


def _prune(served: str) -> None:
    """Delete what no model uses. An import of safetensors leaves two unquantized copies."""
    manifests = [path for path in (store() / "manifests").rglob("latest") if path.is_file()]
    if not any(path.parent.name == served for path in manifests):
        return  # This Ollama lists its models some other way, so we cannot tell what is unused.
    in_use = "".join(path.read_text() for path in manifests)
    for blob in (store() / "blobs").iterdir():
        if blob.name.removeprefix("sha256-") not in in_use:
            blob.unlink()


def _post(path: str, body: str | BinaryIO) -> Any:
    from http.client import HTTPConnection

    (port,) = OLLAMA.ensure()
    with closing(HTTPConnection(HOST, port, timeout=3600, blocksize=1 << 20)) as connection:
        connection.request("POST", path, body)
        reply = connection.getresponse()
        text = reply.read().decode(errors="replace")
    if reply.status >= 300:
        raise OSError(f"Ollama answered {text}")
    return json.loads(text or "{}")
