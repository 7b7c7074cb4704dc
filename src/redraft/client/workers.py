"""The workers that redraft runs itself: a standing one, and those that a command or program hosts."""

import asyncio
import logging
import os
import signal
from collections.abc import Iterable
from datetime import timedelta

from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from redraft.activities.code import Code
from redraft.client.connection import connect
from redraft.core.names import STANDING_QUEUE
from redraft.embedded.ollama import ensure_model
from redraft.plugin import RedraftPlugin
from redraft.system.settings import Settings
from redraft.system.threads import code_loop

log = logging.getLogger("redraft")


def make_worker(client: Client, queue: str, plugin: RedraftPlugin, *, activities: bool = True) -> Worker:
    return Worker(
        client,
        task_queue=queue,
        plugins=[plugin],
        no_remote_activities=not activities,
        workflow_runner=UnsandboxedWorkflowRunner(),
        max_concurrent_activities=plugin.settings.max_calls,  # So that other workers get what this one cannot start.
        # Workflow tasks share the interpreter with heartbeats, and more at once would only starve those.
        max_concurrent_workflow_tasks=32,
        max_cached_workflows=2000,
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=2),  # How long a dead worker keeps its runs.
        graceful_shutdown_timeout=timedelta(seconds=plugin.settings.call_seconds),
        build_id="redraft",  # Else the SDK hashes the bytecode of every loaded module.
    )


class HostPlugin(RedraftPlugin):
    """Works only for the runs that its process has claimed, each with its own code."""

    def __init__(self, settings: Settings, claims: dict[str, list[Code]]) -> None:
        super().__init__(settings=settings, serve_local=ensure_model)
        self._claims = claims

    def code_for(self, workflow_id: str) -> Code | None:
        """A claim also covers the children of a workflow, whose IDs are `parent/child`."""
        claims = self._claims.get(workflow_id) or self._claims.get(workflow_id.partition("/")[0])
        return claims[-1] if claims else None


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
