"""redraft beside its peers on a real model: documents, records, sentences and code."""

from benchmarks.tasks.command import main

__all__ = ["main"]
