"""The activities of a batch. They only read what Temporal has stored, and cost nothing."""

import asyncio
import json
from collections.abc import Callable
from typing import Any

from temporalio import activity
from temporalio.common import RawValue

from redraft.activities.durable import Durable, Meter
from redraft.core.batch.lookups import EndedRuns, FoundRun, RowPage
from redraft.core.batch.rows import RowResult
from redraft.core.drafts import clip
from redraft.history.events import find_execution
from redraft.history.pages import read_page
from redraft.history.run import RunHistory

ERROR_CHARS = 500
"""A thousand errors must fit in one payload."""


class RowSteps:
    def __init__(self, durable: Durable) -> None:
        self._durable = durable

    @property
    def activities(self) -> list[Callable[..., Any]]:
        return [self.read_page, self.find_run, self.find_ended]

    @activity.defn(name="redraft.read_page")
    async def read_page(self, id: RawValue) -> RawValue:
        async def work(_: Meter) -> RowPage:
            return RowPage.load(await read_page(activity.client(), json.loads(id.payload.data)))

        return await self._durable.run(work)

    @activity.defn(name="redraft.find_run")
    async def find_run(self, id: RawValue) -> RawValue:
        return await self._durable.run(lambda _: _find_run(json.loads(id.payload.data)))

    @activity.defn(name="redraft.find_ended")
    async def find_ended(self, ids: RawValue) -> RawValue:
        async def work(_: Meter) -> EndedRuns:
            results = await asyncio.gather(*map(_ending_of, json.loads(ids.payload.data)))
            return EndedRuns(results=[result for result in results if result])

        return await self._durable.run(work)


async def _find_run(id: str) -> FoundRun:
    if not (execution := await find_execution(activity.client(), id)):
        return FoundRun()
    history = await RunHistory.read(activity.client(), id)
    run = history.as_row()
    run.result.draft = None
    run.result.rounds = [round.summary() for round in run.result.rounds]
    if history.job is None:
        return FoundRun(run=run)
    state = history.state()
    if execution.close_time:  # An open history would go on past this state.
        state.previous_run = execution.run_id
    return FoundRun(run=run, state=state.model_dump(mode="json", exclude_defaults=True, exclude={"job"}))


async def _ending_of(id: str) -> RowResult | None:
    execution = await find_execution(activity.client(), id)
    if execution is None:
        return RowResult(id=id, exit="error", error="the row's run was deleted")
    if not execution.close_time:
        return None
    history = await RunHistory.read(activity.client(), id)
    run = history.as_row()
    if run.ended is None:  # It has been reopened meanwhile.
        return None
    error = run.result.error and clip(run.result.error, ERROR_CHARS)
    return RowResult.load(dict(run.result) | {"draft": None, "rounds": [], "error": error, "payoffs": history.payoffs})
