"""Serves a local model, which its first use prepares."""

import shutil
from pathlib import Path

from redraft.embedded.daemon import HOST
from redraft.embedded.ollama.names import Model
from redraft.embedded.ollama.server import OLLAMA, store
from redraft.system.programs import exclusive


def ensure_model(name: str) -> tuple[str, str]:
    """Serve `local` or `local:OWNER/REPO[:QUANTIZATION]`. Returns the OpenAI base URL, and the model's name there."""
    model = Model.named(name)
    scratch = store() / f"{model.served}.partial"  # Outlives an interruption, for the next use to carry on from.
    ready = _ready(model)
    if not ready or scratch.exists():
        with exclusive(store()):
            ready = _ready(model) or _prepare(model, scratch)
            shutil.rmtree(scratch, ignore_errors=True)
    (port,) = OLLAMA.ensure()
    return f"http://{HOST}:{port}/v1", ready.served


def _ready(model: Model) -> Model | None:
    """Only the hub can say whether a repository needs converting, so both outcomes are looked for."""
    return next((outcome for outcome in (model.converted, model) if _marker(outcome).exists()), None)


def _prepare(model: Model, scratch: Path) -> Model:
    from redraft.embedded.ollama.preparing import prepare  # Slow to import.

    ready = prepare(model, scratch)
    _marker(ready).touch()
    return ready


def _marker(model: Model) -> Path:
    return store() / f"{model.served}.imported"
