"""A batch: a sliding window of `Refine` children, one for each row, under one budget."""

import asyncio
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from redraft.core.batch.rows import Row
from redraft.core.batch.schedule import MAX_CONCURRENCY, BatchPlan, Schedule
from redraft.core.job import Job
from redraft.core.names import MEMO, PAGE_TYPE
from redraft.history.payloads import pack
from redraft.workflows import display
from redraft.workflows.calls import StepFailedError
from redraft.workflows.guards import is_cancelled_before
from redraft.workflows.rows import RowPages, RowRuns
from redraft.workflows.window import Window

PUBLISH_EVERY = timedelta(seconds=5)
"""A change to the memo is a write to the cluster's list of workflows."""


@workflow.defn(name="Batch", sandboxed=False)
class Batch:
    """Takes a plan and a schedule. The rows' results are in their own histories, and its result only counts them.

    Rows outlive the execution that started them, so the window stays open while the batch continues as new.
    """

    @workflow.init
    def __init__(self, plan: Any, schedule: Any) -> None:
        self.plan = BatchPlan.load(plan)
        self.schedule = Schedule.load(schedule)
        self._window = Window(min(self.plan.options.concurrency, MAX_CONCURRENCY))
        self._pages = RowPages(self.plan)
        self._runs = RowRuns(self._window)
        self._inherited = list(self.schedule.open)
        self._published_at = workflow.now()

    @workflow.run
    async def run(self, plan: Any, schedule: Any) -> dict[str, Any]:
        rows = asyncio.create_task(self._window.run(self._next_row, self._play_row))
        if await is_cancelled_before(lambda: rows.done() or self.schedule.stopped or self._can_hand_over()):
            self.stop()
        if rows.done():
            self._raise_failure(rows)
        if self.schedule.stopped:
            await self._runs.cancel(self.schedule.open)
        elif not self.schedule.is_over:
            workflow.continue_as_new(args=[pack(self.plan), pack(self.schedule)])
        self._publish()
        progress = self.schedule.progress.model_dump(mode="json", include={"total", "exits", "usage"})
        return {"id": workflow.info().workflow_id, "halted": self.schedule.halted} | progress

    async def _next_row(self) -> int | None:
        if self._inherited:
            return self._inherited.pop()
        schedule = self.schedule
        while not (schedule.can_start or schedule.is_over):  # Several may wake for the room of one.
            await workflow.wait_condition(lambda: schedule.can_start or schedule.is_over)
        return None if schedule.is_over or self._window.is_history_full else schedule.start_row()

    async def _play_row(self, position: int) -> None:
        row = await self._pages.row(position)
        job = self.plan.job.stored_job(row.variables, row.start)
        if self.schedule.open[position] is None:
            await self._start_row(position, row, job)
        result = await self._runs.result(row.run)
        if self.schedule.stopped and result.exit == "stopped":
            return  # It stays open, to go on if the batch is resumed.
        self.schedule.end_row(position, row, result, job)
        workflow.set_current_details(display.progress_line(self.schedule.progress))
        if workflow.now() - self._published_at >= PUBLISH_EVERY:
            self._publish()

    async def _start_row(self, position: int, row: Row, job: Job) -> None:
        await self._runs.start(
            row,
            job,
            may_exist=self.schedule.spent_on(position, row) is not None,
            limits_after=lambda spent: self.schedule.budget.limits_for(position, job.limits, spent),
        )
        self.schedule.open[position] = row.run

    def _can_hand_over(self) -> bool:
        """The server drops a child that has not started by the time that its parent continues as new."""
        return self._window.is_history_full and all(self.schedule.open.values())

    def _raise_failure(self, rows: asyncio.Task[None]) -> None:
        """Any other exception is a bug, and fails only the workflow task, where a fixed worker can pick it up."""
        try:
            rows.result()
        except StepFailedError as error:
            raise ApplicationError(str(error), type="BatchError", non_retryable=True) from None

    def _publish(self) -> None:
        """Put the progress where lists and the UI can read it with no worker."""
        self._published_at = workflow.now()
        progress = self.schedule.progress
        status = {
            "exit": "stopped" if self.schedule.stopped else progress.worst_exit,
            "score": progress.mean_score,
            "rows": progress.total,
        }
        workflow.upsert_memo({MEMO: status | {"exits": progress.exits}})

    @workflow.signal
    def stop(self) -> None:
        """Start no more rows, and end the open ones. They keep their drafts, and go on if the batch is resumed."""
        self.schedule.stopped = True

    @workflow.update(name="stop")
    def stop_by_update(self) -> None:
        self.stop()


@workflow.defn(name=PAGE_TYPE, sandboxed=False)
class Page:
    """Does nothing. Its input is a part of a batch's rows, which any machine on the cluster can then read."""

    @workflow.run
    async def run(self, content: RawValue) -> None:
        return
