"""A batch: a sliding window of `Refine` children, one for each row, under one budget."""

import asyncio
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError

from redraft.core.batch.schedule import MAX_CONCURRENCY, BatchPlan, Schedule
from redraft.core.job import Job
from redraft.core.names import MEMO, PAGE_TYPE
from redraft.history.payloads import pack
from redraft.workflows import display
from redraft.workflows.calls import StepFailedError
from redraft.workflows.guards import is_cancelled_before
from redraft.workflows.rows import RowPages, RowRuns
from redraft.workflows.window import Window

MAX_BYTES_IN_FLIGHT = 1800 * 1024
"""A server stores a task's commands with up to 2 MiB of events that came meanwhile, and allows 4 MiB for both."""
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
        self._window = Window(min(self.plan.options.concurrency, MAX_CONCURRENCY), MAX_BYTES_IN_FLIGHT)
        self._unfilled_job = Job.load(self.plan.job.fields)  # Variables never reach its bar and limits.
        self._pages = RowPages(self.plan)
        self._runs = RowRuns(self._window)
        self._inherited = list(self.schedule.open)
        self._taking = asyncio.Lock()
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
        async with self._taking:  # One waits at a time, so that a wide window does not ask a thousand times.
            while not self._can_take():
                await workflow.wait_condition(self._can_take)
            return None if self.schedule.is_over or self._window.is_history_full else self.schedule.start_row()

    def _can_take(self) -> bool:
        """Whether there is a row to take now, or there will never be another."""
        schedule = self.schedule
        return schedule.is_over or (schedule.can_start and schedule.starting < self.plan.starts_at_once)

    async def _play_row(self, position: int) -> None:
        id = self.schedule.open[position] or await self._start_row(position)
        result = await self._runs.result(id)
        if self.schedule.stopped and result.exit == "stopped":
            return  # It stays open, to go on if the batch is resumed.
        self.schedule.end_row(position, result, self._unfilled_job)
        workflow.set_current_details(display.progress_line(self.schedule.progress))
        if workflow.now() - self._published_at >= PUBLISH_EVERY:
            self._publish()

    async def _start_row(self, position: int) -> str:
        row = await self._pages.row(position)
        job = self.plan.job.stored_job(row.variables, row.start)
        await self._runs.start(
            row,
            job,
            advice=self.schedule.advice_for(position),
            may_exist=self.schedule.has_run(position, row),
            limits_after=lambda spent: self.schedule.budget.limits_for(position, job.limits, spent),
        )
        self.schedule.note_under_way(position, row)
        return row.run

    def _can_hand_over(self) -> bool:
        """The server drops a child that has not started by the time that its parent continues as new."""
        return self._window.is_history_full and not self.schedule.starting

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
