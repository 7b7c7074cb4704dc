"""How a batch stands."""

from collections import Counter
from datetime import datetime
from typing import Any, get_args

from pydantic import Field

from redraft.core.result import Exit, Result, exit_status
from redraft.core.schema import Record
from redraft.core.usage import Usage


class Progress(Record):
    """How far a batch has come. Rows that an earlier command finished count too."""

    total: int
    """The rows that can be run."""
    bad_rows: int = 0
    exits: dict[str, int] = Field(default_factory=dict)
    scored: int = 0
    score_sum: float = 0
    usage: Usage = Field(default_factory=Usage)

    @property
    def done(self) -> int:
        return sum(self.exits.values())

    @property
    def passed(self) -> int:
        return sum(rows for exit, rows in self.exits.items() if exit_status(exit) == 0)

    @property
    def errors(self) -> int:
        return self.exits.get("error", 0)

    @property
    def mean_score(self) -> float | None:
        return round(self.score_sum / self.scored, 1) if self.scored else None

    @property
    def worst_exit(self) -> str:
        if self.done < self.total or "unfinished" in self.exits:
            return "unfinished"
        if self.bad_rows:
            return "error"
        return max(self.exits, key=get_args(Exit).index)

    def add(self, result: Result[Any]) -> None:
        exit = result.exit or "unfinished"
        self.exits[exit] = self.exits.get(exit, 0) + 1
        self.usage += result.usage
        if result.score is not None:
            self.scored += 1
            self.score_sum += result.score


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
    is_folder: bool = False
    """Each row is a file, with the cells `name` and `text`."""
    review: bool = False
    """No row has passed until a person accepts it."""
    rows: list[BatchRow] = Field(default_factory=list)
    halted: str | None = None
    """Why rows were left unfinished: the budget, an error common to all, or a person."""

    @property
    def usage(self) -> Usage:
        return sum((row.result.usage for row in self.rows), Usage())

    @property
    def exits(self) -> Counter[str]:
        return Counter(row.result.exit or "unfinished" for row in self.rows)

    def needs_person(self, result: Result[Any]) -> bool:
        """Whether the row's run has ended, and is not yet good enough."""
        is_good = result.exit == "accepted" if self.review else result.passed
        return bool(result.id and result.exit) and not is_good

    @property
    def to_review(self) -> list[BatchRow]:
        return [row for row in self.rows if self.needs_person(row.result)]

    @property
    def passed(self) -> bool:
        return self.status == 0

    @property
    def status(self) -> int:
        """The worst exit status among the rows."""
        statuses = {exit_status(row.result.exit) for row in self.rows}
        if 1 in statuses:
            return 1
        return 3 if self.to_review else max(statuses, default=0)
