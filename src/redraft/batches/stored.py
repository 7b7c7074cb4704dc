"""Reading a stored batch, from any machine on the cluster. This needs no worker."""

import asyncio
import math
from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice
from typing import TypeVar

from temporalio.client import WorkflowExecution, WorkflowExecutionDescription
from temporalio.service import RPCError, RPCStatusCode

from redraft.batches.ledgers import Ledger
from redraft.batches.setup import BatchSetup, BatchState
from redraft.client import records
from redraft.client.handle import list_executions, quoted
from redraft.client.records import RowCopies
from redraft.client.session import Session, is_hosted
from redraft.client.starting import About
from redraft.core.batch.rows import RowRun, is_finished
from redraft.core.errors import InputError
from redraft.core.names import row_prefix
from redraft.history.batch import BatchHistory
from redraft.history.pages import parse_table, read_page
from redraft.history.run import RunHistory

T = TypeVar("T")

REQUESTS_AT_ONCE = 16
IDS_IN_A_QUERY = 500
LIST_LAG_SECONDS = 10
"""How much later than another an execution may reach the cluster's list."""


@dataclass
class StoredBatch:
    setup: BatchSetup
    history: BatchHistory
    execution: WorkflowExecutionDescription | None = None
    ledger: Ledger | None = None
    """In place of an execution, for a batch of format 1."""

    @property
    def is_running(self) -> bool:
        return self.execution is not None and self.execution.close_time is None

    @property
    def digest(self) -> str | None:
        return self.history.plan.digest if self.history.plan else None

    async def state(self, session: Session) -> BatchState:
        return await read_state(session, self.setup, self.history)

    async def has_rows_to_run(self, session: Session) -> bool:
        runs, job = (await self.state(session)).runs, self.setup.first_job
        return not all(row.run in runs and is_finished(runs[row.run], job) for row in self.setup.rows_to_run)


async def load_stored(session: Session, id: str) -> StoredBatch | None:
    if execution := await session.find(id):
        if execution.workflow_type != "Batch":
            raise InputError(f"'{id}' is the ID of a {execution.workflow_type} workflow, and not of a batch")
        return await _from_cluster(session, execution)
    ledger = Ledger.find(id)
    return from_ledger(session, ledger) if ledger else None


async def _from_cluster(session: Session, execution: WorkflowExecutionDescription) -> StoredBatch:
    history = await BatchHistory.read(session.client, execution.id)
    assert history.plan
    pages = [await read_page(session.client, id) for id in history.plan.table_pages]
    table = await asyncio.to_thread(parse_table, pages)
    task_queue = None if is_hosted(execution.task_queue) else execution.task_queue
    family = (await About.of(execution)).job
    setup = BatchSetup(execution.id, history.plan.job, table, history.plan.options, task_queue, family)
    return StoredBatch(setup, history, execution)


def from_ledger(session: Session, ledger: Ledger) -> StoredBatch:
    setup, copies = ledger.setup(), RowCopies(session.connection.cluster)
    ended = set()
    for run in ledger.ended_runs():
        copies.keep(run)
        ended.add(run.result.id)
    copies.write()
    history = BatchHistory(setup.id)
    history.started = ledger.open_runs()
    history.halted = ledger.fact("halted")
    history.is_complete = ended.issuperset(setup.table.runs)
    return StoredBatch(setup, history, ledger=ledger)


async def read_state(
    session: Session, setup: BatchSetup, history: BatchHistory, known: Mapping[str, RowRun] | None = None
) -> BatchState:
    """`known` has runs from an earlier reading, which need not be loaded again."""
    ids, starts = setup.table.runs, await row_starts(session, setup.id)
    started = {row.run for row in setup.rows_to_run} if history.is_complete else history.started
    runs = {id: run for id, run in (known or {}).items() if starts.get(id, math.inf) <= (run.ended or 0)}
    unknown = [id for id in ids if id not in runs]
    runs |= await read_runs(session, unknown, starts, started=started, trusted=set(unknown))
    return BatchState(setup.table, runs, history.halted)


async def row_starts(session: Session, batch_id: str, *, afresh: bool = False) -> dict[str, float]:
    """When each row's latest execution began. Listing 10,000 takes seconds, so only the newest are asked for again."""
    cluster, query = session.connection.cluster, rows_query(batch_id)
    starts = {} if afresh else records.row_starts(batch_id, cluster)
    if starts:
        since = datetime.fromtimestamp(max(starts.values()) - LIST_LAG_SECONDS, UTC)
        query += f" AND StartTime >= {quoted(since.isoformat())}"
    listed = _starts(await list_executions(session, query))
    new = {id: started for id, started in listed.items() if started > starts.get(id, 0)}
    records.note_row_starts(batch_id, cluster, new, is_all=afresh)
    return starts | new


def rows_query(batch_id: str) -> str:
    return f"WorkflowId STARTS_WITH {quoted(row_prefix(batch_id))}"


async def open_rows(session: Session, batch_id: str) -> dict[str, WorkflowExecution]:
    """As far as the cluster's list knows them. It can lag a moment behind."""
    executions = await list_executions(session, f"{rows_query(batch_id)} AND ExecutionStatus = 'Running'")
    return {execution.id: execution for execution in executions}


async def starts_of(session: Session, ids: Iterable[str]) -> dict[str, float]:
    """As `row_starts`, for rows of any batches."""
    starts: dict[str, float] = {}
    unasked = iter(ids)
    while some := list(islice(unasked, IDS_IN_A_QUERY)):
        starts |= _starts(await list_executions(session, f"WorkflowId IN ({', '.join(map(quoted, some))})"))
    return starts


def _starts(executions: list[WorkflowExecution]) -> dict[str, float]:
    return {each.id: each.start_time.timestamp() for each in sorted(executions, key=lambda each: each.start_time)}


async def read_runs(
    session: Session,
    ids: Collection[str],
    starts: dict[str, float],
    *,
    started: Collection[str],
    trusted: Collection[str],
) -> dict[str, RowRun]:
    """Those of the runs that exist. This computer's copy serves, unless the run has been reopened since.

    Args:
        starts: When their latest executions began, by the cluster's list.
        started: Runs that the list may not show yet.
        trusted: Runs whose copy serves even if the cluster no longer has them.
    """
    copies, runs = RowCopies(session.connection.cluster), {}
    for copy in copies.get(ids):
        id = copy.result.id
        is_current = starts[id] <= (copy.ended or 0) if id in starts else id in trusted
        if is_current:
            runs[id] = copy

    async def read(id: str) -> None:
        if run := await read_run(session, id):
            runs[id] = run
            copies.keep(run)

    await for_each((id for id in ids if id not in runs and (id in starts or id in started)), read)
    copies.write()
    return runs


async def read_run(session: Session, id: str) -> RowRun | None:
    try:
        return (await session.persistently(lambda: RunHistory.read(session.client, id))).as_row()
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return None


async def for_each(items: Iterable[T], request: Callable[[T], Awaitable[object]]) -> None:
    """A few requests to the server at once."""
    unasked = iter(items)

    async def ask() -> None:
        for item in unasked:
            await request(item)

    await asyncio.gather(*(ask() for _ in range(REQUESTS_AT_ONCE)))
