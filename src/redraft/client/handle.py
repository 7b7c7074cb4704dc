"""The one handle on stored work: a run, a batch, a race or a calibration."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, ClassVar, Generic, Literal, TypeVar

from temporalio.client import WorkflowExecution, WorkflowExecutionDescription

from redraft.client.session import Session
from redraft.core.errors import InputError
from redraft.core.names import WORKFLOW_TYPES, is_calibration

R = TypeVar("R")

Kind = Literal["run", "batch", "race", "calibration"]
Listener = Callable[[Any], object]
"""Hears of a run's rounds, of a race's runs, or of the progress of a batch or a calibration."""

OURS = f"WorkflowType IN ({', '.join(map(repr, WORKFLOW_TYPES))})"


class Handle(ABC, Generic[R]):
    kind: ClassVar[Kind]

    def __init__(self, session: Session, id: str, execution: WorkflowExecutionDescription | None) -> None:
        self.session = session
        self.id = id
        self._execution = execution

    @property
    def execution(self) -> WorkflowExecutionDescription:
        """The latest, as it was when the handle was opened."""
        if self._execution is None:
            raise self.without_workflow()
        return self._execution

    @property
    def queue(self) -> str:
        return self.execution.task_queue

    @property
    def link(self) -> str | None:
        """Its page in the Temporal UI, if the address of that is known."""
        return self.session.connection.link(self.execution.id)

    @abstractmethod
    async def read(self) -> R:
        """The work as it stands. This needs no worker."""

    @abstractmethod
    async def resume(self, listener: Listener | None = None, **changes: Any) -> R:
        """Carry on to the end."""

    @abstractmethod
    async def stop(self) -> R:
        """End the work, keeping what has been paid for."""

    async def executions(self) -> list[WorkflowExecution]:
        """All that belongs to it: an execution for each time that it was continued or reopened, and its children."""
        query = f"{OURS} AND (WorkflowId = {quoted(self.id)} OR ParentWorkflowId = {quoted(self.id)})"
        return [self.execution, *await list_executions(self.session, query)]

    def without_workflow(self) -> InputError:
        return InputError(
            f"the {self.kind} '{self.id}' is from an earlier release, and has no workflow of its own yet: "
            "repeat the command that made it, which pays for nothing again"
        )

    def _refuse_changes(self, changes: dict[str, Any], remedy: str) -> None:
        if changes:
            raise InputError(f"a {self.kind} is resumed as it is: to change it, {remedy}")


def kind_of(execution: WorkflowExecution) -> Kind | None:
    kinds: dict[str, Kind] = {
        "Refine": "run",
        "Race": "race",
        "Batch": "calibration" if is_calibration(execution.id) else "batch",
    }
    return kinds.get(execution.workflow_type)


async def list_executions(session: Session, query: str) -> list[WorkflowExecution]:
    """The list can lag a moment behind the workflows themselves."""
    return [execution async for execution in session.client.list_workflows(query)]


def quoted(text: str) -> str:
    """A string in a visibility query."""
    return json.dumps(text, ensure_ascii=False)
