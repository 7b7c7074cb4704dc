"""Taking back a batch's output that a person has edited."""

import asyncio
import logging
import os
import shutil
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from itertools import count as numbers
from pathlib import Path
from typing import Any, Unpack

from redraft.activities.code import Code
from redraft.batches.exporting import check_out, deliver
from redraft.batches.handle import BatchHandle
from redraft.batches.stored import StoredBatch, for_each, open_rows, read_run
from redraft.client.session import Session, is_hosted
from redraft.client.starting import recover_code
from redraft.client.watching import explaining_delays, wait_for_end
from redraft.core.batch.result import BatchResult
from redraft.core.errors import InputError
from redraft.core.names import batch_of
from redraft.core.schema import Record
from redraft.core.steering import Accept, Steering
from redraft.core.words import count
from redraft.inputs.recipe import JobFields, only_code
from redraft.inputs.rows import Table, read_rows
from redraft.inputs.rows.layout import Layout
from redraft.inputs.rows.table import cell_text, fold
from redraft.reviews.cells import ReturnedRow
from redraft.reviews.deciding import Decisions, RowDecision
from redraft.runs.refining import get_ready
from redraft.runs.steering import decide, only_scoring, review_queue
from redraft.stored.opening import open_as
from redraft.system.written import is_ours

log = logging.getLogger("redraft")


class Review(Record):
    """What came of a returned file."""

    corrected: int
    accepted: int
    steered: int
    """The rows that were given feedback."""
    taken: list[str]
    """For each row that was taken, its place and what changed."""
    failing: list[str]
    """For each correction that does not pass, its place and why."""
    problems: list[str]
    """For each row that could not be taken, its place and the reason."""
    batch: BatchResult

    @property
    def status(self) -> int:
        return self.batch.status or (3 if self.problems else 0)


async def review(
    file: str | os.PathLike[str],
    /,
    *,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    dry_run: bool = False,
    output: type | Mapping[str, Any] | None = None,
    **code: Unpack[JobFields],
) -> Review:
    """Take back a batch's output: check its corrected drafts, act on its `feedback` and `accept`, and write it anew.

    Args:
        out: Where the results go. Default: in place of the file, whose edited form is kept beside it.
        force: Replace an `out` that redraft did not write, or that has been changed since.
        dry_run: Only list what would be done.
        output: The batch's type, if it was passed as an object. So too its functions, as for `resume`.
    """
    path = Path(file)
    objects = only_code({"output": output, **code}, "review")
    table = await asyncio.to_thread(read_rows, path, ["run_id", "redraft_run_id", "draft", "exit"])
    handle = await open_as(BatchHandle, _batch_id(table))
    session, stored = handle.session, await handle.stored()
    if stored.ledger:
        raise handle.without_workflow()
    target = Path(out or file).absolute()
    is_in_place = target.resolve() == path.resolve()
    await check_out(session, target, stored.setup, stored, force or is_in_place)
    if not dry_run and (left := await _left_open(session, stored)):
        async with _working(session, stored, objects, scores=True, edits=False):
            await for_each(left, lambda id: wait_for_end(session, id))

    state = await stored.state(session)
    batch = state.result()
    decisions = Decisions(session, batch, stored.setup.first_job)
    rows = ReturnedRow.all_in(table, Layout(batch))
    await decisions.read(rows)
    _warn(sorted(doubt for row in rows for doubt in row.doubts), decisions.untaken(rows, table))
    if dry_run:
        return _review(decisions.found, decisions.problems, batch)

    steerings = [each.decision for each in decisions.found if isinstance(each.decision, Steering)]
    if edits := sum(bool(steering.feedback) for steering in steerings):
        log.info("Paying for an edit of %s with feedback.", count(edits, "row"))
    async with _working(session, stored, objects, scores=bool(steerings), edits=bool(edits)) as code_in_use:
        taken = await _submit(session, decisions)

        async def read_again(each: RowDecision) -> None:
            if not isinstance(each.decision, Accept) or is_hosted(stored.setup.queue):
                async with explaining_delays(session, each.run, stored.setup.queue):
                    await wait_for_end(session, each.run)
            if run := await read_run(session, each.run):
                state.runs[each.run] = run

        await for_each(taken, read_again)

    is_kept_as_it_is = is_in_place and bool(decisions.problems)  # So that they can be put right in it.
    if is_in_place and not is_kept_as_it_is and not is_ours(path):
        log.info("Kept the edited file as %s", _keep_a_copy(path))
    written = None if is_kept_as_it_is else target
    batch = await deliver(state.result(), stored.setup, code_in_use, written, force or is_in_place)
    return _review(taken, decisions.problems, batch)


def _warn(doubts: list[str], untaken: list[str]) -> None:
    if doubts:
        remedy = "To make that a correction, type it into the xlsx output"
        log.warning("A spreadsheet seems to have rewritten %s (%s). %s.", count(len(doubts), "cell"), doubts[0], remedy)
    if untaken:
        log.warning("What was typed under %s is not taken. It stays in the edited file.", ", ".join(map(repr, untaken)))


def _batch_id(table: Table) -> str:
    """By the last such column, since an output may have been the input of another batch."""
    for column in reversed([column for column in table.columns if "runid" in fold(column)]):
        batches = {batch_of(cell_text(row.get(column)).strip()) for row in table.rows} - {None}
        if len(batches) > 1:
            raise InputError(f"{table.name} has rows of several batches: split it")
        for id in filter(None, batches):
            return id
    raise InputError(f"{table.name} is not a batch's output, or has lost its column `run_id`")


async def _left_open(session: Session, stored: StoredBatch) -> list[str]:
    """The rows that an interrupted review was working on."""
    queue = review_queue(stored.setup.id, stored.setup.queue)
    rows = await open_rows(session, stored.setup.id)
    return [id for id, row in rows.items() if row.task_queue == queue and is_hosted(queue)]


@asynccontextmanager
async def _working(
    session: Session, stored: StoredBatch, objects: dict[str, Any], *, scores: bool, edits: bool
) -> AsyncIterator[Code]:
    """Whatever this process lacks for the work is found before any decision is made."""
    setup, code = stored.setup, Code()
    queue = review_queue(setup.id, setup.queue)
    if scores and is_hosted(queue):
        job = stored.setup.first_job
        code = recover_code(setup.id, job, **objects)
        await get_ready(job if edits else only_scoring(job), code)
    async with session.hosting(queue, queue, code):
        yield code


async def _submit(session: Session, decisions: Decisions) -> list[RowDecision]:
    taken = []

    async def submit(each: RowDecision) -> None:
        try:
            await decide(session, each.run, each.decision)
            taken.append(each)
        except InputError as error:
            decisions.problems.append(f"{each.place}: {error}")

    await for_each(decisions.found, submit)
    return taken


def _keep_a_copy(path: Path) -> Path:
    """It may hold notes, colours and sheets that redraft knows nothing of."""
    names = (f"{path.stem}.edited{f'-{number}' if number > 1 else ''}{path.suffix}" for number in numbers(1))
    return Path(shutil.copy2(path, next(copy for copy in map(path.with_name, names) if not copy.exists())))


def _review(taken: list[RowDecision], problems: list[str], batch: BatchResult) -> Review:
    steerings = [each.decision for each in taken if isinstance(each.decision, Steering)]
    unmet = {row.result.id: row.result.unmet for row in batch.rows if row.result.by_person and not row.result.passed}
    return Review(
        corrected=sum(map(_corrects, taken)),
        accepted=len(taken) - sum(not steering.accept for steering in steerings),
        steered=sum(bool(steering.feedback) for steering in steerings),
        taken=_by_place(map(str, taken)),
        failing=_by_place(
            f"{each.place}: {unmet[each.run][0]}" for each in taken if unmet.get(each.run) and _corrects(each)
        ),
        problems=_by_place(problems),
        batch=batch,
    )


def _corrects(each: RowDecision) -> bool:
    return isinstance(each.decision, Steering) and each.decision.draft is not None


def _by_place(lines: Iterable[str]) -> list[str]:
    """Each opens with a place that ends in a number, so the shorter place comes first."""
    return sorted(lines, key=lambda line: (line.index(": "), line))
