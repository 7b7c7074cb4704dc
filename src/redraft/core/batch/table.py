"""All that the cluster keeps about a batch besides its runs."""

from typing import Any

from pydantic import Field

from redraft.core.batch.result import BatchResult
from redraft.core.batch.rows import Correction
from redraft.core.drafts import Draft
from redraft.core.schema import Record


class TableRow(Record):
    line: int
    """Where the row starts in its file."""
    cells: dict[str, Any] = Field(default_factory=dict)
    problem: str | None = None
    """Why the row cannot be run. Such a row has none of the rest."""
    variables: dict[str, str] = Field(default_factory=dict)
    start: Draft = None
    key: str = ""
    """Made from what the row asks for, and not from its place, which edits to the file would move."""
    task_digest: str = ""
    """Of its task and its start. A person's acceptance holds for as long as this stays the same."""
    run: str = ""
    seed: str | None = None
    """The run of an equal row in another batch. Its own run begins as a copy of that."""
    correction: Correction | None = None


class BatchTable(Record):
    about: BatchResult
    """Without rows."""
    rows: list[TableRow] = Field(default_factory=list)
    former_runs: dict[str, str] = Field(default_factory=dict)
    """Of rows that have been removed, by key, in case they come back. An ID that the key itself gives is left out."""
    is_fresh: bool = False
    """The rows were given new runs on purpose."""
    details: dict[str, Any] = Field(default_factory=dict)
    """What a calibration adds."""

    @property
    def runs(self) -> list[str]:
        return list(dict.fromkeys(row.run for row in self.rows if row.run))

    @property
    def seeds(self) -> dict[str, str]:
        """By key."""
        return {row.key: row.seed for row in self.rows if row.seed}

    @property
    def runs_by_key(self) -> dict[str, str]:
        return self.former_runs | {row.key: row.run for row in self.rows if row.key}
