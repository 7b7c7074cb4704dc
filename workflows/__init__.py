"""The workflows. They hold state and carry out what `redraft.core` decides."""

from redraft.workflows.batch import Batch, Page
from redraft.workflows.children import refine_as_child
from redraft.workflows.race import Race
from redraft.workflows.refine import Refine

WORKFLOWS: list[type] = [Refine, Batch, Page, Race]

__all__ = ["WORKFLOWS", "Batch", "Page", "Race", "Refine", "refine_as_child"]
