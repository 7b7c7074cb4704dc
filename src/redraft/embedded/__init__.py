"""The servers that redraft runs on this computer when it is given no others: Temporal and Ollama."""

from redraft.embedded.ollama import OLLAMA
from redraft.embedded.temporal import TEMPORAL


def stop_all() -> list[str]:
    """Stop the embedded servers, and name those that were running. Runs and models stay on disk."""
    return [daemon.title for daemon in (TEMPORAL, OLLAMA) if daemon.stop()]
