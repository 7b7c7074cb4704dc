"""A process's connection to Temporal, and the workers that it hosts. Both are kept from one call to the next."""

import asyncio
import json
import logging
import math
import os
import secrets
import threading
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from temporalio.client import WorkflowExecutionDescription
from temporalio.service import RPCError

from redraft.client.connection import Connection, connect
from redraft.core.errors import RedraftError
from redraft.embedded.temporal import ensure_temporal
from redraft.history.events import PASSING_FAULTS, find_execution
from redraft.system import folders
from redraft.system.settings import Settings
from redraft.system.threads import blocking, code_loop, is_forked

if TYPE_CHECKING:
    from temporalio.worker import Worker

    from redraft.activities.code import Code
    from redraft.client.workers import HostPlugin

log = logging.getLogger("redraft")

T = TypeVar("T")

HOSTED_PREFIX = "redraft-hosted-"
REVIEW_PREFIX = f"{HOSTED_PREFIX}review-"
IDLE_SECONDS = 20

_sessions: dict[str, "asyncio.Task[Session]"] = {}


def own_settings() -> Settings:
    """The settings of a worker that serves only its own process, and so may serve `local`."""
    return Settings.from_env().model_copy(update={"allow_local": True})


async def get_session() -> "Session":
    """The session for the environment as it is now."""
    key = json.dumps(
        {name: os.environ[name] for name in os.environ if name.startswith(("REDRAFT_", "OPENAI_", "TEMPORAL_"))}
    )
    if key not in _sessions:
        _sessions[key] = asyncio.create_task(Session.open())
    try:
        session = await asyncio.shield(_sessions[key])
    except RedraftError:
        _sessions.pop(key, None)
        raise
    await session.revive()
    return session


async def close_sessions(*, finish_calls: bool = False) -> None:
    """Stop every hosted worker. Their unfinished runs stay open."""
    for session in _open_sessions():
        await session.stop_workers(finish_calls=finish_calls)


def _open_sessions() -> list["Session"]:
    ended = [opening for opening in _sessions.values() if opening.done() and not opening.cancelled()]
    return [opening.result() for opening in ended if not opening.exception()]


class Session:
    def __init__(self, settings: Settings, connection: Connection) -> None:
        self.settings = settings
        self.connection = connection
        self.client = connection.client
        self.queue = HOSTED_PREFIX + secrets.token_hex(6)
        """Where this process's new runs go."""
        self._claims: dict[str, list[Code]] = {}
        self._workers: dict[str, tuple[Worker, HostPlugin, asyncio.Task[None]]] = {}
        self._users = Counter[str]()
        self._retirements: dict[str, asyncio.Task[None]] = {}
        self._stopping: dict[str, asyncio.Task[None]] = {}
        self._background: set[asyncio.Task[None]] = set()
        self._checked_at, self._warned_at = time.monotonic(), -math.inf

    @classmethod
    async def open(cls) -> "Session":
        settings = own_settings()
        return cls(settings, await connect(settings))

    @asynccontextmanager
    async def hosting(self, id: str, queue: str, code: "Code") -> AsyncIterator[None]:
        """Work on `id` in this process, unless its queue belongs to standing workers. `id` may be the whole queue."""
        if not is_hosted(queue):
            yield
            return
        claim = replace(code, loop=code_loop())
        self._claims.setdefault(id, []).append(claim)
        self._users[queue] += 1
        try:
            await self._start_worker(queue)
            yield
        finally:
            self._claims[id].remove(claim)
            if not self._claims[id]:
                del self._claims[id]
            self._users[queue] -= 1
            if not self._users[queue] and queue in self._workers:
                self._retirements[queue] = asyncio.create_task(self._retire(queue))

    def is_hosting(self, id: str) -> bool:
        return id in self._claims

    def in_background(self, work: Coroutine[Any, Any, None]) -> None:
        """For as long as it takes, or as the process lives."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)

    async def find(self, id: str) -> WorkflowExecutionDescription | None:
        return await find_execution(self.client, id)

    async def persistently(self, request: Callable[[], Awaitable[T]]) -> T:
        """Repeat a request until the server answers, for as long as it takes. The run outlasts a restart."""
        while True:
            try:
                return await request()
            except RPCError as error:
                if error.status not in PASSING_FAULTS:
                    raise
                if time.monotonic() - self._warned_at > 60:
                    self._warned_at = time.monotonic()
                    log.warning("Waiting for Temporal, which does not answer: %s", error)
            await asyncio.sleep(1)
            await self.revive()

    async def revive(self) -> None:
        """Start the embedded server again if it has died."""
        now = time.monotonic()
        if self.connection.is_embedded and now - self._checked_at > 1:
            self._checked_at = now
            folders.check_space()
            await asyncio.to_thread(ensure_temporal)

    async def stop_workers(self, *, finish_calls: bool) -> None:
        for task in self._background:
            task.cancel()
        for queue, (_, plugin, _) in list(self._workers.items()):
            if not finish_calls:
                plugin.steps.durable.abandon()
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stop_worker(queue), None if finish_calls else 3)

    async def _start_worker(self, queue: str) -> None:
        from redraft.client.workers import HostPlugin, make_worker

        if retirement := self._retirements.pop(queue, None):
            retirement.cancel()
        for other in _open_sessions():  # A batch keeps its queue, where an idle worker would refuse its steps.
            if other is not self and queue in other._retirements:
                other._retirements.pop(queue).cancel()
                await other._stop_worker(queue)
        if stopping := self._stopping.get(queue):  # A connection takes only one worker for each queue.
            await asyncio.wait([stopping])
        if queue in self._workers and not self._workers[queue][2].done():
            return
        plugin = HostPlugin(self.settings, self._claims)
        worker = make_worker(self.client, queue, plugin)
        self._workers[queue] = worker, plugin, asyncio.create_task(worker.run())
        _close_at_exit()

    async def _retire(self, queue: str) -> None:
        await asyncio.sleep(IDLE_SECONDS)
        del self._retirements[queue]
        if queue == self.queue:  # The old worker may still be finishing a call when the next run starts.
            self.queue = HOSTED_PREFIX + secrets.token_hex(6)
        await self._stop_worker(queue)

    async def _stop_worker(self, queue: str) -> None:
        if hosted := self._workers.pop(queue, None):
            stopping = self._stopping[queue] = asyncio.create_task(hosted[0].shutdown())
            stopping.add_done_callback(lambda _: self._stopping.pop(queue, None))
            await asyncio.shield(stopping)


def is_hosted(queue: str) -> bool:
    return queue.startswith(HOSTED_PREFIX)


@cache
def _close_at_exit() -> None:
    # `atexit` is too late: by then Python has shut the thread pools that a worker needs in order to stop.
    threading._register_atexit(_close)  # type: ignore[attr-defined]


def _close() -> None:
    if not is_forked():  # The workers are the parent's.
        blocking(close_sessions)()
