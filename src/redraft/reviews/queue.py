"""What needs a person: the runs that wait, and the rows that have not passed."""

import asyncio
import time
from dataclasses import dataclass
from typing import Any

from cachetools import LRUCache
from temporalio.client import WorkflowExecutionDescription

from redraft.batches.setup import BatchState
from redraft.batches.stored import StoredBatch, load_stored, read_state
from redraft.client.session import Session
from redraft.core.batch.rows import RowRun
from redraft.core.batch.table import TableRow
from redraft.core.errors import RunNotFoundError
from redraft.core.names import is_check
from redraft.core.result import Result

KEPT_ROWS = 200_000
STALE_SECONDS = 3


@dataclass
class BatchQueue:
    stored: StoredBatch
    state: BatchState
    read_at: float

    def needs_person(self, row: TableRow) -> bool:
        """Also a row that is still open after its batch has ended: somebody's decision on it may be stuck."""
        run, about = self.state.runs.get(row.run), self.state.table.about
        if run is None or is_check(about.id):
            return False
        may_be_stuck = run.ended is None and run.result.exit is None and not self.stored.is_running
        return may_be_stuck or about.needs_person(run.result)

    @property
    def rows(self) -> list[TableRow]:
        return [row for row in self.state.table.rows if self.needs_person(row)]

    @property
    def results(self) -> list[Result[Any]]:
        """Of the rows that have begun."""
        return [run.result for row in self.state.table.rows if (run := self.state.runs.get(row.run))]

    def row_of(self, id: str) -> TableRow | None:
        return next((row for row in self.state.table.rows if row.run == id), None)

    def after(self, id: str, *, backwards: bool = False) -> str | None:
        """The next other row that needs a person."""
        rows = {row.run: row for row in self.state.table.rows}
        return next((other for other in going_round(list(rows), id, backwards) if self.needs_person(rows[other])), None)


class BatchQueues:
    """Keeps batches in memory, and reads only the rows that have changed."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._queues = LRUCache[str, BatchQueue](KEPT_ROWS, getsizeof=lambda queue: len(queue.state.table.rows))
        self._readings: dict[str, asyncio.Task[BatchQueue]] = {}

    def reading(self, id: str) -> asyncio.Task[BatchQueue]:
        """All who ask meanwhile share one."""
        if id not in self._readings:
            self._readings[id] = asyncio.create_task(self._read(id))
            self._readings[id].add_done_callback(lambda _: self._readings.pop(id))
        return self._readings[id]

    async def current(self, id: str) -> BatchQueue:
        return await asyncio.shield(self.reading(id))

    async def recent(self, id: str) -> BatchQueue:
        """At once, if it has been read before."""
        if (queue := self._queues.get(id)) is None:
            return await self.current(id)
        if time.monotonic() - queue.read_at > STALE_SECONDS:
            self.reading(id)
        return queue

    def note(self, batch_id: str, run: RowRun) -> None:
        """A row as it has just been read, which the cluster's list may not show yet."""
        if queue := self._queues.get(batch_id):
            queue.state.runs[run.result.id] = run

    async def _read(self, id: str) -> BatchQueue:
        old, execution = self._queues.get(id), await self._session.find(id)
        is_same = old is not None and _version(old.stored.execution) == _version(execution)
        stored = old.stored if old and is_same else await load_stored(self._session, id)
        if stored is None:
            raise RunNotFoundError(f"there is no batch '{id}'")
        known = dict(old.state.runs) if old else {}
        state = await read_state(self._session, stored.setup, stored.history, known)
        if old:  # Whatever was noted meanwhile is newer.
            state.runs |= {id: run for id, run in old.state.runs.items() if run is not known.get(id)}
        queue = self._queues[id] = BatchQueue(stored, state, time.monotonic())
        return queue


def going_round(ids: list[str], id: str, backwards: bool) -> list[str]:
    """The others, beginning with the one after `id`."""
    ids = ids[::-1] if backwards else ids
    if id not in ids:
        return ids
    at = ids.index(id)
    return ids[at + 1 :] + ids[:at]


def _version(execution: WorkflowExecutionDescription | None) -> tuple[object, ...]:
    return (execution.run_id, execution.close_time) if execution else ()
