"""Seeing a batch's rows through, each as a run of its own."""

import asyncio
from collections.abc import Callable, Mapping
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

from temporalio.service import RPCError

from redraft.batches.budget import Budget
from redraft.batches.ledger import Ledger, row_prefix
from redraft.batches.plan import Plan
from redraft.batches.queue import RowQueue
from redraft.batches.stored import read_row
from redraft.client.history import read_run
from redraft.client.session import HOSTED_PREFIX, Session
from redraft.client.starting import reopen_run, start_run
from redraft.client.stored import OURS, quoted
from redraft.client.watching import explaining_delays, wait_for_end
from redraft.core.drafts import digest
from redraft.core.job import Job
from redraft.core.result import Result
from redraft.core.usage import Usage


@dataclass
class Progress:
    """How far a batch has come. Rows that an earlier command finished count too."""

    total: int
    done: int = 0
    passed: int = 0
    errors: int = 0
    usage: Usage = field(default_factory=Usage)

    def add(self, result: Result[Any]) -> None:
        self.done += 1
        self.passed += result.passed
        self.errors += result.exit == "error"
        self.usage += result.usage


OnProgress = Callable[[Progress], object]


class Runner:
    def __init__(
        self, session: Session, ledger: Ledger, plan: Plan, batch_id: str, ids: Mapping[int, str], budget: Budget
    ) -> None:
        self._session, self._ledger, self._plan, self._ids, self._budget = session, ledger, plan, ids, budget
        self._batch_id = batch_id
        self._queue = plan.task_queue or HOSTED_PREFIX + digest(batch_id)
        self._progress = Progress(len(ids))
        self._is_explaining = False

    async def run(self, concurrency: int, on_progress: OnProgress) -> str | None:
        """Returns why rows were left unfinished, if any were."""
        rows = self._unfinished(await self._settle_open_runs())
        running: dict[asyncio.Task[Result[Any]], int] = {}
        error = None
        try:
            while True:
                on_progress(self._progress)
                while (
                    len(running) < concurrency
                    and self._budget.has_room
                    and (row := rows.take(len(running))) is not None
                ):
                    self._budget.allow(self._ids[row])
                    running[asyncio.create_task(self._play(row))] = row
                if not running:
                    break
                for task in (await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED))[0]:
                    row, result = running.pop(task), task.result()
                    self._ledger.keep(result)
                    self._budget.charge(result)
                    rows.record(row, failed=result.exit == "error")
                    error = result.error or error
                    if self._plan.ran_out_of_allowance(result):
                        rows.put_back(row)
                    else:
                        self._progress.add(result)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
        if rows.has_given_up:
            return f"rows from all over the input failed: {error}"
        return "the batch's budget is spent" if rows else None

    async def _settle_open_runs(self) -> set[str]:
        """Deal with the runs that an earlier command left open. Returns those that can go on as they are."""
        query = (
            f"{OURS} AND ExecutionStatus = 'Running' AND WorkflowId STARTS_WITH {quoted(row_prefix(self._batch_id))}"
        )
        listed = {run.id async for run in self._session.client.list_workflows(query)}
        wanted, going_on = set(self._ids.values()), set()

        async def settle(id: str) -> None:
            if not (run := await self._session.find(id)):
                return self._ledger.forget([id])
            if not run.close_time:
                if id in wanted and run.task_queue == self._queue and not self._budget.purses:
                    return going_on.add(id)
                with suppress(RPCError):  # It has just ended by itself.
                    # Unlike a stop, this needs no worker. If the row is wanted again, it goes on from its best draft.
                    await self._session.client.get_workflow_handle(id).terminate(reason="set aside by its batch")
            return self._ledger.keep(await read_row(self._session, id))

        await asyncio.gather(*map(settle, listed.union(self._ledger.open_runs())))
        return going_on

    def _unfinished(self, going_on: set[str]) -> RowQueue:
        begun, new, failed = list[int](), list[int](), list[int]()
        for row, id in self._ids.items():
            if id in going_on:
                begun.append(row)
            elif not (result := self._ledger.result(id)):
                new.append(row)
            else:
                self._budget.charge(result)
                if self._plan.is_finished(result):
                    self._progress.add(result)
                else:
                    (failed if result.exit == "error" else begun).append(row)
        return RowQueue(begun + new, failed)

    async def _play(self, row: int) -> Result[Any]:
        session, id = self._session, self._ids[row]
        self._ledger.mark_open(id)
        async with AsyncExitStack() as stack:
            # The claim is on this row alone, so that no other open row of the batch costs anything.
            await stack.enter_async_context(session.hosting(id, self._queue, self._plan.code))
            if not self._is_explaining:  # What holds up one row holds up all.
                self._is_explaining = True
                stack.callback(setattr, self, "_is_explaining", False)
                await stack.enter_async_context(explaining_delays(session, id, self._queue))
            await self._start(id, self._plan.job(row))
            await wait_for_end(session, id)
            return await read_row(session, id)

    async def _start(self, id: str, job: Job) -> None:
        """Start the row's run or, if it has one that was cut short, go on from its best draft."""
        session = self._session
        allowed = job.model_copy(update={"limits": self._budget.limits(id, job.limits, Usage())})
        if await start_run(session, id, allowed, self._queue):
            return
        run = await session.persistently(lambda: session.describe(id))
        if run.close_time and not self._plan.is_finished(await read_row(session, id)):
            state = (await session.persistently(lambda: read_run(session.client, id))).state()
            state.job = state.job.but(limits=self._budget.limits(id, job.limits, state.usage))
            state.spent = state.usage
            await reopen_run(session, run, state, self._queue)
