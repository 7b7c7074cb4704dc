"""The model called `local`: open weights from Hugging Face, served by Ollama."""

import hashlib
import json
import logging
import os
import re
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from redraft.core.errors import InputError, RedraftError
from redraft.embedded.daemon import HOST, Daemon
from redraft.system import folders
from redraft.system.programs import exclusive

log = logging.getLogger("redraft")

DEFAULT_REPO = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
CONTEXT_TOKENS = 8192
QUANTIZATION = "q8_0"
FEW_CORES = 3
LOCAL_NAME = re.compile(r"local(?::(\w[\w.-]*/\w[\w.-]*))?", re.ASCII)
# Weights and settings only: no code, no pickles, no copies in other formats.
MODEL_FILES = [
    "model*.safetensors",
    "model.safetensors.index.json",
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer.model",
    "tokenizer_config.json",
    "special_tokens_map.json",
    "added_tokens.json",
    "chat_template.jinja",
]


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
            "OLLAMA_MODELS": str(_store()),
            "OLLAMA_CONTEXT_LENGTH": str(CONTEXT_TOKENS),
            "OLLAMA_NO_CLOUD": "1",
            "OLLAMA_NOPRUNE": "1",  # The server of another REDRAFT_HOME may be halfway through an import.
        }


OLLAMA = Ollama()


def ensure_model(name: str) -> tuple[str, str]:
    """Serve `local` or `local:OWNER/REPO`. Returns the OpenAI base URL, and the model's name there."""
    if not (match := LOCAL_NAME.fullmatch(name)):
        raise InputError(f"{name!r} is not a local model. Use `local`, or `local:OWNER/REPO` for one on Hugging Face.")
    repo = match[1] or DEFAULT_REPO
    # Ollama's names are shorter and stricter than Hugging Face's.
    served = f"{repo.split('/')[1][:60]}-{hashlib.sha256(repo.encode()).hexdigest()[:8]}".lower()
    imported = _store() / f"{served}.imported"
    if not imported.exists():
        with exclusive(_store()):
            if not imported.exists():
                _import(repo, served, _download(repo))
                imported.touch()
    (port,) = OLLAMA.ensure()
    return f"http://{HOST}:{port}/v1", served


def _store() -> Path:
    return folders.cache() / "models"


def _download(repo: str) -> list[Path]:
    from huggingface_hub import snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        with disable_progress_bars():
            files = snapshot_download(repo, allow_patterns=MODEL_FILES, dry_run=True)
        has_weights = any(file.filename.endswith(".safetensors") for file in files)
        if has_weights and (missing := [file for file in files if file.will_download]):
            size = sum(file.file_size or 0 for file in missing)
            log.info("Downloading %s from Hugging Face, once (%.1f GB)", repo, size / 1e9)
            snapshot_download(repo, allow_patterns=MODEL_FILES, revision=files[0].commit_hash)
    except Exception as error:  # The hub passes on the errors of its transports, which share no base.
        raise _explain(repo, error) from error
    if not has_weights:
        raise InputError(f"{repo} has no safetensors weights. Choose a repository that has.")
    return [Path(file.local_path) for file in files]


def _explain(repo: str, error: Exception) -> RedraftError:
    from huggingface_hub import errors

    cause = error.__cause__ if isinstance(error, errors.DryRunError) else error
    if isinstance(cause, errors.GatedRepoError):
        return InputError(f"{repo} is gated. Accept its terms on Hugging Face, then set HF_TOKEN.")
    if isinstance(cause, errors.RepositoryNotFoundError | errors.HFValidationError):
        return InputError(f"Hugging Face has no model {repo}. Check the name; if it is private, set HF_TOKEN.")
    return RedraftError(
        f"Could not download {repo} from Hugging Face: {cause or error}\nCheck the name, network and disk space."
    )


def _import(repo: str, served: str, files: list[Path]) -> None:
    """Hand the files over through Ollama's API, which needs no Modelfile and follows the hub's symbolic links."""
    from http.client import HTTPException

    OLLAMA.executable()  # A running server needs it back if the cache was deleted.
    (port,) = OLLAMA.ensure()
    log.info("Preparing %s for Ollama, once (a minute or so)", repo)
    digests = {}
    try:
        for path in files:
            with path.open("rb") as file:
                digest = hashlib.file_digest(file, "sha256").hexdigest()
                digests[path.name] = f"sha256:{digest}"
                if not (_store() / "blobs" / f"sha256-{digest}").exists():  # Else Ollama hangs up unread.
                    file.seek(0)
                    _post(port, f"/api/blobs/sha256:{digest}", file)
        request = {"model": served, "files": digests, "quantize": QUANTIZATION, "stream": False}
        if (cores := os.cpu_count() or 1) <= FEW_CORES:
            # Ollama's threads spin while they wait for each other, so with no core to spare it all but stops
            # whenever anything else runs.
            request["parameters"] = {"num_thread": max(1, cores - 1)}
        _post(port, "/api/create", json.dumps(request))
    except (OSError, HTTPException) as error:
        raise RedraftError(
            f"Ollama could not import {repo}: {error}\nCheck the free disk space, and that Ollama supports this model."
        ) from error
    _prune(served)


def _prune(served: str) -> None:
    """Delete what no model uses. An import leaves two unquantized copies, each twice the size of the model."""
    manifests = [path for path in (_store() / "manifests").rglob("latest") if path.is_file()]
    if not any(path.parent.name == served for path in manifests):
        return  # This Ollama lists its models some other way, so we cannot tell what is unused.
    in_use = "".join(path.read_text() for path in manifests)
    for blob in (_store() / "blobs").iterdir():
        if blob.name.removeprefix("sha256-") not in in_use:
            blob.unlink()


def _post(port: int, path: str, body: str | BinaryIO) -> None:
    from http.client import HTTPConnection, HTTPException

    with closing(HTTPConnection(HOST, port, timeout=3600, blocksize=1 << 20)) as connection:
        connection.request("POST", path, body)
        reply = connection.getresponse()
        if reply.status >= 300:
            raise HTTPException(reply.read().decode(errors="replace"))
