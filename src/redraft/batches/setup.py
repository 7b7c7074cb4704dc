"""A batch as a client holds it, before it starts or after it has been read back."""

from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from redraft.client.session import HOSTED_PREFIX
from redraft.core.batch.result import BatchResult, BatchRow
from redraft.core.batch.rows import STOPPING_KEYS, RowRun
from redraft.core.batch.schedule import Options
from redraft.core.batch.table import BatchTable, TableRow
from redraft.core.drafts import clip, digest
from redraft.core.job import Job
from redraft.core.names import context_page
from redraft.core.result import Result
from redraft.core.template import JobTemplate
from redraft.core.usage import Usage


@dataclass
class BatchSetup:
    id: str
    job: JobTemplate
    table: BatchTable
    options: Options = field(default_factory=Options)
    task_queue: str | None = None
    """That of the standing workers. None if a command hosts the work."""
    family: str | None = None
    """Batches of one family have the same job, and copy each other's runs of equal rows. None stands alone."""
    context: dict[str, str] = field(default_factory=dict)
    """The job has only its digest. A batch that was read back has none of it until it is resumed."""

    @property
    def queue(self) -> str:
        return self.task_queue or HOSTED_PREFIX + digest(self.id)

    @cached_property
    def first_job(self) -> Job:
        """Rows differ only in their text, so this one speaks for all on models, code and when to stop."""
        return self.job_for(next(row for row in self.table.rows if not row.problem))

    @property
    def context_page(self) -> str | None:
        stored = self.job.fields.get("stored_context")
        return context_page(self.id, stored) if stored else None

    @property
    def strictest_job(self) -> Job:
        """The first job under the batch's budget, which like any `usd` limit needs known prices."""
        budget = self.options.budget
        return self.first_job.model_copy(update={"limits": budget}) if budget.usd else self.first_job

    @property
    def rows_to_run(self) -> list[TableRow]:
        """One for each run, within the limit."""
        return list({row.run: row for row in self.table.rows[: self.options.limit] if row.run}.values())

    @property
    def stopping(self) -> dict[str, Any]:
        """The job's bar, cap and limits."""
        job = Job.load({key: value for key, value in self.job.fields.items() if key in STOPPING_KEYS})
        return {key: getattr(job, key) for key in STOPPING_KEYS}

    def job_for(self, row: TableRow) -> Job:
        return self.job.stored_job(row.variables, row.start)


@dataclass
class BatchState:
    """A batch's rows with their runs, at one moment."""

    table: BatchTable
    runs: dict[str, RowRun]
    halted: str | None
    spent_before: Usage | None = None
    """By these runs, when the command that has just worked on them began. None if it ran nothing."""

    @property
    def spent_now(self) -> Usage:
        return Usage() if self.spent_before is None else spent_by(self.runs) - self.spent_before

    def result_of(self, row: TableRow) -> Result[Any]:
        if row.problem:
            return Result(id="", exit="error", error=row.problem)
        if run := self.runs.get(row.run):
            return run.result
        return Result(id=row.run)

    def result(self) -> BatchResult:
        rows = [BatchRow(line=row.line, values=row.cells, result=self.result_of(row)) for row in self.table.rows]
        return self.table.about.model_copy(update={"rows": rows, "halted": self.halted})


def spent_by(runs: dict[str, RowRun]) -> Usage:
    return sum((run.result.usage for run in runs.values()), Usage())


def describe(id: str, template: JobTemplate, first: Job, columns: list[str], source: str) -> BatchResult:
    """What pages say of the batch as a whole: its job's words, with no variable filled in."""
    words = Job.load({key: template.fields[key] for key in ("task", "musts", "qualities") if key in template.fields})
    return BatchResult(
        id=id,
        title=clip(" ".join(words.task[:400].split()), 80) or source,
        started=datetime.now(UTC),
        job=template.fields | {"models": first.models.model_dump(exclude_defaults=True)},
        bar=first.pass_mark,
        scale=first.scale,
        criteria=[criterion.text for criterion in words.criteria],
        columns=columns,
    )


def family_of(about: BatchResult, *more: Any) -> str:
    fields = about.model_dump(mode="json", include={"job"})["job"]
    return digest([{key: value for key, value in fields.items() if key not in (*STOPPING_KEYS, "variables")}, *more])
