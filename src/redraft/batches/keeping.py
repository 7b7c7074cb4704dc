"""Keeping what people have corrected or accepted, when their rows would otherwise get new runs."""

import logging
from collections import defaultdict
from collections.abc import Iterator

from redraft.batches.setup import BatchSetup
from redraft.batches.stored import StoredBatch
from redraft.client.session import Session
from redraft.core.batch.rows import Correction
from redraft.core.batch.table import TableRow
from redraft.core.drafts import digest
from redraft.core.names import row_prefix
from redraft.core.words import count

log = logging.getLogger("redraft")


async def keep_peoples_work(session: Session, setup: BatchSetup, previous: StoredBatch | None) -> None:
    """After a change to the job, or with `fresh`. A row is the same as before if its variables are."""
    if previous is None or previous.ledger:
        return
    pairs = [(row, old) for row, old in _pairs(setup, previous) if row.run != old.run or old.correction]
    if not pairs:
        return
    state, kept = await previous.state(session), 0
    has_same_task = all(setup.job.fields.get(key) == previous.setup.job.fields.get(key) for key in ("task", "start"))
    may_be_unstarted = not previous.history.is_complete or previous.setup.options.limit is not None
    for row, old in pairs:
        result = state.result_of(old)
        correction = Correction(draft=result.draft) if result.by_person else None
        if not result.rounds and may_be_unstarted:
            correction = old.correction
        if row.run == old.run:
            row.correction = None if result.rounds else correction
        elif result.exit == "accepted" and has_same_task:
            row.run, row.seed = old.run, None
            kept += 1
        elif correction:
            row.run = f"{row_prefix(setup.id)}{row.key}-{digest([old.run, correction.draft])[:6]}"
            row.seed, row.correction = None, correction
            kept += 1
    if kept:
        log.info("Keeping %s that a person corrected or accepted.", count(kept, "draft"))


def _pairs(setup: BatchSetup, previous: StoredBatch) -> Iterator[tuple[TableRow, TableRow]]:
    """Each row with its former self. Equal rows pair in order."""
    earlier = defaultdict(list)
    for old in reversed(previous.setup.table.rows):
        if old.run:
            earlier[digest(old.variables)].append(old)
    for row in setup.table.rows:
        if row.run and (same := earlier[digest(row.variables)]):
            yield row, same.pop()
