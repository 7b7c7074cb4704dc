"""Waiting for work to end, and saying why when it takes a while."""

import asyncio
import itertools
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, suppress
from typing import Literal, NamedTuple, TypeVar

from temporalio.api.enums.v1 import PendingActivityState, PendingWorkflowTaskState
from temporalio.client import WorkflowExecutionDescription, WorkflowFailureError
from temporalio.common import RawValue
from temporalio.service import RPCError

from redraft.client.session import Session, is_hosted
from redraft.core.errors import RedraftError
from redraft.core.names import batch_of
from redraft.history.events import History, events_of

log = logging.getLogger("redraft")

H = TypeVar("H", bound=History)

PATIENCE_SECONDS = 2
TICK_SECONDS = 2.5
USUAL_TICKS = 16
EARLY_TICKS = (1, 2, 3, 4, 8)


class Delay(NamedTuple):
    cause: Literal["stuck", "retrying", "no worker"]
    text: str


async def wait_for_end(session: Session, id: str) -> None:
    with suppress(WorkflowFailureError):
        await session.persistently(session.client.get_workflow_handle(id, result_type=RawValue).result)


async def follow(session: Session, kind: type[H], id: str, on_event: Callable[[H], Awaitable[None]] | None) -> H:
    """The work's history, once it has ended. After a break in the connection, `on_event` sees it grow afresh."""
    if on_event is None:  # Following costs the server a request for every step.
        await wait_for_end(session, id)
        return await session.persistently(lambda: kind.read(session.client, id))

    async def from_the_start() -> H:
        history = kind.on(session.client, id)
        async for event in events_of(session.client, id, follow=True):
            await history.add(event)
            await on_event(history)
        return history

    return await session.persistently(from_the_start)


@asynccontextmanager
async def explaining_delays(session: Session, id: str, queue: str) -> AsyncIterator[None]:
    """Meanwhile, keep the embedded server alive, and report what holds up the work."""

    async def look() -> None:
        said = None
        for is_time_to_ask in _ticks(queue):
            await asyncio.sleep(TICK_SECONDS)
            await session.revive()
            delay = await _find_delay(session, id) if is_time_to_ask else None
            # Our own worker says by itself why it retries.
            if delay and delay != said and (delay.cause == "stuck" or not is_hosted(queue)):
                log.warning("%s: %s", id, delay.text)
                said = delay

    waiter, looking = asyncio.current_task(), asyncio.create_task(look())

    def give_up(_: object) -> None:
        if waiter and not looking.cancelled():  # The server cannot be brought back, so nothing would ever end.
            waiter.cancel()

    looking.add_done_callback(give_up)
    try:
        yield
    except asyncio.CancelledError:
        if looking.done() and isinstance(error := looking.exception(), RedraftError):
            raise error from None
        raise
    finally:
        looking.remove_done_callback(give_up)
        looking.cancel()


def say_if_retrying(run: WorkflowExecutionDescription) -> None:
    """On attaching to a run, whose next try may be a while off."""
    if (delay := delay_of(run)) and delay.cause == "retrying":
        log.warning("%s", delay.text)


def delay_of(run: WorkflowExecutionDescription) -> Delay | None:
    """What unfinished work is waiting for, if it is not making progress."""
    raw, long_ago = run.raw_description, time.time() - PATIENCE_SECONDS
    task = raw.pending_workflow_task
    if task.attempt > 2:
        text = "Its workflow task keeps failing. The Temporal UI shows why, and `redraft replay` checks an upgrade."
        return Delay("stuck", text)
    is_task_queued = task.state == PendingWorkflowTaskState.PENDING_WORKFLOW_TASK_STATE_SCHEDULED
    is_unattended = is_task_queued and task.scheduled_time.ToMilliseconds() / 1000 < long_ago
    for step in raw.pending_activities:
        is_queued = step.state == PendingActivityState.PENDING_ACTIVITY_STATE_SCHEDULED
        if is_queued and step.scheduled_time.ToMilliseconds() / 1000 < long_ago:
            is_unattended = True
        elif step.last_failure.application_failure_info.type == "Retrying":
            return Delay("retrying", f"Retrying: {step.last_failure.message}")
    if not is_unattended:
        return None
    queue = run.task_queue
    remedy = (
        f"redraft resume {batch_of(run.id) or run.id}" if is_hosted(queue) else f"redraft worker --task-queue {queue}"
    )
    return Delay(
        "no worker", f"No worker is polling the task queue '{queue}', or all are busy. It waits for `{remedy}`."
    )


def _ticks(queue: str) -> Iterator[bool]:
    """Thousands of runs may be waiting, so the server is asked seldom, except at first if no worker may be there."""
    for tick in itertools.count(1):
        yield tick % USUAL_TICKS == 0 or (tick in EARLY_TICKS and not is_hosted(queue))


async def _find_delay(session: Session, id: str) -> Delay | None:
    """What holds up one child of a batch or a race usually holds up all."""
    with suppress(RPCError):
        run = await session.find(id)
        if run and not delay_of(run) and (children := run.raw_description.pending_children):
            run = await session.find(children[0].workflow_id)
        return delay_of(run) if run else None
    return None
