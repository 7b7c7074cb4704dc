"""How a batch stands."""

from collections import Counter
from datetime import datetime
from typing import Any

from pydantic import Field

from redraft.core.result import Result, exit_status
from redraft.core.schema import Record
from redraft.core.usage import Usage


class BatchRow(Record):
    line: int
    """Where the row starts in its file."""
    values: dict[str, Any]
    """The row's cells, as typed."""
    result: Result[Any]
    """Its rounds have no drafts: `show(result.id)` has them. A bad row has the exit `error` and an empty ID, and a
    row that is not finished has no exit."""


class BatchResult(Record):
    id: str
    title: str
    started: datetime
    job: dict[str, Any]
    """The job with its variables not filled in."""
    bar: float | None
    scale: float
    criteria: list[str]
    """The musts and then the qualities, not filled in, in the order of each round's verdicts."""
    columns: list[str]
    rows: list[BatchRow] = Field(default_factory=list)
    halted: str | None = None
    """Why rows were left unfinished: the budget, or an error common to all."""

    @property
    def usage(self) -> Usage:
        return sum((row.result.usage for row in self.rows), Usage())

    @property
    def exits(self) -> Counter[str]:
        return Counter(row.result.exit or "unfinished" for row in self.rows)

    @property
    def passed(self) -> bool:
        return self.status == 0

    @property
    def status(self) -> int:
        """The worst exit status among the rows."""
        statuses = {exit_status(row.result.exit) for row in self.rows}
        return 1 if 1 in statuses else max(statuses, default=0)
