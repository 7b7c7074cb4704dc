"""The model called `local`: open weights from Hugging Face, served by Ollama."""

from redraft.embedded.ollama.models import ensure_model
from redraft.embedded.ollama.server import OLLAMA

__all__ = ["OLLAMA", "ensure_model"]
