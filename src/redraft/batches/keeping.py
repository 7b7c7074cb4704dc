"""Keeping what people have corrected or accepted, when their rows would otherwise get new runs."""

import logging
from collections import defaultdict
from collections.abc import Iterator

from redraft.batches.setup import BatchSetup
from redraft.batches.stored import StoredBatch, for_each
from redraft.client.session import Session
from redraft.core.batch.rows import Correction, RowRun
from redraft.core.batch.table import TableRow
from redraft.core.drafts import digest
from redraft.core.names import row_prefix
from redraft.core.result import Action
from redraft.core.state import Terms
from redraft.core.words import count
from redraft.history.run import RunHistory

log = logging.getLogger("redraft")


async def keep_peoples_work(session: Session, setup: BatchSetup, previous: StoredBatch | None) -> None:
    """After a change to the job, or with `fresh`. A row is the same as before if its variables are."""
    if previous is None or previous.ledger:
        return
    pairs = [(row, old) for row, old in _pairs(setup, previous) if row.run != old.run or old.correction]
    if not pairs:
        return
    state, kept = await previous.state(session), []
    may_be_unstarted = not previous.history.is_complete or previous.setup.options.limit is not None

    async def keep(pair: tuple[TableRow, TableRow]) -> None:
        row, old = pair
        run = state.runs.get(old.run)
        if row.run == old.run:
            row.correction = old.correction if may_be_unstarted and not run else None
            return
        correction = await _work_in(session, run) if run else old.correction if may_be_unstarted else None
        if correction and row.task_digest != old.task_digest:
            correction = _for_another_task(correction)
        if correction:
            row.run = f"{row_prefix(setup.id)}{row.key}-{digest([old.run, correction.draft])[:6]}"
            row.seed, row.correction = None, correction
            kept.append(row)

    await for_each(pairs, keep)
    if kept:
        log.info("Keeping %s that a person corrected or accepted.", count(len(kept), "draft"))


async def _work_in(session: Session, run: RowRun) -> Correction | None:
    result = run.result
    if result.exit in (None, "error") and await session.find(result.id):
        history = await RunHistory.read(session.client, result.id)
        if history.job and (unscored := history.state().unscored_correction):
            return Correction(draft=unscored[0], terms=unscored[1])
    is_accepted = result.exit == "accepted"
    if result.best is None or not (result.by_person or is_accepted):
        return None
    action: Action = "given" if result.by_person else "write"
    return Correction(draft=result.draft, terms=Terms(held=True, accepts=is_accepted, action=action))


def _for_another_task(correction: Correction) -> Correction | None:
    """A person's own words are still worth checking. Their acceptance was of something else."""
    return Correction(draft=correction.draft, terms=Terms(held=True)) if correction.terms.action == "given" else None


def _pairs(setup: BatchSetup, previous: StoredBatch) -> Iterator[tuple[TableRow, TableRow]]:
    """Each row with its former self. Equal rows pair in order."""
    earlier = defaultdict(list)
    for old in reversed(previous.setup.table.rows):
        if old.run:
            earlier[digest(old.variables)].append(old)
    for row in setup.table.rows:
        if row.run and (same := earlier[digest(row.variables)]):
            yield row, same.pop()
