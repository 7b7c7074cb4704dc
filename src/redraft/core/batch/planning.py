"""From a batch's table and what its runs have done so far to the rows that are left to run."""

from collections.abc import Mapping

from redraft.core.batch.budget import Amounts, Budget
from redraft.core.batch.queue import RowQueue
from redraft.core.batch.result import Progress
from redraft.core.batch.rows import Row, RowRun, is_finished
from redraft.core.batch.schedule import Options, Schedule
from redraft.core.batch.table import BatchTable
from redraft.core.job import Job
from redraft.core.result import Result
from redraft.core.usage import Usage


def make_schedule(
    table: BatchTable, options: Options, job: Job, runs: Mapping[str, RowRun], largest_call: Amounts
) -> tuple[list[Row], Schedule]:
    """Rows that have begun go first. Those that failed before go last, or they could bar the way."""
    wanted = {row.run for row in table.rows[: options.limit]}
    progress = Progress(total=len(table.runs), bad_rows=sum(1 for row in table.rows if row.problem))
    budget = Budget.of(options.budget, largest_call)
    begun, new, failed = list[Row](), list[Row](), list[Row]()
    for id, source in {row.run: row for row in table.rows if row.run}.items():
        run = runs.get(id)
        if run:
            budget.charge(run.result.usage, Usage(), is_typical=run.result.exit not in (None, "error"))
        if id not in wanted or (run and is_finished(run, job)):
            progress.add(run.result if run else Result(id=id))
            continue
        row = Row(run=id, variables=source.variables, start=source.start)
        if run is None:
            new.append(row)
        else:
            row.spent = run.result.usage
            (failed if run.result.exit == "error" else begun).append(row)
    rows = begun + new + failed
    queue = RowQueue(rows=len(rows), first_retry=len(rows) - len(failed))
    return rows, Schedule(queue=queue, budget=budget, progress=progress)
