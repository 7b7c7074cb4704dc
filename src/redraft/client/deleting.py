"""Removing stored runs, batches, races and calibrations."""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import timedelta

from temporalio.api.common.v1 import WorkflowExecution as Execution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import WorkflowExecution
from temporalio.service import RPCError, RPCStatusCode

from redraft.batches import ledger
from redraft.client import records
from redraft.client.session import Session, get_session
from redraft.client.stored import OURS, quoted
from redraft.core.names import CALIBRATION_PREFIX

log = logging.getLogger("redraft")

DELETE_WAIT_SECONDS = 20


async def delete(*ids: str, older_than: timedelta | None = None) -> list[str]:
    """Remove these runs, and those that finished longer ago than `older_than`, for good. Returns their IDs."""
    session = await get_session()
    cutoff = 0 if older_than is None else time.time() - older_than.total_seconds()
    batches = [id for id in ids if ledger.path_of(id).exists()] + ledger.finished_before(cutoff)
    calibrations = [id for id in ids if id.startswith(CALIBRATION_PREFIX) and "/" not in id]
    ids = tuple(id for id in ids if id not in (*batches, *calibrations))
    executions = [await session.describe(id) for id in ids]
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
        await _erase(session, list(doomed.values()))
    deleted = list(dict.fromkeys([*batches, *(r.id for r in doomed.values() if ledger.batch_of(r.id) not in batches)]))
    ledger.forget_rows(deleted, before=cutoff)
    records.forget(deleted)
    return deleted


async def _erase(session: Session, executions: list[WorkflowExecution]) -> None:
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
