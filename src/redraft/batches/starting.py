"""Handing a batch to the cluster."""

import asyncio
import hashlib
import secrets
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from datetime import timedelta
from typing import Any

from redraft.activities.code import Code
from redraft.batches.following import Follower, OnProgress
from redraft.batches.forecast import largest_call
from redraft.batches.settling import settle
from redraft.batches.setup import BatchSetup, BatchState, spent_by
from redraft.batches.stored import StoredBatch, for_each, read_state
from redraft.client import records
from redraft.client.session import Session
from redraft.client.starting import About, announce, start_workflow
from redraft.client.watching import explaining_delays
from redraft.client.workers import answering
from redraft.core.batch.planning import make_schedule
from redraft.core.batch.rows import Row, RowRun
from redraft.core.batch.schedule import BatchPlan, Schedule, starts_at_once
from redraft.core.drafts import digest, size
from redraft.core.job import Limits
from redraft.core.names import PAGE_TYPE, is_calibration, page_prefix
from redraft.core.words import count
from redraft.history.pages import row_pages, table_pages
from redraft.history.payloads import pack, pack_data

TASK_TIMEOUT = timedelta(seconds=20)
"""Longer than a run's, because a worker that takes a batch over replays thousands of events."""


async def carry_out(
    session: Session,
    setup: BatchSetup,
    previous: StoredBatch | None,
    code: Code,
    *,
    on_progress: OnProgress | None = None,
    detach: bool = False,
    command: dict[str, Any] | None = None,
) -> BatchState:
    """Run the rows that are not finished. `command` is what `resume` may repeat on this computer."""
    pages = await asyncio.to_thread(table_pages, setup.table)
    plan = BatchPlan(job=setup.job, options=setup.options, digest=_digest(setup, pages))
    is_same = previous is not None and previous.digest == plan.digest
    is_under_way = previous is not None and is_same and previous.is_running and bool(setup.task_queue)
    runs = await (_read_runs(session, previous) if previous and is_under_way else settle(session, setup, previous))
    rows, schedule = _schedule(setup, runs)
    follower = Follower(session, setup, schedule.progress, {row.run for row in rows}, on_progress)
    command = (command or {}) | {"digest": plan.digest}
    if previous and is_same and previous.history.is_complete and not rows:
        records.note_command(setup.id, command)
        _announce(session, setup.id)
        follower.tell()
        return BatchState(setup.table, runs, None)

    records.note_command(setup.id, command | {"is_unfinished": True})
    async with _working(session, setup, code, has_rows=bool(rows)):
        if not is_under_way:
            plan.starts_at_once = starts_at_once(await asyncio.to_thread(_largest_start, setup, rows, runs))
            await _start(session, setup, plan, schedule, rows, pages)
        _announce(session, setup.id)
        if detach:
            state = BatchState(setup.table, runs, None)
        else:
            spent_before = spent_by(runs)
            runs.clear()  # They are read again at the end, and may be many.
            history = await follower.follow()
            state = await session.persistently(lambda: read_state(session, setup, history))
            state.spent_before = spent_before
    records.note_command(setup.id, command)
    return state


async def _read_runs(session: Session, batch: StoredBatch) -> dict[str, RowRun]:
    return (await batch.state(session)).runs


def _schedule(setup: BatchSetup, runs: dict[str, RowRun]) -> tuple[list[Row], Schedule]:
    has_budget = setup.options.budget != Limits()
    estimate = largest_call(setup) if has_budget else {}
    return make_schedule(setup.table, setup.options, setup.first_job, runs, estimate)


def _largest_start(setup: BatchSetup, rows: list[Row], runs: dict[str, RowRun]) -> int:
    """In bytes, at most. A row that goes on carries two drafts."""
    row = max((size([row.variables, row.start, row.correction and row.correction.draft]) for row in rows), default=0)
    draft = max((size(run.result.draft) for run in runs.values()), default=0)
    return len(pack(setup.job).payload.data) + row + 2 * draft


@asynccontextmanager
async def _working(session: Session, setup: BatchSetup, code: Code, *, has_rows: bool) -> AsyncIterator[None]:
    async with AsyncExitStack() as stack:
        await stack.enter_async_context(session.hosting(setup.queue, setup.queue, code))
        await stack.enter_async_context(explaining_delays(session, setup.id, setup.queue))
        if setup.task_queue and not has_rows:  # Only the table has changed, which needs none of the workers.
            await stack.enter_async_context(answering(session, setup.queue))
        yield


async def _start(
    session: Session, setup: BatchSetup, plan: BatchPlan, schedule: Schedule, rows: list[Row], table: list[bytes]
) -> None:
    """The pages go first, so a batch that exists has every row."""
    prefix = f"{page_prefix(setup.id)}{secrets.token_hex(4)}"
    pages: dict[str, object] = {f"{prefix}-table-{number}": page for number, page in enumerate(table, 1)}
    plan.table_pages = list(pages)
    for start, page in await asyncio.to_thread(lambda: list(row_pages(rows))):
        id = f"{prefix}-rows-{start + 1}"
        pages[id] = page
        plan.row_pages.append(id)
        plan.page_starts.append(start)
    if setup.context_page:
        pages[setup.context_page] = pack_data(setup.context)
    await for_each(pages, lambda id: start_workflow(session, PAGE_TYPE, id, [pages[id]], setup.queue, reopen=True))

    size = count(len(setup.table.rows), "reading" if is_calibration(setup.id) else "row")
    about = About(title=f"{size}: {setup.table.about.title}", job=setup.family)
    arguments = [pack(plan), pack(schedule)]
    await start_workflow(
        session, "Batch", setup.id, arguments, setup.queue, about, reopen=True, task_timeout=TASK_TIMEOUT
    )


def _announce(session: Session, id: str) -> None:
    announce(session, "Calibration" if is_calibration(id) else "Batch", id)


def _digest(setup: BatchSetup, table: list[bytes]) -> str:
    pages = [hashlib.sha256(page).hexdigest() for page in table]
    return digest([pages, setup.options.model_dump(mode="json"), setup.queue])
