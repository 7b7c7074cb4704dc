"""Removing stored runs, batches, races and calibrations."""

import asyncio
import logging
import time
from collections import defaultdict
from contextlib import AsyncExitStack, suppress
from datetime import timedelta
from typing import Any

from temporalio.api.common.v1 import WorkflowExecution as Execution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import WorkflowExecution
from temporalio.service import RPCError, RPCStatusCode

from redraft.batches.handle import BatchHandle, RowsHandle
from redraft.batches.ledgers import Ledger
from redraft.batches.settling import terminate
from redraft.batches.stored import for_each
from redraft.client import records
from redraft.client.handle import OURS, Handle, list_executions
from redraft.client.locks import locked
from redraft.client.session import Session, get_session
from redraft.core.names import PAGE_TYPE, batch_of
from redraft.stored.opening import open_handle

log = logging.getLogger("redraft")

DELETE_WAIT_SECONDS = 20
AWAITED_DELETIONS = 10


async def delete(*ids: str, older_than: timedelta | None = None) -> list[str]:
    """Remove these runs, and those that finished longer ago than `older_than`, for good. Returns their IDs."""
    session = await get_session()
    handles = [await open_handle(id) for id in ids]
    doomed: dict[str, list[WorkflowExecution]] = {}
    if older_than is not None:
        old_batches, doomed = await _finished_before(session, time.time() - older_than.total_seconds())
        handles += old_batches
    batches = {handle.id for handle in handles if isinstance(handle, RowsHandle)}
    async with AsyncExitStack() as stack:
        for id in batches:
            await stack.enter_async_context(locked(id))
            await terminate(session, id, "it is being deleted")  # Or it would go on starting rows.
        for handle in handles:
            doomed[handle.id] = await handle.executions()
        executions = list({each.run_id: each for own in doomed.values() for each in own}.values())
        await _erase(session, executions)
        _forget([*doomed, *(execution.id for execution in executions)], batches)
    return list(doomed)


async def _finished_before(
    session: Session, cutoff: float
) -> tuple[list[Handle[Any]], dict[str, list[WorkflowExecution]]]:
    """The batches that are this old, and by ID the executions of all other work that is."""
    owned = defaultdict(list)
    executions = await list_executions(session, f"{OURS} OR WorkflowType = '{PAGE_TYPE}'")
    ids = {execution.id for execution in executions}
    for execution in executions:
        parent = execution.parent_id if execution.parent_id in ids else None
        owned[batch_of(execution.id) or parent or execution.id].append(execution)
    old = {id: own for id, own in owned.items() if all(_ended_before(each, cutoff) for each in own)}
    batches = {id for id, own in old.items() if any(batch_of(each.id) or each.workflow_type == "Batch" for each in own)}
    for ledger in Ledger.all():
        if ledger.fact("changed") >= cutoff:
            batches.discard(ledger.about.id)
            old.pop(ledger.about.id, None)
        elif ledger.about.id not in owned:  # Its runs have outlived the cluster's retention.
            batches.add(ledger.about.id)
    return [BatchHandle(session, id, None) for id in batches], old


def _ended_before(execution: WorkflowExecution, cutoff: float) -> bool:
    return execution.close_time is not None and execution.close_time.timestamp() < cutoff


def _forget(ids: list[str], batches: set[str]) -> None:
    """Remove this computer's copies too."""
    records.forget(ids)
    records.forget_starts(ids)
    for ledger in Ledger.all():
        if ledger.about.id in batches:
            ledger.remove()
        else:
            ledger.forget(ids)
    for id in batches:
        records.forget_rows_of(id)


async def _erase(session: Session, executions: list[WorkflowExecution]) -> None:
    """Temporal deletes in the background, so this waits a little for the first and last executions to go."""
    client = session.client

    async def erase_one(run: WorkflowExecution) -> None:
        execution = Execution(workflow_id=run.id, run_id=run.run_id)
        request = DeleteWorkflowExecutionRequest(namespace=client.namespace, workflow_execution=execution)
        try:
            await client.workflow_service.delete_workflow_execution(request, retry=True)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise

    await for_each(executions, erase_one)
    with suppress(TimeoutError):
        async with asyncio.timeout(DELETE_WAIT_SECONDS):
            for run in executions[:1] + executions[-AWAITED_DELETIONS:]:
                while await session.find(run.id) or (await client.count_workflows(f"RunId = '{run.run_id}'")).count:
                    await asyncio.sleep(0.2)
        return
    log.warning("Temporal is still deleting, and will finish by itself.")
