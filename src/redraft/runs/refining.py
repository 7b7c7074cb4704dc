"""Starting a run, and seeing it through."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AsyncExitStack
from typing import Any, Unpack

from temporalio.client import WorkflowExecutionStatus
from typing_extensions import TypeVar

from redraft.activities.code import Code
from redraft.activities.providers.routes import Route
from redraft.activities.toolkit import preflight
from redraft.activities.values import Shape
from redraft.client import records
from redraft.client.session import Session, get_session, is_hosted, own_settings
from redraft.client.starting import Attach, Place, announce, code_for, fetch_local_models, find_place, start_workflow
from redraft.client.watching import explaining_delays, follow, wait_for_end
from redraft.core.job import Job
from redraft.core.names import batch_of
from redraft.core.result import Result, Round
from redraft.core.state import State
from redraft.history.payloads import pack
from redraft.history.run import RunHistory
from redraft.inputs.recipe import JobFields, JobSource, Recipe
from redraft.workflows import display
from redraft.workflows.children import new_run

log = logging.getLogger("redraft")

T = TypeVar("T", default=Any)

OnRound = Callable[[Round], object]


async def refine(
    job: JobSource | None = None,
    /,
    *,
    output: type[T] | Mapping[str, Any] | None = None,
    variables: Mapping[str, object] | None = None,
    id: str | None = None,
    task_queue: str | None = None,
    on_round: OnRound | None = None,
    **fields: Unpack[JobFields],
) -> Result[T]:
    """Write, score and edit a draft until an exit fires. Every exit, `error` too, comes back as a result.

    Args:
        job: A `Job`, the same as a dict, or the path of a job file. Keywords such as `task=` add to it and beat it.
        output: The type of a draft that is not text, or its JSON Schema.
        variables: Values for `{{ name }}` in the job.
        id: The run's ID. If that run exists, this waits for it instead of paying again. After `error`, it goes on.
        task_queue: Hands the work to the standing workers on this queue, instead of doing it in this process.
        on_round: Called with each round as it ends.
    """
    return await refine_recipe(Recipe.of(job, output=output, **fields), variables, id, task_queue, on_round)


async def refine_recipe(
    recipe: Recipe,
    variables: Mapping[str, object] | None,
    id: str | Attach | None,
    task_queue: str | None,
    on_round: OnRound | None,
) -> Result[Any]:
    job = recipe.render(variables, default_model(task_queue))
    session, place, start = await place_run(recipe, job, id, task_queue)
    return typed(await see_through(session, place, start, on_round), job, place.code)


async def place_run(
    recipe: Recipe, job: Job, id: str | Attach | None, task_queue: str | None
) -> tuple[Session, Place, Job | State]:
    """Where the run goes, and what it starts from: its job, or after an error the state that it had reached."""
    await prepare(recipe, job, task_queue)
    session = await get_session()
    place = await find_place(session, recipe, job, display.title(job), id, task_queue)
    if place.existing and place.existing.status == WorkflowExecutionStatus.FAILED:
        return session, place, (await RunHistory.read(session.client, place.id)).state()
    return session, place, job


def default_model(task_queue: str | None) -> str | None:
    """Standing workers have keys of their own, so this process's key chooses no model for them."""
    return own_settings().model if task_queue else own_settings().default_model


async def prepare(recipe: Recipe, job: Job, task_queue: str | None) -> Code:
    """If this process is to do the work, whatever would stop it is found here, before anything starts."""
    code = code_for(recipe, hosted=not task_queue)
    if not task_queue:
        await get_ready(job, code)
    return code


async def get_ready(job: Job, code: Code) -> None:
    # The sandbox of command checks may have to be installed, which would hold up the heartbeats of other runs.
    routes = await asyncio.to_thread(check_job, job, code) if job.checks.command else check_job(job, code)
    await fetch_local_models(routes)


def check_job(job: Job, code: Code) -> list[Route]:
    """Raise an `InputError` if this process could not do the job. Returns the models that it may call."""
    return preflight(State.begin(job).job, own_settings(), code)


def typed(result: Result[Any], job: Job, code: Code) -> Result[Any]:
    """The result with its drafts in the user's own type. One that does not fit stays plain JSON."""
    if isinstance(job.output, str) and job.output in code.objects:
        shape = Shape.of(job, code)
        result.draft = shape.typed(result.draft)
        for round in result.rounds:
            round.draft = shape.typed(round.draft)
    return result


async def see_through(
    session: Session, place: Place, start: Job | State | None, on_round: OnRound | None
) -> Result[Any]:
    """Work on the run until it ends."""
    async with session.hosting(place.id, place.queue, place.code), explaining_delays(session, place.id, place.queue):
        await begin(session, place, start)
        announce(session, "Run", place.id)
        return await watch(session, place.id, on_round)


async def work_in_background(
    session: Session,
    place: Place,
    start: Job | State | None,
    until: Callable[[Session, str], Awaitable[None]] = wait_for_end,
) -> None:
    """Return once the run exists. If it is hosted, this process goes on working on it until it ends."""
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(session.hosting(place.id, place.queue, place.code))
        await begin(session, place, start)
        hosting = stack.pop_all()

    async def work() -> None:
        async with hosting, explaining_delays(session, place.id, place.queue):
            await until(session, place.id)

    if is_hosted(place.queue):
        session.in_background(work())


async def begin(session: Session, place: Place, start: Job | State | None) -> bool:
    """A job starts the run, and a state reopens it, in a new execution under the same ID. True if either did."""
    id, queue = place.id, place.queue
    if batch_of(id):
        records.forget([id])  # The copy of its result is about to be out of date.
    if isinstance(start, Job):
        return await start_workflow(session, "Refine", id, new_run(start), queue, place.about)
    if start and place.existing:
        start.previous_run = place.existing.run_id
        place.about.title = place.about.title or display.title(start.job)
        return await start_workflow(session, "Refine", id, [None, pack(start)], queue, place.about, reopen=True)
    return False


async def watch(session: Session, id: str, on_round: OnRound | None) -> Result[Any]:
    """The run's result, once it has one. `on_round` hears of each round as it ends."""
    told, was_waiting = 0, False

    async def tell(history: RunHistory) -> None:
        nonlocal told, was_waiting
        while on_round and told in history.closed:
            on_round(history.details(history.closed[told]))
            told += 1
        if history.waiting and not was_waiting:
            log.warning(
                "Waiting for a person: `redraft serve`, or `redraft show %s` and then accept, steer or stop it.", id
            )
        was_waiting = history.waiting

    return (await follow(session, RunHistory, id, tell if on_round else None)).result()
