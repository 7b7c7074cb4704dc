"""A run that a program keeps hold of: it waits for it, watches it or steers it when it likes."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any

from redraft.activities.code import Code
from redraft.client.session import Session, is_hosted
from redraft.client.starting import recover_code
from redraft.client.watching import delay_of, explaining_delays
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.result import Result, Round
from redraft.inputs.recipe import JobSource, Recipe, only_code
from redraft.runs.handle import RunHandle
from redraft.runs.refining import OnRound, default_model, place_run, typed, watch, work_in_background
from redraft.runs.steering import act_on_requests
from redraft.stored.opening import open_as

log = logging.getLogger("redraft")

FIRST_LOOK_SECONDS = 0.5
LAST_LOOK_SECONDS = 10


@dataclass(frozen=True)
class Attached:
    id: str
    job: Job
    code: Code | None
    """None if this process does not have it."""

    @classmethod
    async def start(
        cls,
        source: JobSource | None,
        variables: Mapping[str, object] | None,
        id: str | None,
        task_queue: str | None,
        keywords: dict[str, Any],
    ) -> "Attached":
        recipe = Recipe.of(source, **keywords)
        job = recipe.render(variables, default_model(task_queue))
        session, place, start = await place_run(recipe, job, id, task_queue)
        await work_in_background(session, place, start)
        return cls(place.id, job, place.code)

    @classmethod
    async def open(cls, id: str, keywords: dict[str, Any]) -> "Attached":
        objects = only_code(keywords, "open")
        job = (await (await open_as(RunHandle, id)).history()).state().job
        with suppress(InputError):  # Only working on it needs the code.
            return cls(id, job, recover_code(id, job, **objects))
        return cls(id, job, None)

    async def show(self) -> Result[Any]:
        return self._typed(await (await self._handle()).read())

    async def result(self, timeout: float | None = None, on_round: OnRound | None = None) -> Result[Any]:
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout):
                run = await self._handle()
                async with self._taking_over(run.session), explaining_delays(run.session, self.id, run.queue):
                    return self._typed(await watch(run.session, self.id, on_round))
        raise TimeoutError(f"the run '{self.id}' has not ended in {timeout} s, and goes on")

    async def watch(self) -> "Rounds":
        return Rounds(self)

    async def steer(self, **fields: Any) -> None:
        run = await self._handle()
        await run.steer(**fields)
        if run.execution.close_time:  # It has been reopened, and nothing else is working on it.
            await act_on_requests(run.session, self.id, self.code)

    async def accept(self, round: int | None) -> Result[Any]:
        return self._typed(await (await self._handle()).accept(round))

    async def stop(self) -> Result[Any]:
        return self._typed(await (await self._handle()).stop())

    def typed_round(self, round: Round) -> Round:
        return self._typed(Result(id=self.id, rounds=[round])).rounds[0]

    def _typed(self, result: Result[Any]) -> Result[Any]:
        return typed(result, self.job, self.code or Code())

    async def _handle(self) -> RunHandle:
        return await open_as(RunHandle, self.id)

    @asynccontextmanager
    async def _taking_over(self, session: Session) -> AsyncIterator[None]:
        looking = asyncio.create_task(self._take_over_if_abandoned(session))
        try:
            yield
        finally:
            looking.cancel()

    async def _take_over_if_abandoned(self, session: Session) -> None:
        """The process that started a hosted run works on it for as long as it lives."""
        pause = FIRST_LOOK_SECONDS
        while not session.is_hosting(self.id):
            run = await session.persistently(self._handle)
            if not is_hosted(run.queue):
                return
            if (delay := delay_of(run.execution)) and delay.cause == "no worker":
                try:
                    await work_in_background(session, await run.place(self.job, self.code), None)
                except InputError as error:
                    log.warning("%s has no worker, and cannot go on in this process: %s", self.id, error)
                return
            await asyncio.sleep(pause)
            pause = min(1.2 * pause, LAST_LOOK_SECONDS)


class Rounds:
    """A run's rounds, one by one, from the first."""

    def __init__(self, run: Attached) -> None:
        self._ended: asyncio.Queue[Round | None] = asyncio.Queue()
        self._following = asyncio.create_task(run.result(None, lambda r: self._ended.put_nowait(run.typed_round(r))))
        self._following.add_done_callback(lambda _: self._ended.put_nowait(None))

    async def next(self) -> Round | None:
        """None once the run has ended."""
        if (round := await self._ended.get()) is None:
            await self._following
        return round

    def close(self) -> None:
        """From any thread."""
        self._following.get_loop().call_soon_threadsafe(self._following.cancel)
