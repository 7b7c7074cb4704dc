"""Taking decisions one at a time, and seeing that each is acted on."""

import logging
from dataclasses import dataclass
from typing import Any

from redraft.batches.stored import read_run
from redraft.client.handle import list_executions
from redraft.client.session import REVIEW_PREFIX, Session, is_hosted
from redraft.client.watching import delay_of
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.names import MEMO, batch_of
from redraft.core.result import Result
from redraft.core.steering import Decision
from redraft.reviews.queue import BatchQueues, going_round
from redraft.runs.handle import RunHandle
from redraft.runs.steering import act_on_requests, decide
from redraft.stored.listing import RunInfo, list_runs
from redraft.stored.opening import open_as

log = logging.getLogger("redraft")

MOST_WAITING = 1000


@dataclass
class Item:
    """A run as a reviewer finds it."""

    job: Job
    result: Result[Any]
    sent: list[Any]
    """The feedback and the correction that are stored, and have yet to get their round."""
    obstacle: str | None
    """Why nothing is working on them."""

    @property
    def is_busy(self) -> bool:
        return not (self.result.exit or self.result.waiting)


class Desk:
    def __init__(self, session: Session) -> None:
        self._session = session
        self.batches = BatchQueues(session)

    async def waiting(self) -> list[RunInfo]:
        """Oldest first."""
        return (await list_runs(MOST_WAITING, "waiting"))[::-1]

    async def item(self, id: str) -> Item:
        run = await open_as(RunHandle, id)
        history = await run.history()
        state, result = history.state(), history.result()
        if batch := batch_of(id):
            self.batches.note(batch, history.as_row())
        sent: list[Any] = [*state.notes[-1:]] if state.asked else []
        if correction := state.unscored_correction:
            sent.append(correction[0])
        is_asked = state.has_open_request or history.requests.unread_signals or run.queue.startswith(REVIEW_PREFIX)
        obstacle = await self._act(id) if is_asked and not run.execution.close_time else None
        delay = None if self._session.is_hosting(id) else delay_of(run.execution)
        return Item(state.job, result, sent, obstacle or (delay.text if delay else None))

    async def decide(self, id: str, decision: Decision) -> None:
        """Return once Temporal has it."""
        await decide(self._session, id, decision)
        if (batch := batch_of(id)) and (run := await read_run(self._session, id)):
            self.batches.note(batch, run)
        self._session.in_background(self._act_quietly(id))

    async def after(self, id: str, *, backwards: bool = False) -> str | None:
        """The next item in the same queue."""
        if batch := batch_of(id):
            return (await self.batches.recent(batch)).after(id, backwards=backwards)
        return next(iter(going_round([run.id for run in await self.waiting()], id, backwards)), None)

    async def carry_on(self) -> None:
        """Take up the decisions that an earlier server was acting on. Other unfinished work is not ours to pay for."""
        for run in await list_executions(self._session, "WorkflowType = 'Refine' AND ExecutionStatus = 'Running'"):
            has_stopped_waiting = await run.memo_value(MEMO, None) == {}
            if run.task_queue.startswith(REVIEW_PREFIX) or (is_hosted(run.task_queue) and has_stopped_waiting):
                await self._act_quietly(run.id)

    async def _act(self, id: str) -> str | None:
        """Returns what is in the way, if anything."""
        try:
            await act_on_requests(self._session, id)
        except InputError as error:
            return f"This server cannot do the work: {error}"
        return None

    async def _act_quietly(self, id: str) -> None:
        if obstacle := await self._act(id):
            log.warning("%s: %s", id, obstacle)
