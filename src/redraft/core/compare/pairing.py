"""Finding each row in both batches, by its cells and never by its place."""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from redraft.core.batch.result import BatchResult, BatchRow
from redraft.core.drafts import as_text
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.result import Round, unaided, unaided_best
from redraft.core.usage import Usage

Cells = tuple[str, ...]


@dataclass
class Outcome:
    """A row, as its own batch's job judges it."""

    row: BatchRow
    job: Job

    @property
    def is_unfinished(self) -> bool:
        """A row that a person or the batch's budget cut short does not show what its job can do."""
        result = self.row.result
        if self.was_reviewed and self.best is None:
            return True
        if result.exit == "budget":
            return not result.usage.exhausts(self.job.limits)
        return result.exit in (None, "stopped")

    @property
    def is_error(self) -> bool:
        return self.row.result.exit == "error"

    @property
    def passed(self) -> bool:
        """By its draft and not its exit, since a person's acceptance is not the job's doing."""
        return not self.is_error and self.best is not None and self.best.passes(self.job.pass_mark)

    @property
    def score(self) -> float | None:
        return self.best.score if self.best else None

    @cached_property
    def best(self) -> Round | None:
        return unaided_best(self.row.result.rounds)

    @property
    def was_reviewed(self) -> bool:
        return len(self._unaided) < len(self.row.result.rounds)

    @property
    def usage(self) -> Usage:
        if not self.was_reviewed:
            return self.row.result.usage
        return sum((round.usage for round in self._unaided if round.usage), Usage())

    @cached_property
    def _unaided(self) -> list[Round]:
        return unaided(self.row.result.rounds)


class Pair(NamedTuple):
    """A row's copies on each side. They share its difficulty, so together they are one observation."""

    cells: Cells
    before: list[Outcome]
    after: list[Outcome]


def job_of(batch: BatchResult) -> Job:
    """With its variables not filled in."""
    return Job.load(batch.job | {"bar": batch.bar, "scale": batch.scale})


def shared_columns(before: BatchResult, after: BatchResult) -> list[str]:
    if columns := [name for name in before.columns if name in after.columns]:
        return columns
    raise InputError(
        f"the batches have no column in common, so their rows cannot be paired: '{before.id}' has "
        f"{', '.join(before.columns)}, and '{after.id}' has {', '.join(after.columns)}"
    )


def shared_rows(before: BatchResult, after: BatchResult, columns: list[str]) -> list[Pair]:
    old, new = _by_cells(before, columns), _by_cells(after, columns)
    if shared := sorted(old.keys() & new.keys()):
        return [Pair(cells, old[cells], new[cells]) for cells in shared]
    apart = [name for name in columns if _by_cells(before, [name]).keys().isdisjoint(_by_cells(after, [name]))]
    hint = f", and no value of {' or '.join(map(repr, apart))} is in both" if apart else ""
    raise InputError(
        f"the batches have no row in common. Rows are paired by their cells in {', '.join(columns)}{hint}. "
        "Run both jobs on the same rows"
    )


def finished(pairs: list[Pair], *, with_errors: bool = False) -> list[Pair]:
    """The rows that have a result on both sides."""

    def usable(copies: list[Outcome]) -> list[Outcome]:
        ended = [copy for copy in copies if not copy.is_unfinished]
        return ended if with_errors else [copy for copy in ended if not copy.is_error]

    trimmed = (Pair(pair.cells, usable(pair.before), usable(pair.after)) for pair in pairs)
    return [pair for pair in trimmed if pair.before and pair.after]


def _by_cells(batch: BatchResult, columns: list[str]) -> dict[Cells, list[Outcome]]:
    job, groups = job_of(batch), defaultdict(list)
    for row in batch.rows:
        groups[tuple(_cell(row.values.get(name)) for name in columns)].append(Outcome(row, job))
    return groups


def _cell(value: Any) -> str:
    """As text, so that a row of a CSV file equals the same row in JSON."""
    return "" if value is None else as_text(value).strip()
