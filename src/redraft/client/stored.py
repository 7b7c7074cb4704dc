"""The runs that Temporal has stored: listing, reading and deleting them. None of this needs a worker."""

import asyncio
import json
import logging
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Any, get_args

from temporalio.api.common.v1 import WorkflowExecution as Execution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import WorkflowExecution, WorkflowExecutionStatus
from temporalio.service import RPCError, RPCStatusCode

from redraft.batches import ledger
from redraft.client import records
from redraft.client.history import read_run
from redraft.client.session import Session, get_session
from redraft.client.watching import delay_of
from redraft.core.errors import InputError
from redraft.core.names import ABOUT_MEMO, CALIBRATION_PREFIX, MEMO, WORKFLOW_TYPES
from redraft.core.result import Exit, Result
from redraft.core.schema import Record, suggest

log = logging.getLogger("redraft")

OURS = f"WorkflowType IN ({', '.join(map(repr, WORKFLOW_TYPES))})"
DELETE_WAIT_SECONDS = 20
_ENDINGS = {
    WorkflowExecutionStatus.RUNNING: "unfinished",
    WorkflowExecutionStatus.COMPLETED: "finished",
    WorkflowExecutionStatus.FAILED: "error",
    WorkflowExecutionStatus.TIMED_OUT: "deadline",
}
STATUSES = (*get_args(Exit), "unfinished", "waiting")


class RunInfo(Record):
    id: str
    status: str
    """The exit, or `unfinished`, or `waiting` for a person."""
    score: float | None
    rounds: int | None
    started: datetime
    title: str


async def list_runs(limit: int = 20, status: str | None = None) -> list[RunInfo]:
    """The unfinished runs and then the latest, optionally only those with one exit, `unfinished` or `waiting`."""
    if status and status not in STATUSES:
        raise InputError(f"there is no status '{status}'. {suggest(status, STATUSES)}")
    running = " AND ExecutionStatus = 'Running'" if status in ("unfinished", "waiting") else ""
    for prefix in (ledger.ROW_PREFIX, CALIBRATION_PREFIX):
        running += f" AND WorkflowId NOT STARTS_WITH {quoted(prefix)}"
    found: list[RunInfo] = []
    async for run in latest_executions(
        await get_session(), running, page_size=1000 if status else min(1000, limit + 20)
    ):
        if len(found) >= limit:
            break
        info = await _info(run)
        found += [info] * (status in (None, info.status))
    batches = [info for info in map(_batch_info, ledger.all_ledgers()) if status in (None, info.status)]
    found = sorted(found + batches, key=lambda info: info.started, reverse=True)
    return sorted(found, key=lambda info: info.status not in ("unfinished", "waiting"))[:limit]


async def show(id: str) -> Result[Any]:
    """A run as it stands, with each round's draft and verdicts."""
    session = await get_session()
    run = await session.describe(id)
    if run.workflow_type != "Refine":
        raise InputError(f"'{id}' is a {run.workflow_type} workflow, not a run")
    return (await read_run(session.client, id)).result().model_copy(update={"delay": delay_of(run)})


async def delete(*ids: str, older_than: timedelta | None = None) -> list[str]:
    """Remove these runs, and those that finished longer ago than `older_than`, for good. Returns their IDs."""
    session = await get_session()
    cutoff = 0 if older_than is None else time.time() - older_than.total_seconds()
    batches = [id for id in ids if ledger.path_of(id).exists()] + ledger.finished_before(cutoff)
    calibrations = [id for id in ids if id.startswith(CALIBRATION_PREFIX) and "/" not in id]
    ids = tuple(id for id in ids if id not in (*batches, *calibrations))
    executions = [await session.describe(id) for id in ids]
    if foreign := next((run for run in executions if run.workflow_type not in WORKFLOW_TYPES), None):
        raise InputError(f"'{foreign.id}' is a {foreign.workflow_type} workflow, which is not redraft's to delete")
    doomed: dict[str, WorkflowExecution] = {run.run_id: run for run in executions}
    for id in ids:  # A run has an execution for each time that it was continued or reopened, and a race has children.
        query = f"{OURS} AND (WorkflowId = {quoted(id)} OR ParentWorkflowId = {quoted(id)})"
        doomed |= {run.run_id: run async for run in session.client.list_workflows(query)}
    if older_than is not None:
        stored = [run async for run in session.client.list_workflows(OURS)]
        recent = {run.id for run in stored if not run.close_time or run.close_time.timestamp() >= cutoff}
        doomed |= {run.run_id: run for run in stored if run.id not in recent and run.parent_id not in recent}
    for prefix in (*map(ledger.row_prefix, batches), *(f"{id}/" for id in calibrations)):
        query = f"{OURS} AND WorkflowId STARTS_WITH {quoted(prefix)}"
        doomed |= {run.run_id: run async for run in session.client.list_workflows(query)}
    with ledger.removing(batches):
        await erase(session, list(doomed.values()))
    deleted = list(dict.fromkeys([*batches, *(r.id for r in doomed.values() if ledger.batch_of(r.id) not in batches)]))
    ledger.forget_rows(deleted, before=cutoff)
    records.forget(deleted)
    return deleted


async def latest_executions(
    session: Session, condition: str = "", page_size: int = 1000
) -> AsyncIterator[WorkflowExecution]:
    seen = set()
    query = f"{OURS} AND ExecutionStatus != 'ContinuedAsNew'{condition}"
    async for run in session.client.list_workflows(query, page_size=page_size):
        if run.id not in seen:
            seen.add(run.id)
            yield run


async def erase(session: Session, executions: list[WorkflowExecution]) -> None:
    """Temporal deletes in the background, so this waits a little for the last execution to go."""
    client, slots = session.client, asyncio.Semaphore(16)

    async def erase_one(run: WorkflowExecution) -> None:
        execution = Execution(workflow_id=run.id, run_id=run.run_id)
        request = DeleteWorkflowExecutionRequest(namespace=client.namespace, workflow_execution=execution)
        try:
            async with slots:
                await client.workflow_service.delete_workflow_execution(request, retry=True)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise

    await asyncio.gather(*map(erase_one, executions))
    with suppress(TimeoutError):
        async with asyncio.timeout(DELETE_WAIT_SECONDS):
            for run in executions[-10:]:
                while await session.find(run.id) or (await client.count_workflows(f"RunId = '{run.run_id}'")).count:
                    await asyncio.sleep(0.2)
        return
    log.warning("Temporal is still deleting, and will finish by itself.")


def quoted(text: str) -> str:
    """A string in a visibility query."""
    return json.dumps(text, ensure_ascii=False)


def _batch_info(batch: ledger.Ledger) -> RunInfo:
    """A batch is one line, with its rows' worst exit and mean score."""
    about, (count, exits, score) = batch.fact("batch"), batch.outline()
    worst = next((exit for exit in reversed(get_args(Exit)) if exit in exits), None)
    return RunInfo(
        id=about["id"],
        status=worst if worst and None not in exits else "unfinished",
        score=score,
        rounds=None,
        started=about["started"],
        title=f"{count:,} row{'s' * (count != 1)}: {about['title']}",
    )


async def _info(run: WorkflowExecution) -> RunInfo:
    memo = await run.memo()
    state = memo.get(MEMO) or {}
    status = state.get("exit") or _ENDINGS.get(run.status or WorkflowExecutionStatus.RUNNING, "stopped")
    return RunInfo(
        id=run.id,
        status="waiting" if status == "unfinished" and state.get("waiting") else status,
        score=state.get("score"),
        rounds=state.get("rounds"),
        started=run.start_time,
        title=memo.get(ABOUT_MEMO, {}).get("title", ""),
    )
