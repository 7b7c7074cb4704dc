"""A person's say in a run, finished or not. Giving it starts no paid call; `act_on_requests` does."""

import asyncio
from contextlib import nullcontext
from typing import Any

from temporalio.client import WorkflowExecutionDescription, WorkflowUpdateFailedError
from temporalio.service import RPCError, RPCStatusCode

from redraft.activities.code import Code
from redraft.activities.values import plain
from redraft.client.locks import locked
from redraft.client.session import REVIEW_PREFIX, Session, is_hosted
from redraft.client.starting import About, Place, recover_code
from redraft.client.workers import answering
from redraft.core.drafts import digest, parse_json
from redraft.core.errors import InputError, RunNotFoundError
from redraft.core.job import Job
from redraft.core.names import EXIT_ATTRIBUTE, MEMO, batch_of, is_calibration, is_check
from redraft.core.state import State
from redraft.core.steering import DECISIONS, Accept, Decision, Retry, Steering, Stop
from redraft.history.payloads import pack
from redraft.history.run import RunHistory
from redraft.runs.refining import begin, get_ready, work_in_background

LAST_POLL_SECONDS = 2


async def steering_for(session: Session, run: WorkflowExecutionDescription, **fields: Any) -> Steering:
    """From a command's or a program's words. A draft for a finished run is a correction, and is held."""
    draft = fields.pop("draft", None)
    if (
        isinstance(draft, str)
        and (job := (await RunHistory.read(session.client, run.id)).job)
        and job.drafts_are_values
    ):
        try:
            draft = parse_json(draft)
        except ValueError as error:
            raise InputError(f"this run's drafts are JSON values, and the replacement is not JSON: {error}") from None
    return Steering.parse(fields | {"draft": plain(draft), "hold": run.close_time is not None})


async def decide(session: Session, id: str, decision: Decision, *, stand_in: bool = True) -> None:
    """Return once Temporal has the decision, or raise an `InputError` that says why it is refused.

    Only a worker can take a decision on an unfinished run. With `stand_in`, this process is one if need be.
    """
    async with locked(id, wait=True):  # Else two decisions could each reopen the run from the same state.
        while True:
            run = await _find(session, id)
            async with answering(session, run.task_queue) if stand_in and not run.close_time else nullcontext():
                if await (_reopen if run.close_time else _update)(session, run, decision):
                    return


async def act_on_requests(session: Session, id: str, code: Code | None = None) -> None:
    """Work on a hosted run in the background, until it ends or waits for a person again.

    Raises an `InputError` if this process lacks its code or its models. The run then stays as it is.
    """
    run = await _find(session, id)
    if run.close_time or not is_hosted(run.task_queue) or session.is_hosting(id):
        return
    history = await RunHistory.read(session.client, id)
    state = history.state()
    if history.result().exit != "accepted":
        code = code or recover_code(id, state.job)
        only_scores = state.unscored_correction is not None and not state.asked
        await get_ready(only_scoring(state.job) if only_scores else state.job, code)
    await work_in_background(session, Place(id, run.task_queue, code or Code(), About()), None, wait_until_idle)


def only_scoring(job: Job) -> Job:
    """As much of the job as a held correction needs: no writer, and no editor."""
    return job.model_copy(update={"max_rounds": 0, "start": "given"})


async def wait_until_idle(session: Session, id: str) -> None:
    """Until the run has ended, or waits for a person with nothing left to act on."""
    pause = 0.05
    while (run := await session.persistently(lambda: session.find(id))) and not run.close_time:
        is_waiting = (await run.memo_value(MEMO, {})).get("waiting")
        if is_waiting and not run.raw_description.HasField("pending_workflow_task"):
            return
        await asyncio.sleep(pause)
        pause = min(1.2 * pause, LAST_POLL_SECONDS)


def review_queue(id: str, queue: str) -> str:
    """Where a run goes when a person reopens it. Not a batch's hosted queue, whose own worker would be held up."""
    return REVIEW_PREFIX + digest(batch_of(id) or id) if is_hosted(queue) else queue


async def _find(session: Session, id: str) -> WorkflowExecutionDescription:
    if run := await session.persistently(lambda: session.find(id)):
        return run
    raise RunNotFoundError(f"there is no run '{id}'")


async def _update(session: Session, run: WorkflowExecutionDescription, decision: Decision) -> bool:
    """False if the run has just ended."""
    name = next((name for name, kind in DECISIONS.items() if isinstance(decision, kind)), None)
    if name is None:
        raise InputError("the run is going on already")
    arguments = [pack(decision)] if decision.model_dump(exclude_defaults=True) or name == "steer" else []
    try:
        await session.client.get_workflow_handle(run.id).execute_update(name, args=arguments)
    except WorkflowUpdateFailedError as error:
        raise InputError(getattr(error.cause, "message", str(error.cause))) from None
    except RPCError as error:
        if error.status != RPCStatusCode.NOT_FOUND:
            raise
        return False
    return True


async def _reopen(session: Session, run: WorkflowExecutionDescription, decision: Decision) -> bool:
    """The decision is the first thing in a new execution's history. False if another has just begun one."""
    if is_check(run.id) or is_calibration(batch_of(run.id) or ""):
        raise InputError(f"'{run.id}' only scores a text, and takes no decision")
    history = await RunHistory.read(session.client, run.id)
    exit = history.result().exit
    if isinstance(decision, Stop) or (isinstance(decision, Retry) and exit != "error"):
        raise InputError(f"the run '{run.id}' has finished")
    if isinstance(decision, Accept) and exit == "accepted":
        raise InputError(f"the run '{run.id}' has finished, and has already been accepted")
    state = history.state()
    decision.check(state, is_running=False)
    _limit_to(decision, state)
    decision.apply(state)
    state.has_started = not state.asked  # A correction needs no writer or editor.
    state.searchable = any(pair.key.name == EXIT_ATTRIBUTE for pair in run.typed_search_attributes)
    return await begin(
        session, Place(run.id, review_queue(run.id, run.task_queue), Code(), await About.of(run), run), state
    )


def _limit_to(decision: Decision, state: State) -> None:
    """A reopened run spends only on what is asked now: not on rounds that it had left, nor on feedback that failed."""
    is_correction = isinstance(decision, Steering) and decision.hold and decision.draft is not None
    if is_correction or isinstance(decision, Accept):
        state.asked = False
    if isinstance(decision, Steering) and not decision.job_changes:
        played = max(0, len(state.rounds) - 1)
        state.job = state.job.model_copy(update={"max_rounds": min(state.job.max_rounds, played)})
