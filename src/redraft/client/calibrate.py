"""Measuring a job's judge on labelled drafts. Each reading is an ordinary run that only scores."""

import asyncio
import secrets
from collections.abc import Callable, Mapping, Sequence
from importlib.metadata import version
from typing import Any, NamedTuple, Unpack

from redraft.activities.toolkit import preflight
from redraft.client import records
from redraft.client.history import read_run
from redraft.client.labelled import COLUMNS, layout_of, read_row, variable_names
from redraft.client.session import HOSTED_PREFIX, Session, get_session, own_settings
from redraft.client.starting import fetch_local_models, fingerprint, reopen_run, start_run
from redraft.client.watching import explaining_delays, watch
from redraft.core.advice import advise
from redraft.core.calibration import Calibration, Finding, Judged
from redraft.core.drafts import digest, parse_json
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.names import CALIBRATION_PREFIX
from redraft.core.result import EXIT_MEANINGS, Result
from redraft.core.score import extreme, score
from redraft.core.usage import Usage
from redraft.inputs.recipe import JobFields, JobSource, Recipe
from redraft.inputs.rows import Rows, Table, table_of

MAX_REPEATS = 20


class Case(NamedTuple):
    job: Job
    """Starts from the labelled draft."""
    is_good: bool


async def calibrate(
    job: JobSource,
    labelled: Rows,
    /,
    *,
    repeats: int = 2,
    limit: int | None = None,
    concurrency: int = 8,
    fresh: bool = False,
    variables: Mapping[str, object] | None = None,
    on_progress: Callable[[int, int], object] | None = None,
    **fields: Unpack[JobFields],
) -> Calibration:
    """Score labelled drafts with a job's checks and judge, and say how far the scores agree with the labels.

    Args:
        job: As for `refine`.
        labelled: A file of rows, or the rows: `draft` and `label`, or `a`, `b` and `better`. The rest are variables.
        repeats: How often each draft is judged.
        limit: Use only this many rows, from the top.
        concurrency: The most drafts being judged at once.
        fresh: Judge again what an earlier calibration has judged. Without it, no reading is paid for twice.
        variables: Values for `{{ name }}` that are the same in every row.
        on_progress: Called with the number of readings done, and their total.
    """
    if not 1 <= repeats <= MAX_REPEATS or concurrency < 1 or (limit is not None and limit < 1):
        raise InputError(f"repeats must be from 1 to {MAX_REPEATS}, and limit and concurrency at least 1")
    recipe, settings = Recipe.of(job, **fields | {"max_rounds": 0, "review": False}), own_settings()
    recipe.fields.pop("start", None)
    table = table_of(labelled, [*COLUMNS, *recipe.variables])
    rows = _cases(recipe, table, limit, variables or {}, settings.default_model)
    first, pairs = rows[0][0].job, len(rows[0]) == 2
    if first.pass_mark is None and not pairs:
        raise InputError("the job has no bar, so no draft can pass: give it one, or label pairs of drafts")
    await fetch_local_models(routes := preflight(first, settings, recipe.code))
    id = _reserve_id(recipe, [route.endpoint.url for route in routes], fresh)

    jobs = {_run_id(id, case.job, n): case.job for row in rows for case in row for n in range(repeats)}
    results = await _score_all(id, jobs, recipe, concurrency, on_progress)
    usage = sum((result.usage for result in results.values()), Usage())
    found = Calibration(id=id, rows=len(rows), repeats=repeats, pairs=pairs, bar=first.pass_mark, usage=usage)
    if first.musts and first.has_model_judge:
        found.lax_bar = score(first, {**extreme(first, best=True), first.criteria[0].key: 0})
    judged = []
    for line, row in zip(table.lines, rows, strict=False):
        place = f"{table.unit} {line}"
        readings = [[results[_run_id(id, case.job, n)] for n in range(repeats)] for case in row]
        if failed := next((run for runs in readings for run in runs if not _is_judged(run)), None):
            cause = failed.error or EXIT_MEANINGS[failed.exit or "error"]
            found.unjudged.append(Finding(place=place, run=failed.id, what=cause))
        else:
            judged.append([Judged.of(place, case.is_good, runs) for case, runs in zip(row, readings, strict=True)])
    found.advice = list(advise(found.measured(judged)))
    return found


def _cases(
    recipe: Recipe, table: Table, limit: int | None, variables: Mapping[str, object], model: str | None
) -> list[list[Case]]:
    """A job for each draft of each row, so that a bad row is found before anything is paid for."""
    if not table.rows:
        raise InputError("there are no labelled drafts")
    layout, cases = layout_of(table), []
    names = variable_names(table, layout, [name for name in recipe.variables if name not in variables])
    for index in range(len(table.rows))[:limit]:
        try:
            row, jobs = read_row(table, index, layout, names), []
            for draft, is_good in row.drafts:
                recipe.start = parse_json(draft) if "output" in recipe.fields else draft
                jobs.append(Case(recipe.render({**row.variables, **variables}, model), is_good))
        except ValueError as error:
            cause = error if isinstance(error, InputError) else f"this job's drafts must be JSON: {error}"
            raise InputError(f"{table.place(index)}: {cause}") from None
        cases.append(jobs)
    return cases


def _reserve_id(recipe: Recipe, urls: Sequence[str], fresh: bool) -> str:
    """The same ID for as long as the judge is served by the same code at the same addresses."""
    key = digest(["calibrate", version("redraft"), str(recipe.file), recipe.code_digest, urls])

    def reserve() -> str:
        return records.reserve(CALIBRATION_PREFIX + secrets.token_hex(5), recipe.file, key)

    if fresh:
        records.mark_finished(reserve())
    return reserve()


def _run_id(id: str, job: Job, repeat: int) -> str:
    """Made of what decides the score, so that changed labels, order or bar cost nothing. A panel heeds the bar."""
    judges = job.models.model_copy(update={"writer": None, "editor": None})
    deciding = {"models": judges, "bar": job.bar if len(judges.panel) > 1 else None}
    return f"{id}/{fingerprint(job.model_copy(update=deciding))}-{repeat + 1}"


async def _score_all(
    id: str, jobs: Mapping[str, Job], recipe: Recipe, concurrency: int, on_progress: Callable[[int, int], object] | None
) -> dict[str, Result[Any]]:
    session, queue = await get_session(), HOSTED_PREFIX + id
    waiting, results = iter(jobs.items()), dict[str, Result[Any]]()

    async def work() -> None:
        for run_id, job in waiting:
            results[run_id] = await _score(session, run_id, job, queue)
            if on_progress:
                on_progress(len(results), len(jobs))

    async with session.hosting(id, queue, recipe.code), explaining_delays(session, id, queue):
        workers = [asyncio.create_task(work()) for _ in range(min(concurrency, len(jobs)))]
        try:
            await asyncio.gather(*workers)
        finally:
            for worker in workers:
                worker.cancel()
    return results


async def _score(session: Session, id: str, job: Job, queue: str) -> Result[Any]:
    """The run's result. One that ended earlier with no verdict carries on from what it had."""
    run = await session.persistently(lambda: session.find(id))
    if run is None:
        await start_run(session, id, job, queue)
    elif run.close_time:
        history = await session.persistently(lambda: read_run(session.client, id))
        if _is_judged(result := history.result()):
            return result
        await reopen_run(session, run, history.state(), queue)
    return await watch(session, id, None)


def _is_judged(result: Result[Any]) -> bool:
    return result.exit in ("cleared_bar", "max_rounds")
