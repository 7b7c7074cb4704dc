"""What this computer remembers about runs. History never says where a run's code is, because input is not trusted."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from redraft.system import folders

_TABLE = """CREATE TABLE IF NOT EXISTS runs (
    id TEXT PRIMARY KEY,
    file TEXT NOT NULL,  -- The job file, or '' for a job given as flags.
    fingerprint TEXT UNIQUE  -- NULL once the run is known to have finished.
)"""


def reserve(id: str, file: Path | None, fingerprint: str | None = None) -> str:
    """Record a run about to start. If one with this fingerprint is unfinished, returns its ID instead."""
    with _database() as database:
        database.execute("INSERT OR IGNORE INTO runs VALUES (?, ?, ?)", (id, str(file or ""), fingerprint))
        database.execute(
            "UPDATE runs SET file = ? WHERE fingerprint = ?", (str(file or ""), fingerprint)
        )  # It may move.
        found = database.execute("SELECT id FROM runs WHERE fingerprint = ?", (fingerprint,)).fetchone()
    return str(found[0]) if found else id


def unfinished(file: Path | None, fingerprint: str) -> list[str]:
    """The runs of this file, or of this fingerprint wherever its file was, that may be unfinished."""
    query = "SELECT id FROM runs WHERE fingerprint = ? OR (fingerprint IS NOT NULL AND file = ?)"
    with _database() as database:
        return [id for (id,) in database.execute(query, (fingerprint, str(file or "")))]


def job_file(id: str) -> Path | None:
    with _database() as database:
        found = database.execute("SELECT file FROM runs WHERE id = ?", (id,)).fetchone()
    return Path(found[0]) if found and found[0] else None


def mark_finished(id: str) -> None:
    with _database() as database:
        database.execute("UPDATE runs SET fingerprint = NULL WHERE id = ?", (id,))


def forget(ids: list[str]) -> None:
    with _database() as database:
        database.executemany("DELETE FROM runs WHERE id = ?", [(id,) for id in ids])


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    with closing(sqlite3.connect(folders.home() / "records.db", timeout=30)) as database, database:
        database.execute(_TABLE)
        yield database
