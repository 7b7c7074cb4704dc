"""A stored run: reading it, carrying on with it, and ending it."""

import logging
from collections.abc import Mapping
from typing import Any

from temporalio.client import WorkflowUpdateFailedError
from temporalio.service import RPCError, RPCStatusCode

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
from redraft.history.run import RunHistory
from redraft.inputs.recipe import ROLES, Recipe, split_code
from redraft.runs.refining import get_ready, see_through, typed, watch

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
        if delay := delay_of(self.execution):
            result.delay = delay.text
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

    async def stop(self) -> Result[Any]:
        return await self.end("stop")

    async def end(self, update: str) -> Result[Any]:
        async with answering(self.session, self.queue):
            await self.update(update)
            return await watch(self.session, self.id, None)

    async def update(self, name: str, *arguments: Any) -> None:
        """This needs a worker for the run's workflow."""
        remedy = f"redraft resume {self.id} --max-rounds N"
        finished = InputError(f"the run '{self.id}' has finished. To go on with it: {remedy}")
        if self.execution.close_time:
            raise finished
        try:
            await self.session.client.get_workflow_handle(self.id).execute_update(name, args=arguments)
        except WorkflowUpdateFailedError as error:
            raise InputError(getattr(error.cause, "message", str(error.cause))) from None
        except RPCError as error:
            raise finished if error.status == RPCStatusCode.NOT_FOUND else error from None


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
