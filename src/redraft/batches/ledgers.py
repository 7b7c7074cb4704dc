"""Reading the batches of format 1, each of which is a SQLite file under REDRAFT_HOME with no workflow.

A ledger is only read. Once its batch has been run again, its workflow speaks for it.
"""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from redraft.batches.setup import BatchSetup
from redraft.client.starting import fingerprint
from redraft.core.batch.result import BatchResult
from redraft.core.batch.rows import RowRun
from redraft.core.batch.schedule import Options
from redraft.core.batch.table import BatchTable, TableRow
from redraft.core.drafts import digest
from redraft.core.names import row_prefix
from redraft.core.template import JobTemplate
from redraft.system import folders


class Format1Code(NamedTuple):
    """A job's code as a ledger knew it, which left out the helpers that it imports."""

    digest: str
    helpers_edited: float = 0
    """When the latest was, in seconds since 1970."""


@dataclass(frozen=True)
class Ledger:
    path: Path

    @classmethod
    def find(cls, batch_id: str) -> "Ledger | None":
        ledger = cls(_folder() / f"{digest(batch_id)}.db")
        return ledger if ledger.path.exists() and ledger.fact("batch") else None

    @classmethod
    def all(cls) -> list["Ledger"]:
        return [ledger for ledger in map(cls, _folder().glob("*.db")) if ledger.fact("batch")]

    @property
    def about(self) -> BatchResult:
        return BatchResult.load(self.fact("batch"))

    def fact(self, name: str) -> Any:
        found = self._query("SELECT value FROM facts WHERE name = ?", name)
        return json.loads(found[0][0]) if found else None

    def setup(self) -> BatchSetup:
        """Its rows have no keys and no variables, so it can be read but not run."""
        about, call = self.about, self.fact("call") or {}
        rows = [
            TableRow(line=line, cells=json.loads(cells), run=run, problem=problem)
            for line, cells, run, problem in self._query("SELECT line, cells, run, problem FROM rows ORDER BY rowid")
        ]
        table = BatchTable(about=about, rows=rows, is_fresh=bool(self.fact("salt")))
        budget = {"usd": call.get("budget_usd"), "tokens": call.get("budget_tokens")}
        options = Options.load({"budget": budget, "limit": call.get("limit")})
        return BatchSetup(about.id, JobTemplate(fields=about.job), table, options, call.get("task_queue"))

    def ended_runs(self) -> Iterator[RowRun]:
        limits = self.about.job.get("limits", {})
        for result, changed in self._query("SELECT result, changed FROM runs WHERE result IS NOT NULL"):
            yield RowRun.load({"result": json.loads(result), "limits": limits, "ended": changed})

    def open_runs(self) -> set[str]:
        return {id for (id,) in self._query("SELECT id FROM runs WHERE result IS NULL")}

    def runs_by_key(self, setup: BatchSetup, code: Format1Code) -> dict[str, str]:
        """The runs that it has of these rows. Their IDs were made from the whole job, when it stops included."""
        if code.helpers_edited > self.fact("changed"):
            return {}
        started = {id for (id,) in self._query("SELECT id FROM runs")}
        prefix, salt, stopping = row_prefix(self.about.id), self.fact("salt"), self.setup().stopping
        found, copies = {}, Counter[str]()
        for row in setup.table.rows:
            if row.key:
                job = fingerprint(setup.job_for(row).model_copy(update=stopping))
                copies[job] += 1
                found[row.key] = prefix + digest([job, code.digest, copies[job], salt])
        return {key: run for key, run in found.items() if run in started}

    def forget(self, run_ids: Iterable[str]) -> None:
        with closing(sqlite3.connect(self.path, timeout=30)) as database, database:
            database.execute("PRAGMA secure_delete = ON")
            database.executemany("DELETE FROM runs WHERE id = ?", ((id,) for id in run_ids))

    def remove(self) -> None:
        for suffix in (".db", ".db-wal", ".db-shm"):
            self.path.with_suffix(suffix).unlink(missing_ok=True)

    def _query(self, query: str, *values: Any) -> list[Any]:
        with closing(sqlite3.connect(self.path, timeout=30)) as database:
            return database.execute(query, values).fetchall()


def _folder() -> Path:
    return folders.home() / "batches"
