"""Dealing with what an earlier command left open, before a batch starts again."""

from contextlib import suppress

from temporalio.client import WorkflowExecution
from temporalio.service import RPCError

from redraft.batches.setup import BatchSetup
from redraft.batches.stored import StoredBatch, for_each, open_rows, read_runs, row_starts, starts_of
from redraft.client.session import Session
from redraft.core.batch.rows import RowRun
from redraft.core.batch.schedule import MAX_CONCURRENCY
from redraft.core.job import Limits
from redraft.history.batch import BatchHistory


async def terminate(session: Session, id: str, reason: str, run_id: str | None = None) -> None:
    """Unlike a stop, this needs no worker. A row that is wanted again goes on from its best draft."""
    with suppress(RPCError):  # It has just ended by itself.
        await session.client.get_workflow_handle(id, run_id=run_id).terminate(reason=reason)


async def settle(session: Session, setup: BatchSetup, previous: StoredBatch | None) -> dict[str, RowRun]:
    """End what an earlier command left open, but for the rows that can go on as they are. Returns `read_sources`."""
    ids = set(setup.table.runs)
    unended = set[str]()
    if previous:
        if previous.is_running:
            await terminate(session, setup.id, "a later command took the batch over")
            previous.history = await BatchHistory.read(session.client, setup.id)
        ids.update(previous.setup.table.runs)
        unended = previous.history.started.difference(previous.history.ended)
    running = await open_rows(session, setup.id)
    starts = await row_starts(session, setup.id, afresh=previous is None)

    async def look_up(id: str) -> None:
        if execution := await session.find(id):
            running[id], starts[id] = execution, execution.start_time.timestamp()

    await for_each(unended, look_up)  # The list may not show these yet.
    running = {id: execution for id, execution in running.items() if id in ids and not execution.close_time}
    for id in _going_on(setup, previous, running):
        del running[id]
    await for_each(running.values(), lambda row: terminate(session, row.id, "set aside by its batch", row.run_id))
    return await read_sources(session, setup, previous, starts)


async def read_sources(
    session: Session, setup: BatchSetup, previous: StoredBatch | None, starts: dict[str, float]
) -> dict[str, RowRun]:
    """The rows' runs and, for rows that have none yet, their seeds. `starts` is as for `read_runs`."""
    started, trusted = (previous.history.started, set(previous.setup.table.runs)) if previous else (set(), set())
    runs = await read_runs(session, setup.table.runs, starts, started=started, trusted=trusted)
    seeds = {row.seed for row in setup.table.rows if row.seed and row.run not in runs}
    return runs | await read_runs(session, seeds, await starts_of(session, seeds), started=(), trusted=())


def _going_on(setup: BatchSetup, previous: StoredBatch | None, running: dict[str, WorkflowExecution]) -> list[str]:
    if previous is None or previous.setup.stopping != setup.stopping:
        return []
    needs_allowances = setup.options.budget != Limits()
    may_be_stopping = previous.history.halted and not previous.is_running
    if needs_allowances or may_be_stopping:
        return []
    wanted = {row.run for row in setup.rows_to_run}
    fitting = [id for id, row in running.items() if id in wanted and row.task_queue == setup.queue]
    return fitting[: min(setup.options.concurrency, MAX_CONCURRENCY)]
