"""Waiting for a run to end, and saying why when it takes a while."""

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any

from temporalio.api.enums.v1 import PendingActivityState, PendingWorkflowTaskState
from temporalio.client import WorkflowExecutionDescription, WorkflowFailureError
from temporalio.common import RawValue
from temporalio.service import RPCError

from redraft.client.history import RunHistory, events_of, read_run
from redraft.client.session import Session, is_hosted
from redraft.core.result import Result, Round

log = logging.getLogger("redraft")

OnRound = Callable[[Round], object]

PATIENCE_SECONDS = 2
STUCK = "Its workflow task keeps failing. The Temporal UI shows why, and `redraft replay` checks an upgrade."


async def wait_for_end(session: Session, id: str) -> None:
    with suppress(WorkflowFailureError):
        await session.persistently(session.client.get_workflow_handle(id, result_type=RawValue).result)


async def watch(session: Session, id: str, on_round: OnRound | None) -> Result[Any]:
    """The run's result, once it has one. `on_round` hears of each round as it ends."""
    if on_round is None:  # Following costs the server a request for every step.
        await wait_for_end(session, id)
        return (await session.persistently(lambda: read_run(session.client, id))).result()
    told = 0

    async def follow() -> Result[Any]:
        nonlocal told
        history = RunHistory(id)
        async for event in events_of(session.client, id, follow=True):
            was_waiting = history.waiting
            history.add(event)
            while told in history.closed:
                on_round(history.details(history.closed[told]))
                told += 1
            if history.waiting and not was_waiting:
                log.warning(
                    "Waiting for a person. Read the draft with `redraft show %s`, then accept, steer or stop it.", id
                )
        return history.result()

    return await session.persistently(follow)


@asynccontextmanager
async def explaining_delays(session: Session, id: str, queue: str) -> AsyncIterator[None]:
    """Meanwhile, keep the embedded server alive, and report what holds up the run."""

    async def look() -> None:
        said = None
        for tick in itertools.count(1):
            await asyncio.sleep(PATIENCE_SECONDS + 0.5)
            await session.revive()
            # Thousands of runs may be waiting, so ask seldom: our own worker says by itself why it retries.
            if tick % 16 and (is_hosted(queue) or tick not in (1, 2, 3, 4, 8)):
                continue
            with suppress(RPCError):
                run = await session.find(id)
                if run and (delay := delay_of(run)) not in (None, said) and (delay == STUCK or not is_hosted(queue)):
                    log.warning("%s: %s", id, said := delay)

    looking = asyncio.create_task(look())
    try:
        yield
    finally:
        looking.cancel()


def say_if_retrying(run: WorkflowExecutionDescription) -> None:
    """On attaching to a run, whose next try may be a while off."""
    if (delay := delay_of(run)) and delay.startswith("Retrying"):
        log.warning("%s", delay)


def delay_of(run: WorkflowExecutionDescription) -> str | None:
    """What an unfinished run is waiting for, if it is not making progress."""
    raw, long_ago = run.raw_description, time.time() - PATIENCE_SECONDS
    task, queued = raw.pending_workflow_task, PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
    if task.attempt > 2:
        return STUCK
    since = [task.scheduled_time] * (task.state == PendingWorkflowTaskState.PENDING_WORKFLOW_TASK_STATE_SCHEDULED)
    for step in raw.pending_activities:
        is_due = step.state == queued and step.scheduled_time.seconds < long_ago
        if not is_due and step.last_failure.application_failure_info.type == "Retrying":
            return f"Retrying: {step.last_failure.message}"
        since += [step.scheduled_time] * is_due
    if not any(moment.ToMilliseconds() / 1000 < long_ago for moment in since):
        return None
    remedy = (
        f"redraft resume {run.id}" if is_hosted(run.task_queue) else f"redraft worker --task-queue {run.task_queue}"
    )
    return f"No worker is polling the task queue '{run.task_queue}', or all are busy. The run waits for `{remedy}`."
