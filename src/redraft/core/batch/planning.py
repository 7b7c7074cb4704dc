"""From a batch's table and what its runs have done so far to the rows that are left to run."""

from collections.abc import Mapping
from enum import IntEnum, auto

from redraft.core.batch.budget import Amounts, Budget
from redraft.core.batch.queue import RowQueue
from redraft.core.batch.result import Progress
from redraft.core.batch.rows import Row, RowRun, is_finished
from redraft.core.batch.schedule import Options, Schedule
from redraft.core.batch.table import BatchTable
from redraft.core.job import Job
from redraft.core.result import Result
from redraft.core.usage import Usage


class Stage(IntEnum):
    """How far a row has come, in the order in which rows go."""

    OPEN = auto()
    FREE = auto()
    """It only has to be copied, or to be declared a pass under a lower bar."""
    BEGUN = auto()
    NEW = auto()
    FAILED = auto()
    """Last, or rows that always fail could bar the way."""


def make_schedule(
    table: BatchTable, options: Options, job: Job, runs: Mapping[str, RowRun], largest_call: Amounts
) -> tuple[list[Row], Schedule]:
    """`runs` has those of the rows' runs and seeds that exist."""
    within_limit = {row.run for row in table.rows[: options.limit]}
    progress = Progress(total=len(table.runs), bad_rows=sum(1 for row in table.rows if row.problem))
    budget = Budget.of(options.budget, largest_call)
    stages: dict[Stage, list[Row]] = {stage: [] for stage in Stage}
    for id, source in {row.run: row for row in table.rows if row.run}.items():
        own = runs.get(id)
        run = own or runs.get(source.seed or "")
        if run:
            budget.charge(run.result.usage, Usage(), is_typical=run.result.exit not in (None, "error"))
        stage = _stage(run, job, is_own=own is not None)
        is_free_copy = stage == Stage.FREE and own is None
        if stage is None or not (id in within_limit or is_free_copy):
            progress.add(own.result if own else Result(id=id))
            continue
        row = Row(run=id, variables=source.variables, start=source.start, correction=source.correction)
        if run:
            row.spent = run.result.usage
            row.seed = None if own else source.seed
        stages[stage].append(row)
    rows = [row for stage in Stage for row in stages[stage]]
    first_paid = len(stages[Stage.OPEN]) + len(stages[Stage.FREE])
    queue = RowQueue(rows=len(rows), first_paid=first_paid, first_retry=len(rows) - len(stages[Stage.FAILED]))
    schedule = Schedule(queue=queue, budget=budget, progress=progress)
    for row in stages[Stage.OPEN]:
        schedule.open[schedule.start_row()] = row.run
    return rows, schedule


def _stage(run: RowRun | None, job: Job, *, is_own: bool) -> Stage | None:
    """None if there is nothing to do."""
    if run is None:
        return Stage.NEW
    if is_own and run.ended is None:
        return Stage.OPEN
    if is_finished(run, job):
        return None if is_own else Stage.FREE
    if run.result.would_pass(job.pass_mark):
        return Stage.FREE
    return Stage.FAILED if run.result.exit == "error" else Stage.BEGUN
