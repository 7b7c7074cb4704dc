"""What the activities of the `Batch` workflow bring back."""

from typing import Any

from pydantic import Field

from redraft.core.batch.rows import Row, RowResult, RowRun
from redraft.core.schema import Record


class RowPage(Record):
    rows: list[Row] = Field(default_factory=list)


class FoundRun(Record):
    run: RowRun | None = None
    """Without its drafts and verdicts. None if there is no such run."""
    state: dict[str, Any] | None = None
    """The state to go on from, without its job. None if the run's job was invalid."""


class EndedRuns(Record):
    results: list[RowResult] = Field(default_factory=list)
    """Without drafts and rounds."""
