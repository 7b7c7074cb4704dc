"""Starting runs, and carrying on with them."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from typing import Any, Unpack

from typing_extensions import TypeVar

from redraft.activities.code import Code
from redraft.activities.toolkit import preflight
from redraft.activities.values import Shape
from redraft.batches import ledger
from redraft.client import records
from redraft.client.history import read_run
from redraft.client.session import Session, get_session, is_hosted, own_settings
from redraft.client.starting import (
    Attach,
    Place,
    code_for,
    fetch_local_models,
    find_place,
    fingerprint,
    reopen_run,
    start_run,
)
from redraft.client.watching import OnRound, explaining_delays, say_if_retrying, watch
from redraft.core.errors import InputError
from redraft.core.job import MAX_ROUNDS, Job
from redraft.core.result import Result
from redraft.core.state import State
from redraft.inputs.recipe import ROLES, JobFields, JobSource, Recipe

log = logging.getLogger("redraft")

T = TypeVar("T", default=Any)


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
        id: The run's ID. If that run exists, this waits for it instead of paying again.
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
    job, session = await prepare(recipe, variables, task_queue), await get_session()
    place = await find_place(session, recipe, job.task, identity := fingerprint(job), id, task_queue)
    start = partial(start_run, session, place.id, job, place.queue, identity)
    return typed(await _see_through(session, place, start, on_round), job, place.code)


async def resume(
    id: str,
    /,
    *,
    output: type[T] | None = None,
    on_round: OnRound | None = None,
    **fields: Unpack[JobFields],
) -> Result[T]:
    """Carry on with an unfinished run, or with a finished one from its best draft.

    A finished run needs `max_rounds`, the number of further edits, unless it ended as `error`. It gets its `limits`
    afresh, and `bar`, `limits` and the models can be changed. Functions that were passed as objects must be passed
    again; those from a job file are found by themselves.
    """
    session = await get_session()
    run = await session.describe(id, "Refine")
    history = await read_run(session.client, id)
    state, ended = history.state(), history.result()
    more, changes = fields.pop("max_rounds", None), _changes(fields)
    if not ended.exit and (more is not None or changes):
        raise InputError(f"the run '{id}' is unfinished: resume it as it is, or change it with `redraft steer`")
    if ended.exit and (more is not None or ended.exit == "error"):
        state.job = _reopened(state, more, changes)
    elif ended.exit:
        log.warning("The run has finished. To go on from its best draft, add --max-rounds N.")
        return ended

    code = Code()
    if is_hosted(run.task_queue):
        code = _recover_code(id, state.job, output=output, **fields)
        await fetch_local_models(preflight(state.job, session.settings, code))
    say_if_retrying(run)
    ledger.reopen_row(id)
    start = partial(reopen_run, session, run, state, run.task_queue) if ended.exit else None
    return typed(await _see_through(session, Place(id, run.task_queue, code), start, on_round), state.job, code)


async def prepare(recipe: Recipe, variables: Mapping[str, object] | None, task_queue: str | None) -> Job:
    """The job. If this process is to do the work, whatever would stop it is found here, before anything starts."""
    settings, code = own_settings(), code_for(recipe, hosted=not task_queue)
    job = recipe.render(variables, settings.model if task_queue else settings.default_model)
    if not task_queue:
        await fetch_local_models(preflight(State.begin(job).job, settings, code))
    return job


def typed(result: Result[Any], job: Job, code: Code) -> Result[Any]:
    """The result with its drafts in the user's own type."""
    if isinstance(job.output, str) and job.output in code.objects:
        shape = Shape.of(job, code)
        holders: list[Any] = [result, *result.rounds]
        for holder in holders:
            if holder.draft is not None and not shape.problem(holder.draft):
                holder.draft = shape.typed(holder.draft)
    return result


async def _see_through(
    session: Session, place: Place, start: Callable[[], Awaitable[object]] | None, on_round: OnRound | None
) -> Result[Any]:
    id = place.id
    async with session.hosting(*place), explaining_delays(session, id, place.queue):
        if start:
            await start()
        log.info("Run %s  %s", id, session.connection.link(id) or "", extra={"run_id": id})
        return await watch(session, id, on_round)


def _changes(fields: JobFields) -> dict[str, Any]:
    """What `resume` is asked to change. The rest of its keywords must be code, or old verdicts would not hold."""
    checks = fields.get("checks")
    refused = [key for key in fields if key not in ("model", "bar", "limits", "checks", *ROLES)]
    if refused := refused + ["checks"] * (isinstance(checks, Mapping) and set(checks) != {"python"}):
        raise InputError(f"`resume` cannot change `{refused[0]}`: start a new run, with the best draft as its `start`")
    return {
        key: value
        for key, value in fields.items()
        if key in ("model", "bar", "limits") or (key in ROLES and isinstance(value, str | list | tuple))
    }


def _reopened(state: State, more: int | None, changes: dict[str, Any]) -> Job:
    if more is not None:
        played = max(0, len(state.rounds) - (state.unfinished is None))
        if not 0 <= more <= MAX_ROUNDS - played:
            raise InputError(
                f"max_rounds must be from 0 to {MAX_ROUNDS - played}: a run has at most {MAX_ROUNDS:,} rounds"
            )
        changes["max_rounds"] = played + more
    if "model" in changes and state.job.models.judge == [state.job.models.editor]:
        changes.setdefault("judge", changes["model"])  # It only followed the model, so it follows the new one.
    return Recipe.of(state.job, **changes).render()


def _recover_code(id: str, job: Job, **fields: Any) -> Code:
    if not job.code_names and not job.checks.command:
        return Code()
    try:
        code = Recipe.of(records.job_file(ledger.batch_of(id) or id), **fields).code
        if missing := code.missing(job):
            raise InputError(f"'{missing}' is neither in a job file known to this computer, nor passed to `resume`")
    except InputError as error:
        raise InputError(f"the code of the run '{id}' is gone, so the run stays as it is: {error}") from None
    return code
