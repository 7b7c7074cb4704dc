"""The workflows. They hold state and carry out what `redraft.core` decides."""

from redraft.workflows.race import Race
from redraft.workflows.refine import Refine, refine_as_child

WORKFLOWS: list[type] = [Refine, Race]

__all__ = ["WORKFLOWS", "Race", "Refine", "refine_as_child"]
