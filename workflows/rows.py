"""How a batch reaches its rows: in their stored pages, and in their runs."""

import asyncio
from bisect import bisect_right
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from temporalio import workflow
from temporalio.common import RawValue, WorkflowIDReusePolicy
from temporalio.exceptions import ChildWorkflowError, FailureError, WorkflowAlreadyStartedError

from redraft.core.batch.lookups import EndedRuns, FoundRun, RowPage
from redraft.core.batch.rows import Row, RowResult, is_finished
from redraft.core.batch.schedule import BatchPlan
from redraft.core.job import Job, Limits
from redraft.core.state import State
from redraft.core.usage import Usage
from redraft.history.payloads import pack, pack_data
from redraft.workflows.calls import call_activity
from redraft.workflows.children import Child, ending_of, new_run, start_child
from redraft.workflows.window import Window

KEPT_PAGES = 4
FIRST_POLL_SECONDS = 0.25
LAST_POLL_SECONDS = 10
POLL_GROWTH = 1.15
"""The pause grows slowly, so that an ending is noticed within about a seventh of the time that it took."""


class RowPages:
    def __init__(self, plan: BatchPlan) -> None:
        self._plan = plan
        self._pages: dict[int, asyncio.Task[RowPage]] = {}

    async def row(self, position: int) -> Row:
        number = bisect_right(self._plan.page_starts, position) - 1
        if number not in self._pages:
            request = pack_data(self._plan.row_pages[number])
            self._pages[number] = asyncio.create_task(
                call_activity("read_page", request, RowPage, f"page {number + 1}")
            )
        reading = self._pages[number]
        if len(self._pages) > KEPT_PAGES:
            del self._pages[next(iter(self._pages))]
        return (await reading).rows[position - self._plan.page_starts[number]]


class RowRuns:
    """A row's run is a child of this execution if it can be. Any other is asked after until it ends."""

    def __init__(self, window: Window) -> None:
        self._window = window
        self._children: dict[str, Child] = {}
        self._starting = 0
        self._is_stopping = False
        self._awaited: dict[str, RowResult | None] = {}
        self._polling: asyncio.Task[None] | None = None

    async def start(
        self, row: Row, job: Job, *, advice: dict[str, Any], may_exist: bool, limits_after: Callable[[Usage], Limits]
    ) -> None:
        """Get the row's run under way, unless it is so already or has finished. One that was cut short goes on."""
        has_own_run = may_exist and not row.seed  # If it has after all, starting it fails.
        corrected = row.correction.as_state if row.correction else {}
        while True:
            source = row.run if has_own_run else row.seed
            found = await _find_run(source) if source else FoundRun()
            state = _state_of(found, job, advice)
            if has_own_run and found.run and (found.run.ended is None or state is None or state.copied_exit):
                return None
            allowed = job.model_copy(update={"limits": limits_after(state.usage if state else Usage())})
            if state and not has_own_run:
                state.previous_id = row.seed
            arguments = _carry_on(state, allowed) if state else new_run(allowed, is_row=True, **advice, **corrected)
            with suppress(WorkflowAlreadyStartedError):
                return await self._start_child(row.run, allowed, arguments, reopen=has_own_run and state is not None)
            has_own_run = True

    async def result(self, id: str) -> RowResult:
        if child := self._children.pop(id, None):
            with suppress(ChildWorkflowError):  # It was ended from outside, and only its history says what it spent.
                return RowResult.load(await ending_of(child))
        self._awaited[id] = None
        if self._polling is None or self._polling.done():
            self._polling = asyncio.create_task(self._poll())
        polling = self._polling
        await workflow.wait_condition(lambda: self._awaited[id] is not None or polling.done())
        if (result := self._awaited.pop(id)) is None:
            raise polling.exception() or asyncio.CancelledError
        return result

    async def cancel(self, open_rows: dict[int, str | None]) -> None:
        """Ask each open run to end. This calls no activity, so that any worker can stop a batch."""
        self._is_stopping = True
        await workflow.wait_condition(lambda: not self._starting)
        await asyncio.gather(*(_cancel(id) for id in open_rows.values() if id))

    async def _start_child(self, id: str, job: Job, arguments: list[RawValue | None], *, reopen: bool) -> None:
        reuse = WorkflowIDReusePolicy.ALLOW_DUPLICATE if reopen else WorkflowIDReusePolicy.REJECT_DUPLICATE
        async with self._window.room_for(arguments):
            await workflow.wait_condition(lambda: not self._is_stopping)
            self._starting += 1
            try:
                self._children[id] = await start_child(
                    job, arguments, id=id, id_reuse_policy=reuse, parent_close_policy=workflow.ParentClosePolicy.ABANDON
                )
            finally:
                self._starting -= 1

    async def _poll(self) -> None:
        """One activity asks after all the runs, so that history grows with time and not with their number."""
        pause = FIRST_POLL_SECONDS
        while ids := self._unended():
            ended = await call_activity("find_ended", pack_data(ids), EndedRuns, "open rows")
            self._awaited |= {result.id: result for result in ended.results}
            pause = FIRST_POLL_SECONDS if ended.results else min(POLL_GROWTH * pause, LAST_POLL_SECONDS)
            if self._unended():
                await workflow.sleep(pause)

    def _unended(self) -> list[str]:
        return [id for id, result in self._awaited.items() if result is None]


async def _find_run(id: str) -> FoundRun:
    return await call_activity("find_run", pack_data(id), FoundRun, "find a row")


def _carry_on(state: State, job: Job) -> list[RawValue | None]:
    return [None, pack(state.model_copy(update={"job": job}))]


def _state_of(found: FoundRun, job: Job, advice: dict[str, Any]) -> State | None:
    """The state in which the row goes on from the run that was found."""
    if found.run is None or found.state is None:
        return None
    state = State.load(found.state | advice | {"job": job, "is_row": True})
    state.spent = state.usage  # The limits cover all that the row has ever spent, since the batch's budget does.
    state.stale = len(state.rounds) - 1 - state.best.round if state.best else 0
    if is_finished(found.run, job):
        state.copied_exit = found.run.result.exit
    return state


async def _cancel(id: str) -> None:
    with suppress(FailureError):  # It has just ended by itself.
        await workflow.get_external_workflow_handle(id).cancel()
