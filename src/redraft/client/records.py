"""What this computer remembers. It is a cache: the cluster holds the work itself.

History never says where a run's code is, because a workflow's input is not trusted. So job files are noted here.
"""

import json
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_json

from redraft.core.batch.rows import RowRun
from redraft.core.names import batch_of, row_prefix
from redraft.system import folders

_TABLES = """
PRAGMA synchronous = NORMAL;
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY,
    file TEXT NOT NULL,  -- The job file, or '' for a job given as flags.
    fingerprint TEXT UNIQUE  -- NULL once the run is known to have finished.
);
CREATE TABLE IF NOT EXISTS commands (batch TEXT PRIMARY KEY, command TEXT NOT NULL);
CREATE TABLE IF NOT EXISTS row_runs (id TEXT, cluster TEXT, run TEXT NOT NULL, PRIMARY KEY (id, cluster));
CREATE TABLE IF NOT EXISTS row_starts (  -- When each row's latest execution began, as the cluster's list last had it.
    batch TEXT, cluster TEXT, id TEXT, started REAL NOT NULL, PRIMARY KEY (batch, id, cluster)
) WITHOUT ROWID;
"""


def reserve(id: str, file: Path | None, fingerprint: str | None = None, former: str | None = None) -> str:
    """Record work about to start. If some with this fingerprint, or its `former` one, is open, returns its ID."""
    with _database() as database:
        database.execute("UPDATE OR IGNORE runs SET fingerprint = ? WHERE fingerprint = ?", (fingerprint, former))
        database.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?)", (id, str(file or ""), fingerprint))
        found = database.execute("SELECT id FROM runs WHERE fingerprint = ?", (fingerprint,)).fetchone()
        id = found[0] if found else id
        database.execute("UPDATE runs SET file = ? WHERE id = ?", (str(file or ""), id))  # It may have moved.
    return id


def unfinished(file: Path | None, fingerprints: tuple[str, str]) -> list[str]:
    """The runs of this file, or of these fingerprints wherever their file was, that may be unfinished."""
    query = "SELECT id FROM runs WHERE fingerprint IN (?, ?) OR (fingerprint IS NOT NULL AND file = ?)"
    with _database() as database:
        return [id for (id,) in database.execute(query, (*fingerprints, str(file or "")))]


def job_file(id: str) -> Path | None:
    with _database() as database:
        found = database.execute("SELECT file FROM runs WHERE id = ?", (id,)).fetchone()
    return Path(found[0]) if found and found[0] else None


def mark_finished(id: str) -> None:
    with _database() as database:
        database.execute("UPDATE runs SET fingerprint = NULL WHERE id = ?", (id,))


def note_command(batch_id: str, command: dict[str, Any]) -> None:
    with _database() as database:
        database.execute("REPLACE INTO commands VALUES (?, ?)", (batch_id, to_json(command).decode()))


def last_command(batch_id: str) -> dict[str, Any] | None:
    with _database() as database:
        found = database.execute("SELECT command FROM commands WHERE batch = ?", (batch_id,)).fetchone()
    return json.loads(found[0]) if found else None


def forget(ids: Iterable[str]) -> None:
    keys = [(id,) for id in ids]
    with _database() as database:
        database.executemany("DELETE FROM runs WHERE id = ?", keys)
        database.executemany("DELETE FROM commands WHERE batch = ?", keys)
        database.executemany("DELETE FROM row_runs WHERE id = ?", keys)


def forget_starts(ids: Iterable[str]) -> None:
    """Of runs that have been deleted."""
    with _database() as database:
        database.executemany("DELETE FROM row_starts WHERE batch = ? AND id = ?", [(batch_of(id), id) for id in ids])


def forget_rows_of(batch_id: str) -> None:
    """Even those that the cluster no longer has."""
    prefix = row_prefix(batch_id)
    with _database() as database:
        database.execute("DELETE FROM row_runs WHERE substr(id, 1, ?) = ?", (len(prefix), prefix))
        database.execute("DELETE FROM row_starts WHERE batch = ?", (batch_id,))


def row_starts(batch_id: str, cluster: str) -> dict[str, float]:
    with _database() as database:
        query = "SELECT id, started FROM row_starts WHERE batch = ? AND cluster = ?"
        return dict(database.execute(query, (batch_id, cluster)))


def note_row_starts(batch_id: str, cluster: str, starts: dict[str, float], *, is_all: bool) -> None:
    with _database() as database:
        if is_all:
            database.execute("DELETE FROM row_starts WHERE batch = ? AND cluster = ?", (batch_id, cluster))
        entries = ((batch_id, cluster, *entry) for entry in starts.items())
        database.executemany("REPLACE INTO row_starts VALUES (?, ?, ?, ?)", entries)


class RowCopies:
    """Copies of rows' runs that have ended, so that a batch need not read each one's history again."""

    WRITE_EVERY = 100
    """Each write waits for the disk, and a lost copy is only read again."""

    def __init__(self, cluster: str) -> None:
        self._cluster = cluster
        self._unwritten: list[tuple[str, str, str]] = []

    def get(self, ids: Iterable[str]) -> Iterator[RowRun]:
        self.write()
        with _database() as database:
            for id in ids:
                query = "SELECT run FROM row_runs WHERE id = ? AND cluster = ?"
                if found := database.execute(query, (id, self._cluster)).fetchone():
                    yield RowRun.load_json(found[0])

    def keep(self, run: RowRun) -> None:
        if run.ended is not None:
            self._unwritten.append((run.result.id, self._cluster, run.model_dump_json(exclude_defaults=True)))
        if len(self._unwritten) >= self.WRITE_EVERY:
            self.write()

    def write(self) -> None:
        with _database() as database:
            database.executemany("REPLACE INTO row_runs VALUES (?, ?, ?)", self._unwritten)
        self._unwritten.clear()


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(folders.home() / "records.db", timeout=30)) as database:
        database.executescript(_TABLES)
        with database:
            yield database
