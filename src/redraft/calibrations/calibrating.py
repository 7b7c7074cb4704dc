"""Measuring a job's judge on labelled drafts. Each reading is a row of a batch, in a run that only scores."""

import asyncio
from collections.abc import Callable, Mapping
from importlib.metadata import version
from typing import Unpack

from redraft.batches.assigning import assign_runs, known_runs, load_previous
from redraft.batches.batching import options_of
from redraft.batches.following import OnProgress
from redraft.batches.setup import BatchSetup, describe, family_of
from redraft.batches.starting import carry_out
from redraft.calibrations.labelled import COLUMNS, layout_of, other_columns, read_drafts
from redraft.calibrations.measuring import Labels, measure
from redraft.client import records
from redraft.client.locks import locked
from redraft.client.session import get_session
from redraft.client.starting import fingerprint
from redraft.core.batch.table import BatchTable, TableRow
from redraft.core.calibration import Calibration
from redraft.core.drafts import digest, parse_json
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.names import CALIBRATION_PREFIX
from redraft.core.template import JobTemplate
from redraft.inputs.columns import Columns
from redraft.inputs.recipe import JobFields, JobSource, Recipe
from redraft.inputs.rows import Rows, Table, table_of
from redraft.runs.refining import check_job, default_model, prepare

MAX_REPEATS = 20

OnReadings = Callable[[int, int], object]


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
    task_queue: str | None = None,
    on_progress: OnReadings | None = None,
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
        task_queue: Hands the work to the standing workers on this queue, instead of doing it in this process.
        on_progress: Called with the number of readings done, and their total.
    """
    if not 1 <= repeats <= MAX_REPEATS or concurrency < 1 or (limit is not None and limit < 1):
        raise InputError(f"repeats must be from 1 to {MAX_REPEATS}, and limit and concurrency at least 1")
    recipe = Recipe.of(job, **fields | {"max_rounds": 0, "review": False})
    recipe.fields.pop("start", None)
    template = recipe.template(default_model(task_queue)).for_rows()
    source = await asyncio.to_thread(table_of, labelled, [*COLUMNS, *template.names])
    readings = await asyncio.to_thread(_readings, template, source, limit, variables or {}, repeats)
    first = template.job(readings[0].variables, readings[0].start)
    labels = Labels(repeats=repeats, pairs=len(layout_of(source).drafts) == 2, unit=source.unit)
    if first.pass_mark is None and not labels.pairs:
        raise InputError("the job has no bar, so no draft can pass: give it one, or label pairs of drafts")
    code = await prepare(recipe, first, task_queue)

    id, judge = _identify(recipe, first, task_queue)
    table = BatchTable(about=describe(id, template, first, [], source.name), rows=readings, details=labels.model_dump())
    family = None if recipe.given else family_of(table.about, judge)
    setup = BatchSetup(id, template, table, options_of(concurrency, None), task_queue, family, recipe.context)
    session = await get_session()
    async with locked(id):
        previous = await load_previous(session, id)
        assign_runs(setup, await known_runs(session, setup, previous), previous, fresh=fresh)
        return measure(await carry_out(session, setup, previous, code, on_progress=_counting(on_progress)))


def _counting(on_readings: OnReadings | None) -> OnProgress | None:
    return on_readings and (lambda progress: on_readings(progress.done, progress.total))


def _readings(
    template: JobTemplate, table: Table, limit: int | None, variables: Mapping[str, object], repeats: int
) -> list[TableRow]:
    """A row for each repeat of each draft. A bad row is found here, before anything is paid for."""
    if not table.rows:
        raise InputError("there are no labelled drafts")
    layout = layout_of(table)
    columns = Columns(table, template.names, variables, template.defaults)
    others = other_columns(table, layout, columns.used)
    readings = []
    for index in range(len(table.rows))[:limit]:
        try:
            values = table.variables(table.rows[index], others) | columns.values(index)
            for draft, is_good in read_drafts(table, index, layout):
                start = parse_json(draft) if "output" in template.fields else draft
                content = _content_of(template.job(values, start))
                known = {"line": table.lines[index], "cells": {"is_good": is_good}, "variables": values, "start": start}
                readings += [TableRow(key=f"{content}-{repeat + 1}", **known) for repeat in range(repeats)]
        except ValueError as error:
            cause = error if isinstance(error, InputError) else f"this job's drafts must be JSON: {error}"
            raise InputError(f"{table.place(index)}: {cause}") from None
    return readings


def _content_of(job: Job) -> str:
    """What decides the score, so that changed labels, order or bar cost nothing. A panel heeds the bar."""
    judges = job.models.model_copy(update={"writer": None, "editor": None})
    deciding = {"models": judges, "bar": job.bar if len(judges.panel) > 1 else None}
    return fingerprint(job.model_copy(update=deciding))


def _identify(recipe: Recipe, first: Job, task_queue: str | None) -> tuple[str, str]:
    """The ID, and a digest of the judge. Both last for as long as the same code serves it at the same addresses."""
    if task_queue:
        code, former_code, places = "", "", [task_queue]
    else:
        code, former_code = recipe.code_digest, recipe.format_1_code_digest
        places = [route.endpoint.url for route in check_job(first, recipe.code)]

    def key(code: str) -> str:
        return digest(["calibrate", version("redraft"), str(recipe.file), code, places])

    id = records.reserve(CALIBRATION_PREFIX + key(code)[:10], recipe.file, key(code), key(former_code))
    return id, digest([version("redraft"), code, places])
