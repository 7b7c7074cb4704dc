"""A person's say in an unfinished run. None of these starts a paid call."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any

from temporalio.client import WorkflowExecutionDescription, WorkflowUpdateFailedError
from temporalio.service import RPCError, RPCStatusCode

from redraft.activities.values import plain
from redraft.client.history import read_run
from redraft.client.session import Session, get_session
from redraft.client.watching import watch
from redraft.client.workers import HostPlugin, make_worker
from redraft.core.drafts import parse_json
from redraft.core.errors import InputError
from redraft.core.result import Result
from redraft.core.steering import Steering
from redraft.history.payloads import pack

WAIT_FOR_WORKER_SECONDS = 0.7


async def steer(
    id: str, feedback: str | None = None, *, draft: Any = None, bar: float | None = None, max_rounds: int | None = None
) -> None:
    """Give the editor feedback, put in a draft of your own, or change the bar or the cap."""
    session = await get_session()
    run = await session.describe(id, "Refine")
    if isinstance(draft, str) and (job := (await read_run(session.client, id)).job) and job.drafts_are_values:
        try:
            draft = parse_json(draft)
        except ValueError as error:
            raise InputError(f"this run's drafts are JSON values, and the replacement is not JSON: {error}") from None
    changes = Steering.parse({"feedback": feedback, "draft": plain(draft), "bar": bar, "max_rounds": max_rounds})
    async with answering(session, run):
        await _update(session, run, "steer", pack(changes))


async def accept(id: str) -> Result[Any]:
    """End the run as `accepted`, with its best draft."""
    return await _end(id, "accept")


async def stop(id: str) -> Result[Any]:
    """End the run as `stopped`, keeping its best draft."""
    return await _end(id, "stop")


async def _end(id: str, update: str) -> Result[Any]:
    session = await get_session()
    run = await session.describe(id, "Refine")
    async with answering(session, run):
        await _update(session, run, update)
        return await watch(session, id, None)


async def _update(session: Session, run: WorkflowExecutionDescription, name: str, *arguments: Any) -> None:
    finished = InputError(f"the run '{run.id}' has finished. To go on with it: redraft resume {run.id} --max-rounds N")
    if run.close_time:
        raise finished
    try:
        await session.client.get_workflow_handle(run.id).execute_update(name, args=arguments)
    except WorkflowUpdateFailedError as error:
        raise InputError(getattr(error.cause, "message", str(error.cause))) from None
    except RPCError as error:
        raise finished if error.status == RPCStatusCode.NOT_FOUND else error from None


@asynccontextmanager
async def answering(session: Session, run: WorkflowExecutionDescription) -> AsyncIterator[None]:
    """If no worker soon answers for the run, stand in with one that runs workflows but no activities."""
    done = asyncio.Event()

    async def stand_in() -> None:
        try:
            await asyncio.wait_for(done.wait(), WAIT_FOR_WORKER_SECONDS)
        except TimeoutError:
            async with make_worker(session.client, run.task_queue, HostPlugin(session.settings, {}), activities=False):
                await done.wait()

    standing_in = asyncio.create_task(stand_in())
    try:
        yield
    finally:
        done.set()
        await standing_in
