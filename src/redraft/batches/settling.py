"""Dealing with what an earlier command left open, before a batch starts again."""

from collections.abc import Iterator
from contextlib import suppress

from temporalio.client import WorkflowExecution
from temporalio.service import RPCError

from redraft.batches.setup import BatchSetup
from redraft.batches.stored import StoredBatch, for_each, latest_executions, read_runs
from redraft.client.session import Session, is_hosted
from redraft.core.batch.rows import RowRun
from redraft.core.job import Limits
from redraft.core.names import batch_of
from redraft.history.batch import BatchHistory


async def terminate(session: Session, id: str, reason: str, run_id: str | None = None) -> None:
    """Unlike a stop, this needs no worker. A row that is wanted again goes on from its best draft."""
    with suppress(RPCError):  # It has just ended by itself.
        await session.client.get_workflow_handle(id, run_id=run_id).terminate(reason=reason)


async def settle(session: Session, setup: BatchSetup, previous: StoredBatch | None) -> dict[str, RowRun]:
    """End what an earlier command left open, but for the rows that can go on as they are. Returns the rows' runs."""
    ids, former, started = setup.table.runs, set[str](), set[str]()
    if previous:
        former = set(previous.setup.table.runs)
        if previous.is_running:
            await terminate(session, setup.id, "a later command took the batch over")
            previous.history = await BatchHistory.read(session.client, setup.id)
        started = previous.history.started
    listed = await latest_executions(session, former.union(ids))

    async def look_up(id: str) -> None:
        if execution := await session.find(id):
            listed[id] = execution

    await for_each(started.difference(previous.history.ended if previous else ()), look_up)
    in_the_way = _in_the_way(setup, previous, [each for each in listed.values() if not each.close_time])
    await for_each(in_the_way, lambda row: terminate(session, row.id, "set aside by a batch", row.run_id))
    return await read_runs(session, ids, listed, started=started, trusted=former)


def _in_the_way(
    setup: BatchSetup, previous: StoredBatch | None, open_rows: list[WorkflowExecution]
) -> Iterator[WorkflowExecution]:
    wanted = {row.run for row in setup.rows_to_run}
    has_same_rules = previous is not None and previous.setup.stopping == setup.stopping
    may_go_on = has_same_rules and setup.options.budget == Limits()  # Else each row needs a new allowance.
    if previous and previous.history.halted and not previous.is_running:
        may_go_on = False  # They may have been asked to stop.
    for row in open_rows:
        if setup.id in (row.parent_id, batch_of(row.id)):
            goes_on = may_go_on and row.id in wanted and row.task_queue == setup.queue
        else:  # It is another batch's, and nothing may be hosting that.
            goes_on = row.id not in wanted or not is_hosted(row.task_queue)
        if not goes_on:
            yield row
