"""The workflows. They hold state and carry out what `redraft.core` decides."""

from redraft.workflows.refine import Refine, refine_as_child

WORKFLOWS: list[type] = [Refine]

__all__ = ["WORKFLOWS", "Refine", "refine_as_child"]
