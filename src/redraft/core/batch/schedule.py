"""The state of the `Batch` workflow, and its decisions. Neither grows with the number of rows."""

from typing import Any

from pydantic import Field

from redraft.core.batch import BUDGET_SPENT, CONCURRENCY
from redraft.core.batch.budget import Budget
from redraft.core.batch.queue import RowQueue
from redraft.core.batch.result import Progress
from redraft.core.batch.rows import Row, RowResult, must_go_on
from redraft.core.choosing import learn_from_row
from redraft.core.job import Job, Limits
from redraft.core.payoffs import Payoffs
from redraft.core.schema import Record
from redraft.core.template import JobTemplate
from redraft.core.usage import Usage

MAX_CONCURRENCY = 1000
"""Temporal allows a workflow 2,000 open children."""
MOST_STARTS_AT_ONCE = 50
"""More would overflow the events that a server buffers for a busy workflow."""
HISTORY_HEADROOM = 16 * 1024 * 1024
"""What the rows being started may still add to a history once it is time for a new one."""


def starts_at_once(largest_start_bytes: int) -> int:
    """A row is in history twice: as it is read, and as it is started."""
    return max(1, min(MOST_STARTS_AT_ONCE, HISTORY_HEADROOM // (2 * largest_start_bytes)))


class Options(Record):
    """How a batch is run, apart from its job and its rows."""

    concurrency: int = CONCURRENCY
    budget: Limits = Field(default_factory=Limits)
    limit: int | None = None
    """Only this many rows, from the top, are run."""


class BatchPlan(Record):
    """What the workflow is asked to do. The rows are too large for one payload, so they are stored in pages."""

    job: JobTemplate
    options: Options = Field(default_factory=Options)
    row_pages: list[str] = Field(default_factory=list)
    """The pages of the rows to be run."""
    page_starts: list[int] = Field(default_factory=list)
    """The position of the first row in each."""
    starts_at_once: int = MOST_STARTS_AT_ONCE
    """Fewer for large rows. Each start adds to history, which cannot continue as new until they are through."""
    table_pages: list[str] = Field(default_factory=list)
    """The pages of the whole table, which only clients read."""
    digest: str = ""
    """Of the table and the options."""


class Schedule(Record):
    queue: RowQueue
    budget: Budget
    progress: Progress
    open: dict[int, str | None] = Field(default_factory=dict)
    """The rows that have been taken, by position, with the ID of each one's run once that is under way."""
    counted: dict[int, Usage] = Field(default_factory=dict)
    """What the budget has been charged for the rows that are open or were put back, where that is anything."""
    error: str | None = None
    """The latest."""
    stopped: bool = False
    payoffs: Payoffs = Field(default_factory=Payoffs)
    """What editing and writing afresh have brought the rows so far."""

    @property
    def can_start(self) -> bool:
        is_affordable = self.queue.next_is_free or self.budget.has_room
        return not self.stopped and is_affordable and self.queue.can_take(len(self.open))

    @property
    def is_over(self) -> bool:
        return not self.open and not self.can_start

    @property
    def halted(self) -> str | None:
        """Once the batch has ended, why rows were left unfinished."""
        if self.queue.is_empty and not self.open:
            return None
        if self.stopped:
            return "a person stopped the batch"
        if self.queue.has_given_up:
            return f"rows from all over the input failed: {self.error}"
        return BUDGET_SPENT

    def start_row(self) -> int:
        is_free = self.queue.next_is_free
        position = self.queue.take()
        self.open[position] = None
        self.budget.allow(position, nothing=is_free)
        return position

    @property
    def starting(self) -> int:
        """The open rows whose runs are not yet under way."""
        return sum(run is None for run in self.open.values())

    def has_run(self, position: int, row: Row) -> bool:
        """Whether the row is known to have a run or a seed."""
        return position in self.counted or row.spent is not None

    def advice_for(self, position: int) -> dict[str, Any]:
        """The fields of a row's `State` that tell it what has paid so far."""
        if not self.payoffs.kinds:
            return {}
        return {"batch_payoffs": self.payoffs.model_dump(), "batch_position": position}

    def note_under_way(self, position: int, row: Row) -> None:
        self.open[position] = row.run
        if row.spent is not None:
            self.counted.setdefault(position, row.spent)

    def end_row(self, position: int, result: RowResult, job: Job) -> None:
        """`job` has its own limits, and not those that the budget lowered."""
        failed = result.exit == "error"
        self.budget.release(position)
        self.budget.charge(result.usage, self.counted.get(position, Usage()), is_typical=not failed)
        self.queue.record(position, failed=failed)
        self.error = result.error or self.error
        learn_from_row(self.payoffs, result.payoffs)
        del self.open[position]
        if must_go_on(result, job):
            self.counted[position] = result.usage
            self.queue.put_back(position)
        else:
            self.counted.pop(position, None)
            self.progress.add(result)
