"""Reading a stored batch. This needs no worker."""

import asyncio
from typing import Any

from redraft.batches.ledger import opened, path_of
from redraft.client.history import read_run
from redraft.client.session import Session, get_session
from redraft.core.batch.result import BatchResult
from redraft.core.result import Result


async def load_batch(id: str) -> BatchResult | None:
    """The batch as it stands, or None if this computer knows of no such batch."""
    if not path_of(id).exists():
        return None
    with opened(path_of(id)) as ledger:
        if not ledger.fact("batch"):
            return None
        batch, open_runs = ledger.batch(), set(ledger.open_runs())
    if rows := [row for row in batch.rows if row.result.id in open_runs]:
        session = await get_session()
        runs = await asyncio.gather(*(session.find(row.result.id) for row in rows))
        for row, run in zip(rows, runs, strict=True):
            if run:
                row.result = await read_row(session, run.id)
    return batch


async def read_row(session: Session, id: str) -> Result[Any]:
    """A row's result. One that its batch set aside, by terminating its run, is unfinished."""
    history = await session.persistently(lambda: read_run(session.client, id))
    result = history.result()
    if result.exit == "stopped" and not history.ending:
        result.exit = None
    return result
