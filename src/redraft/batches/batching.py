"""Refining every row of a table."""

import asyncio
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Unpack

from redraft.batches.assigning import assign_runs, kept_after_limit, known_runs, load_previous, relatives
from redraft.batches.exporting import check_out, deliver
from redraft.batches.following import OnProgress
from redraft.batches.forecast import Forecast, forecast
from redraft.batches.keeping import keep_peoples_work
from redraft.batches.ledgers import Ledger
from redraft.batches.reading import BatchInput
from redraft.batches.settling import read_sources
from redraft.batches.setup import BatchSetup, describe, family_of
from redraft.batches.starting import carry_out
from redraft.batches.stored import StoredBatch, row_starts
from redraft.client import records
from redraft.client.locks import locked
from redraft.client.session import Session, get_session
from redraft.client.starting import check_id
from redraft.core.batch import CONCURRENCY
from redraft.core.batch.result import BatchResult
from redraft.core.batch.schedule import Options
from redraft.core.batch.table import BatchTable
from redraft.core.errors import InputError
from redraft.core.job import Limits
from redraft.inputs.recipe import JobFields, JobSource, Recipe
from redraft.inputs.rows import Rows
from redraft.runs.refining import check_job, default_model, prepare


async def batch(
    job: JobSource | None,
    rows: Rows,
    /,
    *,
    out: str | os.PathLike[str] | None = None,
    output: type | Mapping[str, Any] | None = None,
    variables: Mapping[str, object] | None = None,
    concurrency: int = CONCURRENCY,
    limit: int | None = None,
    budget_usd: float | None = None,
    budget_tokens: int | None = None,
    fresh: bool = False,
    force: bool = False,
    id: str | None = None,
    task_queue: str | None = None,
    detach: bool = False,
    on_progress: OnProgress | None = None,
    **fields: Unpack[JobFields],
) -> BatchResult:
    """Refine one draft for each row. Repeating the call pays only for unfinished, errored and changed rows.

    Args:
        job: As for `refine`. Columns fill its `{{ variables }}`.
        rows: The path of a CSV, TSV, JSON Lines, JSON or xlsx file, or dicts. Or a folder or glob, whose files fill
            `{{ name }}` and `{{ text }}`.
        out: A .csv, .tsv, .jsonl or .xlsx file for the rows with their results. For files, it may be a folder.
        output: The type of a draft that is not text, or its JSON Schema.
        variables: Values that are the same for every row.
        concurrency: The most rows open at once.
        limit: Run only the first rows, as a trial.
        budget_usd: For the whole batch, with what its rows spent in earlier calls. So too `budget_tokens`.
        fresh: Run finished rows again.
        force: Replace an `out` that redraft did not write, or that has been changed since.
        id: The batch's ID. A repeated call needs one to find its batch if it names no file of rows and no `out`, or
            passes functions or types as objects.
        task_queue: Hands the work to the standing workers on this queue, instead of doing it in this process.
        detach: With `task_queue`, return once the cluster has every row, and write no `out` yet.
        on_progress: Called at the start, and as rows end.
    """
    if detach and not task_queue:
        raise InputError("a detached batch needs standing workers: give --task-queue, or task_queue=")
    options = options_of(concurrency, limit, budget_usd, budget_tokens)
    target = None if out is None else Path(out).absolute()
    recipe = Recipe.of(job, output=output, **fields)
    source, setup = await _read(recipe, rows, variables, options, target, id, task_queue)
    command: dict[str, Any] = {"out": target}
    has_only_files = recipe.file and source.file and not recipe.given and not output and "start" not in fields
    if has_only_files:
        command |= {"job": recipe.file, "rows": source.file, "variables": source.columns.shared, **fields}
        command |= {"concurrency": concurrency, "limit": limit, "task_queue": task_queue}
        command |= {"budget_usd": budget_usd, "budget_tokens": budget_tokens}
        command |= {"default_model": default_model(task_queue)}
    session = await get_session()
    async with locked(setup.id):
        previous = await _find_runs(session, source, setup, fresh)
        await check_out(session, target, setup, previous, force, [source.file, recipe.file])
        code = await prepare(recipe, setup.strictest_job, task_queue)
        records.reserve(setup.id, recipe.file)
        state = await carry_out(session, setup, previous, code, on_progress=on_progress, detach=detach, command=command)
    return await deliver(state.result(), setup, code, None if detach else target, force)


async def dry_run(
    job: JobSource,
    rows: Rows,
    /,
    *,
    out: Path | None = None,
    variables: Mapping[str, object] | None = None,
    concurrency: int = CONCURRENCY,
    limit: int | None = None,
    budget_usd: float | None = None,
    budget_tokens: int | None = None,
    fresh: bool = False,
    force: bool = False,
    id: str | None = None,
    task_queue: str | None = None,
    **fields: Unpack[JobFields],
) -> Forecast:
    """The most that `batch` would spend. This starts no run and calls no model."""
    options, recipe = options_of(concurrency, limit, budget_usd, budget_tokens), Recipe.of(job, **fields)
    source, setup = await _read(recipe, rows, variables, options, out, id, task_queue)
    if not task_queue:
        check_job(setup.strictest_job, recipe.code)
    session = await get_session()
    previous = await _find_runs(session, source, setup, fresh)
    await check_out(session, out, setup, previous, force, [source.file, recipe.file])
    runs = await read_sources(session, setup, previous, await row_starts(session, setup.id, afresh=previous is None))
    return await asyncio.to_thread(forecast, setup, runs)


def options_of(concurrency: int, limit: int | None, usd: float | None = None, tokens: int | None = None) -> Options:
    if concurrency < 1 or (limit is not None and limit < 1):
        raise InputError("concurrency and limit must be 1 or more")
    return Options(concurrency=concurrency, limit=limit, budget=Limits.parse({"usd": usd, "tokens": tokens}))


async def _read(
    recipe: Recipe,
    rows: Rows,
    variables: Mapping[str, object] | None,
    options: Options,
    out: Path | None,
    id: str | None,
    task_queue: str | None,
) -> tuple[BatchInput, BatchSetup]:
    recipe.outputs = [out] if out else []
    # In threads, because a large file would hold up the heartbeats of other runs.
    source = await asyncio.to_thread(BatchInput, recipe, rows, variables or {}, task_queue)
    first_rows = await asyncio.to_thread(source.first_rows, options.limit)
    default_id = source.default_id(out and out.resolve())
    id = (default_id or source.new_id(out)) if id is None else check_id(id)
    first = source.template.job(next(row.variables for row in first_rows if not row.problem))
    table = BatchTable(about=describe(id, source.template, first, source.table.columns, source.table.name))
    table.about.is_folder, table.about.review = source.table.is_folder, source.review
    table.rows = first_rows
    family = family_of(table.about) if id == default_id else None
    return source, BatchSetup(id, source.template, table, options, task_queue, family, recipe.context)


async def _find_runs(session: Session, source: BatchInput, setup: BatchSetup, fresh: bool) -> StoredBatch | None:
    """Give each row its run. Returns the batch as it was."""
    previous = await load_previous(session, setup.id)
    rows, limit = setup.table.rows, setup.options.limit
    has_past = previous or Ledger.all() or await relatives(session, setup)
    if limit and has_past:
        rows += await asyncio.to_thread(source.rows_after, limit)
    known = await known_runs(session, setup, previous, source.format_1_code)
    if limit:
        rows[limit:] = kept_after_limit(rows[limit:], known, previous)
    assign_runs(setup, known, previous, fresh=fresh)
    await keep_peoples_work(session, setup, previous)
    return previous
