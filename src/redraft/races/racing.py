"""Starting a race, and seeing it through."""

from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, Unpack

from pydantic import ValidationError

from redraft.activities.races.steps import preflight_race
from redraft.activities.races.types import UnknownTypeError, with_type
from redraft.client.session import Session, get_session, own_settings
from redraft.client.starting import Attach, Place, announce, code_for, fetch_local_models, find_place, start_workflow
from redraft.client.watching import explaining_delays, follow
from redraft.core.drafts import clip
from redraft.core.race.plan import CONCURRENCY, RacePlan
from redraft.core.race.result import RaceResult, RaceRun
from redraft.history.payloads import pack
from redraft.history.race import RaceHistory
from redraft.inputs.race_recipe import RaceFields, RaceRecipe, RaceSource
from redraft.inputs.rows import Rows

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
    work = plan.model_copy(update={"concurrency": CONCURRENCY})  # How many go at once does not make it another race.
    place = await find_place(session, recipe, work, clip(plan.title, 80), id, task_queue)
    history = await see_through(session, place, plan, on_run)
    for answer in history.finished:
        with suppress(UnknownTypeError, ValidationError):  # Without the type, the output stays plain JSON.
            answer.row.output = with_type(answer.row.output, answer.kind, place.code)
    return history.result()


async def see_through(session: Session, place: Place, plan: RacePlan, on_run: OnRun | None) -> RaceHistory:
    id, queue = place.id, place.queue
    told = 0

    async def tell(history: RaceHistory) -> None:
        nonlocal told
        if on_run and told < len(history.finished):
            told += 1
            on_run(history.finished[-1].row)

    async with session.hosting(id, queue, place.code), explaining_delays(session, id, queue):
        await start_workflow(session, "Race", id, [pack(plan)], queue, place.about)
        announce(session, "Race", id)
        return await follow(session, RaceHistory, id, tell if on_run else None)
