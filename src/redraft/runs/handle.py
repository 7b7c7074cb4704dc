"""A stored run: reading it, carrying on with it, and ending it."""

import logging
from collections.abc import Mapping
from typing import Any

from redraft.activities.code import Code
from redraft.client.handle import Handle, Listener
from redraft.client.session import is_hosted
from redraft.client.starting import About, Place, recover_code
from redraft.client.watching import delay_of, say_if_retrying
from redraft.client.workers import answering
from redraft.core.errors import InputError
from redraft.core.job import MAX_ROUNDS, Job
from redraft.core.result import Result
from redraft.core.state import State
from redraft.core.steering import Accept, Decision, Stop
from redraft.history.run import RunHistory
from redraft.inputs.recipe import ROLES, Recipe, split_code
from redraft.runs.refining import get_ready, see_through, typed, watch
from redraft.runs.steering import act_on_requests, decide, review_queue, steering_for

log = logging.getLogger("redraft")

_CHANGEABLE = ("model", "bar", "limits")


class RunHandle(Handle[Result[Any]]):
    kind = "run"

    async def history(self) -> RunHistory:
        return await RunHistory.read(self.session.client, self.id)

    async def read(self) -> Result[Any]:
        return self.result_of(await self.history())

    def result_of(self, history: RunHistory) -> Result[Any]:
        result = history.result()
        if (delay := delay_of(self.execution)) and not result.exit:
            result.delay = delay.text
        if not result.exit and (feedback := history.requests.unplayed):
            result.delay = " ".join(filter(None, [result.delay, f"This feedback waits for its round: {feedback}"]))
        return result

    async def resume(self, listener: Listener | None = None, **fields: Any) -> Result[Any]:
        run, history = self.execution, await self.history()
        state, ended = history.state(), history.result()
        more = fields.pop("max_rounds", None)
        changes = _changes(fields)
        if not ended.exit and (more is not None or changes):
            raise InputError(
                f"the run '{self.id}' is unfinished: resume it as it is, or change it with `redraft steer`"
            )
        if ended.exit not in (None, "error") and more is None:
            log.warning("The run has finished. To go on from its best draft, add --max-rounds N.")
            return ended
        if more is not None:
            changes["max_rounds"] = _cap_after(state, more)
            state.release_hold()
        if changes:
            state.job = _changed(state.job, changes)

        code = recover_code(self.id, state.job, **fields) if is_hosted(self.queue) else Code()
        place = await self.place(state.job, code)
        say_if_retrying(run)
        result = await see_through(self.session, place, state if ended.exit else None, listener)
        return typed(result, state.job, place.code)

    async def place(self, job: Job, code: Code | None = None) -> Place:
        """Where the run goes on. If that is in this process, its code is found and made ready."""
        if is_hosted(self.queue):
            code = code or recover_code(self.id, job)
            await get_ready(job, code)
        return Place(self.id, self.queue, code or Code(), await About.of(self.execution), self.execution)

    async def steer(self, **fields: Any) -> None:
        await decide(self.session, self.id, await steering_for(self.session, self.execution, **fields))

    async def accept(self, round: int | None = None) -> Result[Any]:
        return await self._end(Accept.parse({"round": round}))

    async def stop(self) -> Result[Any]:
        return await self._end(Stop())

    async def _end(self, decision: Decision) -> Result[Any]:
        queue = review_queue(self.id, self.queue) if self.execution.close_time else self.queue
        async with answering(self.session, queue):
            await decide(self.session, self.id, decision, stand_in=False)
            if self.execution.close_time:
                await act_on_requests(self.session, self.id)
            return await watch(self.session, self.id, None)


def _changes(fields: Mapping[str, Any]) -> dict[str, Any]:
    """What `resume` is asked to change. The rest of its keywords must be code, or old verdicts would not hold."""
    _, changes = split_code(fields)
    if refused := [key for key in changes if key not in (*_CHANGEABLE, *ROLES)]:
        raise InputError(f"`resume` cannot change `{refused[0]}`: start a new run, with the best draft as its `start`")
    return changes


def _cap_after(state: State, more: int) -> int:
    """The cap that allows `more` further edits."""
    drafts = len(state.rounds) if state.unfinished is None else len(state.rounds) + 1
    played = max(0, drafts - 1)
    if not 0 <= more <= MAX_ROUNDS - played:
        raise InputError(f"max_rounds must be from 0 to {MAX_ROUNDS - played}: a run has at most {MAX_ROUNDS:,} rounds")
    return played + more


def _changed(job: Job, changes: dict[str, Any]) -> Job:
    if "model" in changes and job.models.judge == [job.models.editor]:
        changes.setdefault("judge", changes["model"])  # It only followed the model, so it follows the new one.
    return Job.parse(Recipe.of(job, **changes).fields)  # It has been filled in already.
