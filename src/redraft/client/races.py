"""Starting races, carrying on with them, and reading them."""

import asyncio
import logging
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Unpack

from pydantic import ValidationError
from temporalio.client import WorkflowExecutionDescription

from redraft.activities.code import Code
from redraft.activities.race import preflight_race
from redraft.activities.race_types import UnknownTypeError, with_type
from redraft.activities.routes import is_local
from redraft.client import records
from redraft.client.history import events_of
from redraft.client.race_history import RaceHistory
from redraft.client.runs import check_id, fingerprint, new_id, reserve_id, start_workflow
from redraft.client.session import Session, get_session, is_hosted, own_settings
from redraft.client.steering import answering
from redraft.client.watching import explaining_delays, wait_for_end
from redraft.core.drafts import clip, digest
from redraft.core.errors import InputError
from redraft.core.names import ABOUT_MEMO
from redraft.core.race import CONCURRENCY, Plan
from redraft.core.race_result import RaceResult, RaceRun
from redraft.embedded.ollama import ensure_model
from redraft.race_recipe import RaceFields, RaceRecipe, RaceSource, Rows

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
    plan, code = await _prepare(recipe, variables, rows, inputs, task_queue)
    session = await get_session()
    if id is not None and "/" in id:
        raise InputError("a race's id cannot contain '/'")
    if id is not None and (existing := await session.find(check_id(id))):
        if (await existing.memo_value(ABOUT_MEMO, {})).get("job") != _fingerprint(plan):
            raise InputError(f"'{id}' exists and is not this race: choose another id, or delete it")
        task_queue = existing.task_queue
        code = recipe.code if is_hosted(task_queue) else code
    id = id or new_id(recipe.file.stem if recipe.file else plan.title)
    if recipe.file:
        records.reserve(id, recipe.file)
    history = await _see_through(session, id, plan, code, task_queue or session.queue, on_run)
    for answer in history.finished:
        with suppress(UnknownTypeError, ValidationError):  # Without the type, the output stays plain JSON.
            answer.row.output = with_type(answer.row.output, answer.kind, code)
    return history.result()


async def race_once(
    recipe: RaceRecipe, variables: Mapping[str, str], rows: Rows | None, task_queue: str | None, on_run: OnRun | None
) -> RaceResult:
    """As a command does it: attach to the unfinished race of the same plan and code, if there is one."""
    plan, code = await _prepare(recipe, variables, rows, None, task_queue)
    session = await get_session()
    identity = digest([_fingerprint(plan), task_queue or recipe.code_digest])
    id, existing = await reserve_id(session, recipe, plan.title, identity)
    queue = existing.task_queue if existing else task_queue or session.queue
    history = await _see_through(session, id, plan, code, queue, on_run)
    records.mark_finished(id)
    return history.result()


async def resume_race(id: str, on_run: OnRun | None = None) -> RaceResult:
    """Carry on with a race that was started from a file, or that needs no code."""
    session = await get_session()
    run = await _describe(session, id)
    history, code = await _read(session, id), Code()
    if run.close_time or not (plan := history.plan):
        return history.result()
    if is_hosted(run.task_queue):
        job = plan.job and plan.job_for(plan.inputs[0], plan.models[0])
        try:
            if plan.code_names or (job and (job.code_names or job.checks.command)):
                code = RaceRecipe.of(records.job_file(id)).code
            await _get_ready(plan, code)
        except InputError as error:
            raise InputError(f"the race '{id}' cannot go on here, so it stays as it is: {error}") from None
    return (await _see_through(session, id, plan, code, run.task_queue, on_run)).result()


async def load_race(id: str) -> RaceResult:
    """A race as it stands, with the runs that have finished. It needs no worker."""
    session = await get_session()
    await _describe(session, id)
    return (await _read(session, id)).result()


async def stop_race(id: str) -> RaceResult:
    """End a race, keeping the runs that have finished."""
    session = await get_session()
    run = await _describe(session, id)
    if run.close_time:
        raise InputError(f"the race '{id}' has finished")
    async with answering(session, run):
        await session.client.get_workflow_handle(id).cancel()
        await wait_for_end(session, id)
    return (await _read(session, id)).result()


async def is_race(id: str) -> bool:
    run = await (await get_session()).find(id)
    return run is not None and run.workflow_type == "Race"


async def _prepare(
    recipe: RaceRecipe,
    variables: Mapping[str, object] | None,
    rows: Rows | None,
    inputs: Iterable[Any] | None,
    task_queue: str | None,
) -> tuple[Plan, Code]:
    """The plan and, if this process is to do the work, its code. Bad input is found here, before anything starts."""
    plan = recipe.plan(variables, rows, inputs, own_settings().default_model)
    if task_queue:
        if any(not name.isidentifier() for name in recipe.given):
            raise InputError("a standing worker knows functions only by name, so a lambda cannot go to `task_queue`")
        plan.check_inputs()
        return plan, Code(recipe.given)
    await _get_ready(plan, recipe.code)
    return plan, recipe.code


async def _get_ready(plan: Plan, code: Code) -> None:
    for name in {route.name for route in preflight_race(plan, own_settings(), code) if is_local(route.name)}:
        await asyncio.to_thread(ensure_model, name)


async def _see_through(
    session: Session, id: str, plan: Plan, code: Code, queue: str, on_run: OnRun | None
) -> RaceHistory:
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


async def _describe(session: Session, id: str) -> WorkflowExecutionDescription:
    run = await session.describe(id)
    if run.workflow_type != "Race":
        raise InputError(f"'{id}' is a {run.workflow_type} workflow, not a race")
    return run


async def _read(session: Session, id: str) -> RaceHistory:
    history = RaceHistory(id)
    async for event in events_of(session.client, id):
        history.add(event)
    return history


def _fingerprint(plan: Plan) -> str:
    """How many runs go at once does not make it another race."""
    return fingerprint(plan.model_copy(update={"concurrency": CONCURRENCY}))
