"""Reading how far a batch has come from its history. Its rows' results are in their own."""

from typing import Any

from temporalio.api.history.v1 import HistoryEvent

from redraft.core.batch.lookups import EndedRuns
from redraft.core.batch.schedule import BatchPlan, Schedule
from redraft.history.events import History


class BatchHistory(History):
    """Of the latest execution on."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.plan: BatchPlan | None = None
        self.started: set[str] = set()
        """The runs that this execution has started, or was handed by the one before."""
        self.ended: list[str] = []
        """The runs that have ended, in order. A follower may take them out."""
        self.cancelled: list[str] = []
        """The runs that it has asked to end."""
        self.halted: str | None = None
        self.is_complete = False
        """Every row that was to be run has ended."""

    async def _take(self, kind: str, facts: Any, event: HistoryEvent) -> None:
        match kind:
            case "workflow_execution_started":
                plan, schedule = await self._arguments(facts)
                self.plan = BatchPlan.load(plan)
                self.started = {run for run in Schedule.load(schedule).open.values() if run}
            case "start_child_workflow_execution_initiated":
                self.started.add(facts.workflow_id)
            case "child_workflow_execution_completed" | "child_workflow_execution_failed":
                self.ended.append(facts.workflow_execution.workflow_id)
            case "external_workflow_execution_cancel_requested":
                self.cancelled.append(facts.workflow_execution.workflow_id)
            case "activity_task_completed" if self._activity_name(facts.scheduled_event_id) == "redraft.find_ended":
                found = await self._activity_value(facts.scheduled_event_id, facts.result.payloads[0])
                self.ended += [result.id for result in EndedRuns.load(found).results]
            case "workflow_execution_completed":
                self.halted = (await self._value(facts.result.payloads[0]))["halted"]
                self.is_complete = self.halted is None
            case "workflow_execution_failed":
                self.halted = await self._message(facts.failure)
            case "workflow_execution_terminated":
                self.halted = facts.reason or "its workflow was terminated"
            case "workflow_execution_timed_out":
                self.halted = "its workflow timed out"
