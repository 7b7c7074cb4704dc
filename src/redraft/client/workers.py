"""The workers that redraft runs itself: a standing one, and those that a command or program hosts."""

import asyncio
import logging
import os
import signal
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from redraft.activities.code import Code
from redraft.client.connection import connect
from redraft.client.session import Session, get_session
from redraft.core.names import STANDING_QUEUE
from redraft.embedded.ollama import ensure_model
from redraft.plugin import RedraftPlugin
from redraft.system.settings import Settings
from redraft.system.threads import awaitable, code_loop

log = logging.getLogger("redraft")

WAIT_FOR_WORKER_SECONDS = 0.7


def make_worker(client: Client, queue: str, plugin: RedraftPlugin, *, activities: bool = True) -> Worker:
    return Worker(
        client,
        task_queue=queue,
        plugins=[plugin],
        no_remote_activities=not activities,
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_concurrent_activities=plugin.settings.max_calls,  # So that other workers get what this one cannot start.
        # Workflow tasks share the interpreter with heartbeats, and more at once would only starve those.
        max_concurrent_workflow_tasks=64,
        max_concurrent_workflow_task_polls=32,  # The server writes a task to disk unless a poll is waiting for it.
        max_cached_workflows=2000,
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),  # How long a dead worker keeps its runs.
        graceful_shutdown_timeout=timedelta(seconds=plugin.settings.call_seconds),
        build_id="redraft",  # Else the SDK hashes the bytecode of every loaded module.
    )


@asynccontextmanager
async def answering(session: Session, queue: str) -> AsyncIterator[None]:
    """If no worker soon answers on the queue, stand in with one that runs workflows but no activities."""
    done = asyncio.Event()

    async def stand_in() -> None:
        try:
            await asyncio.wait_for(done.wait(), WAIT_FOR_WORKER_SECONDS)
        except TimeoutError:
            client = (await connect(session.settings)).client  # A connection takes only one worker for each queue.
            async with make_worker(client, queue, HostPlugin(session.settings, {}), activities=False):
                await done.wait()

    standing_in = asyncio.create_task(stand_in())
    try:
        yield
    finally:
        done.set()
        await standing_in


class HostPlugin(RedraftPlugin):
    """Works only for the runs that its process has claimed, each with its own code."""

    def __init__(self, settings: Settings, claims: dict[str, list[Code]]) -> None:
        super().__init__(settings=settings, serve_local=ensure_model)
        self._claims = claims

    def code_for(self, info: activity.Info) -> Code | None:
        """A claim is on a workflow, on its parent (`parent/child`), or on the whole queue of a batch."""
        id = info.workflow_id or ""
        for name in (id, id.partition("/")[0], info.task_queue):
            if claims := self._claims.get(name):
                return claims[-1]
        return None


@asynccontextmanager
async def standing_worker(
    task_queue: str = STANDING_QUEUE,
    *,
    jobs: Iterable[str | os.PathLike[str]] = (),
    functions: Mapping[str, Any] | None = None,
) -> AsyncIterator[None]:
    """Be a standing worker in this process, for the length of an `async with` block.

    It carries on with whatever is unfinished on the queue. At the end of the block, the calls in flight finish.

    Args:
        jobs: Job files and race files whose code it may run.
        functions: Functions, agents and types, by the names that jobs use for them.
    """

    async def start() -> tuple[Worker, asyncio.Task[None]]:
        plugin = RedraftPlugin(jobs=jobs, functions=functions, serve_local=ensure_model)
        plugin.code.loop = code_loop()
        worker = make_worker((await get_session()).client, task_queue, plugin)
        running = asyncio.create_task(worker.run())
        while not (worker.is_running or running.done()):
            await asyncio.sleep(0.01)
        if running.done():
            running.result()
        return worker, running

    worker, _running = await awaitable(start)()
    try:
        yield
    finally:
        await awaitable(worker.shutdown)()


async def serve(task_queue: str = STANDING_QUEUE, jobs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Run a standing worker. SIGTERM or Ctrl-C lets the calls in flight finish, and a second one does not."""
    plugin = RedraftPlugin(jobs=jobs, serve_local=ensure_model)
    plugin.code.loop = code_loop()
    connection = await connect(plugin.settings, plugin.settings.metrics_address)
    worker = make_worker(connection.client, task_queue, plugin)
    loop, shutdowns = asyncio.get_running_loop(), list[asyncio.Task[None]]()

    def stop() -> None:
        if shutdowns:
            plugin.steps.durable.abandon()
        else:
            log.info("Stopping once the calls in flight have finished. Ctrl-C again to stop now.")
            shutdowns.append(loop.create_task(worker.shutdown()))

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: loop.call_soon_threadsafe(stop))
    log.info("Polling the task queue '%s' at %s", task_queue, connection.client.service_client.config.target_host)
    await worker.run()
