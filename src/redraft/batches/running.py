"""Starting a batch, and carrying on with one."""

import asyncio
import logging
import os
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Unpack

from redraft.activities.toolkit import preflight
from redraft.batches import CONCURRENCY
from redraft.batches.budget import Budget
from redraft.batches.ledger import Ledger, locked, opened, path_of
from redraft.batches.plan import Plan
from redraft.batches.runner import OnProgress, Runner
from redraft.client import records
from redraft.client.runs import prepare, typed
from redraft.client.session import get_session, own_settings
from redraft.client.starting import check_id
from redraft.core.batch.result import BatchResult
from redraft.core.drafts import clip
from redraft.core.errors import InputError
from redraft.core.job import Limits
from redraft.core.state import State
from redraft.inputs.recipe import JobFields, JobSource, Recipe
from redraft.inputs.rows import Rows
from redraft.inputs.rows.output import added_names, check_output, write_output

log = logging.getLogger("redraft")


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
    id: str | None = None,
    task_queue: str | None = None,
    on_progress: OnProgress | None = None,
    **fields: Unpack[JobFields],
) -> BatchResult:
    """Refine one draft for each row. Repeating the call pays only for unfinished, errored and changed rows.

    Args:
        job: As for `refine`. Columns fill its `{{ variables }}`.
        rows: The path of a CSV, TSV, JSON Lines, JSON or xlsx file, or dicts.
        out: A .csv, .tsv or .jsonl file for the rows with their results.
        output: The type of a draft that is not text, or its JSON Schema.
        variables: Values that are the same for every row.
        concurrency: The most rows open at once.
        limit: Only the first rows, as a trial.
        budget_usd: For the whole batch, with what its rows spent in earlier calls. So too `budget_tokens`.
        fresh: Run finished rows again.
        id: The batch's ID. A repeated call needs one to find its batch if it names no file of rows and no `out`, or
            passes functions or types as objects.
        task_queue: Hands the work to the standing workers on this queue, instead of doing it in this process.
        on_progress: Called at the start, and as rows end.
    """
    if concurrency < 1 or (limit is not None and limit < 1):
        raise InputError("concurrency and limit must be 1 or more")
    budget, target = Limits.parse({"usd": budget_usd, "tokens": budget_tokens}), None if out is None else Path(out)
    recipe = Recipe.of(job, output=output, **fields)
    # In a thread, because a large file would hold up the heartbeats of other runs.
    plan = await asyncio.to_thread(Plan.of, recipe, rows, variables or {}, limit, task_queue)
    if target:
        check_output(target, [plan.file, recipe.file])
    await prepare(recipe, plan.values(next(iter(plan.fingerprints))), task_queue)
    if budget.usd and not task_queue:
        preflight(State.begin(plan.strictest(budget)).job, own_settings(), plan.code)

    id = plan.default_id(target and target.resolve()) if id is None else check_id(id)
    session = await get_session()
    with locked(id), opened(path_of(id)) as ledger:
        if fresh:
            ledger.note(salt=secrets.token_hex(4))
        ids = plan.run_ids(id, ledger.fact("salt"))
        ledger.lay_out(plan.layout(ids))
        again = {"variables": plan.variables, "concurrency": concurrency, "limit": limit, "task_queue": task_queue}
        again |= {"budget_usd": budget_usd, "budget_tokens": budget_tokens, "out": target and str(target.resolve())}
        is_repeatable = recipe.file and plan.file and not recipe.given and not output
        call = {"job": str(recipe.file), "rows": str(plan.file), **again, **fields} if is_repeatable else None
        ledger.note(batch=_about(id, plan, ledger), call=call, halted=None)
        records.reserve(id, recipe.file)
        log.info("Batch %s", id, extra={"run_id": id})
        runner = Runner(session, ledger, plan, id, ids, Budget(budget))
        ledger.note(halted=await runner.run(concurrency, on_progress or (lambda _: None)))
        result = ledger.batch()
    if target:
        await asyncio.to_thread(write_output, result, target)
        if moved := [f"{name} is in '{to}'" for name, to in added_names(result.columns).items() if name != to]:
            log.info("Your columns keep their names, so redraft's %s.", ", and ".join(moved))
    for row in result.rows:
        typed(row.result, plan.first, plan.code)
    return result


def last_call(id: str) -> dict[str, Any] | None:
    """The arguments that carry on with this batch, or None if the ID is not a batch's."""
    if not path_of(id).exists():
        return None
    with opened(path_of(id)) as ledger:
        if call := ledger.fact("call"):
            return {**call, "id": id}
    raise InputError(f"the batch '{id}' was not made from files alone: call `redraft.batch` again with id='{id}'")


def _about(id: str, plan: Plan, ledger: Ledger) -> dict[str, Any]:
    template, first = plan.recipe.fields, plan.first
    # Only text is put back: a weight may be a variable too.
    texts = {key: template[key] for key in ("task", "musts", "qualities") if key in template}
    if isinstance(qualities := texts.get("qualities"), list):
        texts["qualities"] = [quality["text"] if isinstance(quality, dict) else quality for quality in qualities]
    unfilled = first.but(**texts)
    return BatchResult(
        id=id,
        title=clip(" ".join(unfilled.task[:400].split()), 80) or plan.table.name,
        started=(ledger.fact("batch") or {}).get("started") or datetime.now(UTC),
        job=template | {"models": first.models.model_dump(exclude_defaults=True)},
        bar=first.pass_mark,
        scale=first.scale,
        criteria=[criterion.text for criterion in unfilled.criteria],
        columns=plan.table.columns,
    ).model_dump(mode="json")
