"""Starting races, carrying on with them, and reading them."""

import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Unpack

from pydantic import ValidationError

from redraft.activities.code import Code
from redraft.activities.races.steps import preflight_race
from redraft.activities.races.types import UnknownTypeError, with_type
from redraft.client import records
from redraft.client.history import events_of
from redraft.client.race_history import RaceHistory
from redraft.client.session import Session, get_session, is_hosted, own_settings
from redraft.client.starting import Attach, Place, code_for, fetch_local_models, find_place, fingerprint, start_workflow
from redraft.client.steering import answering
from redraft.client.watching import explaining_delays, wait_for_end
from redraft.core.drafts import clip
from redraft.core.errors import InputError
from redraft.core.race.plan import CONCURRENCY, RacePlan
from redraft.core.race.result import RaceResult, RaceRun
from redraft.inputs.race_recipe import RaceFields, RaceRecipe, RaceSource
from redraft.inputs.rows import Rows

log = logging.getLogger("redraft")

OnRun = Callable[[RaceRun], object]


async def race(
    source: RaceSource | None = None,
    /,
    *,
    variables: Mapping[str, object] | None = None,
    rows: Rows | None = None,
    inputs: Iterable[Any] | None = None,
    id: str | None = None,
    task_queue: str | None = None,
    on_run: OnRun | None = None,
    **fields: Unpack[RaceFields],
) -> RaceResult:
    """Give several models the same work, and compare each run with a reference.

    Args:
        source: The path of a race file, or the same as a dict. Keywords such as `models=` add to it and beat it.
        variables: Values for `{{ name }}`, the same for every input.
        rows: A file of rows, or dicts: one input each. A column `expected` holds the reference answer.
        inputs: Instead of rows, values of any type, each passed to the thinker as it is.
        id: The race's ID. If that race exists, this carries on with it instead of paying again.
        task_queue: Hands the work to the standing workers on this queue, instead of doing it in this process.
        on_run: Called with each run as it ends.
    """
    recipe = RaceRecipe.of(source, **fields)
    return await race_recipe(
        recipe, recipe.plan(variables, rows, inputs, own_settings().default_model), id, task_queue, on_run
    )


async def race_recipe(
    recipe: RaceRecipe, plan: RacePlan, id: str | Attach | None, task_queue: str | None, on_run: OnRun | None
) -> RaceResult:
    code = code_for(recipe, hosted=not task_queue)
    if task_queue:
        plan.check_inputs()
    else:
        await fetch_local_models(preflight_race(plan, own_settings(), code))
    session = await get_session()
    place = await find_place(session, recipe, plan.title, _fingerprint(plan), id, task_queue)
    history = await _see_through(session, place, plan, on_run)
    for answer in history.finished:
        with suppress(UnknownTypeError, ValidationError):  # Without the type, the output stays plain JSON.
            answer.row.output = with_type(answer.row.output, answer.kind, place.code)
    return history.result()


async def resume_race(id: str, on_run: OnRun | None = None) -> RaceResult:
    """Carry on with a race that was started from a file, or that needs no code."""
    session = await get_session()
    run = await session.describe(id, "Race")
    history, code = await _read(session, id), Code()
    if run.close_time or not (plan := history.plan):
        return history.result()
    if is_hosted(run.task_queue):
        job = plan.job and plan.job_for(plan.inputs[0], plan.models[0])
        try:
            if plan.code_names or (job and (job.code_names or job.checks.command)):
                code = RaceRecipe.of(records.job_file(id)).code
            await fetch_local_models(preflight_race(plan, session.settings, code))
        except InputError as error:
            raise InputError(f"the race '{id}' cannot go on here, so it stays as it is: {error}") from None
    return (await _see_through(session, Place(id, run.task_queue, code), plan, on_run)).result()


async def load_race(id: str) -> RaceResult:
    """A race as it stands, with the runs that have finished. It needs no worker."""
    session = await get_session()
    await session.describe(id, "Race")
    return (await _read(session, id)).result()


async def stop_race(id: str) -> RaceResult:
    """End a race, keeping the runs that have finished."""
    session = await get_session()
    run = await session.describe(id, "Race")
    if run.close_time:
        raise InputError(f"the race '{id}' has finished")
    async with answering(session, run):
        await session.client.get_workflow_handle(id).cancel()
        await wait_for_end(session, id)
    return (await _read(session, id)).result()


async def is_race(id: str) -> bool:
    run = await (await get_session()).find(id)
    return run is not None and run.workflow_type == "Race"


async def _see_through(session: Session, place: Place, plan: RacePlan, on_run: OnRun | None) -> RaceHistory:
    id, queue, code = place
    told = 0

    async def follow() -> RaceHistory:
        nonlocal told
        history = RaceHistory(id)
        async for event in events_of(session.client, id, follow=True):
            history.add(event)
            if on_run and told < len(history.finished):
                told += 1
                on_run(history.finished[-1].row)
        return history

    async with session.hosting(id, queue, code), explaining_delays(session, id, queue):
        await start_workflow(session, "Race", id, [plan], queue, clip(plan.title, 80), _fingerprint(plan))
        log.info("Race %s  %s", id, session.connection.link(id) or "", extra={"run_id": id})
        if on_run is None:  # Following costs the server a request for every step.
            await wait_for_end(session, id)
        return await session.persistently(follow)


async def _read(session: Session, id: str) -> RaceHistory:
    history = RaceHistory(id)
    async for event in events_of(session.client, id):
        history.add(event)
    return history


def _fingerprint(plan: RacePlan) -> str:
    """How many runs go at once does not make it another race."""
    return fingerprint(plan.model_copy(update={"concurrency": CONCURRENCY}))
