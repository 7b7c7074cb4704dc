"""What this computer remembers about a batch: its rows, and a copy of their results, in one SQLite file."""

import json
import sqlite3
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from itertools import product
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from redraft.core.batch.result import BatchResult, BatchRow
from redraft.core.drafts import digest
from redraft.core.errors import InputError
from redraft.core.result import Result
from redraft.system import folders

ROW_PREFIX = "batch-row/"
"""Starts the workflow ID of every row, so that a list of runs can leave them out."""

_TABLES = """
PRAGMA journal_mode = WAL;
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE IF NOT EXISTS rows (line INTEGER, cells TEXT, run TEXT, problem TEXT);
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY,
    changed REAL,
    exit TEXT,
    score REAL,
    result TEXT  -- NULL from just before the run starts until it has ended.
);
"""


def row_prefix(batch_id: str) -> str:
    return f"{ROW_PREFIX}{batch_id}/"


def batch_of(run_id: str) -> str | None:
    return run_id.split("/")[1] if run_id.startswith(ROW_PREFIX) else None


def path_of(batch_id: str) -> Path:
    return folders.home() / "batches" / f"{digest(batch_id)}.db"


@contextmanager
def opened(path: Path) -> Iterator["Ledger"]:
    path.parent.mkdir(mode=0o700, exist_ok=True)
    with closing(sqlite3.connect(path, timeout=30)) as database:
        database.executescript(_TABLES)
        yield Ledger(database)


@contextmanager
def locked(batch_id: str) -> Iterator[None]:
    """Two commands would set each other's rows aside. The lock ends with its process."""
    from filelock import FileLock, Timeout

    path_of(batch_id).parent.mkdir(mode=0o700, exist_ok=True)
    try:
        held = FileLock(path_of(batch_id).with_suffix(".lock")).acquire(timeout=1)
    except Timeout:
        raise InputError(f"another command is working on the batch '{batch_id}': wait for it, or stop it") from None
    with held:
        yield


def reopen_row(run_id: str) -> None:
    """If this run is a batch's row, the copy of its result is about to be out of date."""
    if (batch_id := batch_of(run_id)) and path_of(batch_id).exists():
        with opened(path_of(batch_id)) as ledger:
            ledger.mark_open(run_id)


def forget_rows(run_ids: Iterable[str], before: float = 0) -> None:
    """Drop the copies of these runs' results, and of all that are older than `before`."""
    ours = [id for id in run_ids if batch_of(id)]
    for ledger in all_ledgers() if ours or before else ():
        ledger.forget(ours, before)


def finished_before(cutoff: float) -> list[str]:
    """The batches that have no open row, and that nothing has worked on since then."""
    ledgers = all_ledgers() if cutoff else ()
    return [old.fact("batch")["id"] for old in ledgers if old.fact("changed") < cutoff and not old.open_runs()]


@contextmanager
def removing(batch_ids: list[str]) -> Iterator[None]:
    """Keep commands off these batches, and afterwards remove their ledgers."""
    with ExitStack() as stack:
        for id in set(batch_ids):
            stack.enter_context(locked(id))
        yield
        for id, suffix in product(batch_ids, (".db", ".db-wal", ".db-shm")):
            path_of(id).with_suffix(suffix).unlink(missing_ok=True)


def all_ledgers() -> Iterator["Ledger"]:
    for path in (folders.home() / "batches").glob("*.db"):
        with opened(path) as ledger:
            if ledger.fact("batch"):
                yield ledger


class Ledger:
    def __init__(self, database: sqlite3.Connection) -> None:
        self._database = database

    def fact(self, name: str) -> Any:
        found = self._database.execute("SELECT value FROM facts WHERE name = ?", (name,)).fetchone()
        return found and json.loads(found[0])

    def note(self, **facts: Any) -> None:
        with self._database:
            pairs = [(name, to_json(value).decode()) for name, value in (facts | {"changed": time.time()}).items()]
            self._database.executemany("REPLACE INTO facts VALUES (?, ?)", pairs)

    def lay_out(self, rows: Iterable[tuple[int, dict[str, Any], str, str | None]]) -> None:
        """Replace the rows: each one's line, cells, run and problem."""
        with self._database:
            self._database.execute("DELETE FROM rows")
            records = ((line, json.dumps(cells), run, problem) for line, cells, run, problem in rows)
            self._database.executemany("INSERT INTO rows VALUES (?, ?, ?, ?)", records)

    def mark_open(self, run_id: str) -> None:
        with self._database:
            self._database.execute("REPLACE INTO runs (id, changed) VALUES (?, ?)", (run_id, time.time()))

    def open_runs(self) -> list[str]:
        return [id for (id,) in self._database.execute("SELECT id FROM runs WHERE result IS NULL")]

    def keep(self, result: Result[Any]) -> None:
        data = result.model_dump_json(exclude_defaults=True, exclude={"rounds": {"__all__": {"draft"}}})
        with self._database:
            self._database.execute(
                "REPLACE INTO runs VALUES (?, ?, ?, ?, ?)", (result.id, time.time(), result.exit, result.score, data)
            )

    def result(self, run_id: str) -> Result[Any] | None:
        found = self._database.execute("SELECT result FROM runs WHERE id = ?", (run_id,)).fetchone()
        return Result.model_validate_json(found[0]) if found and found[0] else None

    def forget(self, run_ids: Iterable[str], before: float = 0) -> None:
        with self._database:
            self._database.executemany("DELETE FROM runs WHERE id = ?", ((id,) for id in run_ids))
            self._database.execute("DELETE FROM runs WHERE result IS NOT NULL AND changed < ?", (before,))

    def outline(self) -> tuple[int, set[str | None], float | None]:
        """The number of rows, their exits and their mean score."""
        joined = "FROM rows LEFT JOIN runs ON run = id"
        exits = self._database.execute(f"SELECT DISTINCT iif(problem IS NULL, exit, 'error') {joined}")
        count, score = self._database.execute(f"SELECT count(*), round(avg(score), 1) {joined}").fetchone()
        return count, {exit for (exit,) in exits}, score

    def batch(self) -> BatchResult:
        batch = BatchResult.model_validate(self.fact("batch") | {"halted": self.fact("halted")})
        query = "SELECT line, cells, run, problem, result FROM rows LEFT JOIN runs ON run = id ORDER BY rows.rowid"
        for line, cells, run, problem, data in self._database.execute(query):
            result: Result[Any] = (
                Result.model_validate_json(data)
                if data
                else Result(id=run, exit="error" if problem else None, error=problem)
            )
            batch.rows.append(BatchRow(line=line, values=json.loads(cells), result=result))
        return batch
