"""One row of a batch: what it asks for, and whether its run has done that."""

from typing import Any

from pydantic import Field

from redraft.core.drafts import Draft, digest
from redraft.core.job import Job, Limits
from redraft.core.payoffs import Payoffs
from redraft.core.result import Result
from redraft.core.schema import Record
from redraft.core.state import Terms
from redraft.core.usage import Usage

STOPPING_KEYS = {"bar", "max_rounds", "limits"}
"""The keys of a job that only say when to stop. They are no part of what a row asks for."""


class Correction(Record):
    """What a person wrote or accepted under an earlier job. The row's new run checks it, and does not edit it."""

    draft: Draft
    terms: Terms

    @property
    def as_state(self) -> dict[str, Any]:
        return {"replacement": self.draft, "replacement_terms": self.terms.model_dump()}


class Row(Record):
    """A row to be run."""

    run: str
    """The ID of its run."""
    variables: dict[str, str] = Field(default_factory=dict)
    start: Draft = None
    spent: Usage | None = None
    """What its run, or else its seed, had spent when the batch was planned. None if it had neither."""
    seed: str | None = None
    correction: Correction | None = None


class RowResult(Result[Any]):
    """A run's result as its batch gets it."""

    payoffs: Payoffs = Field(default_factory=Payoffs)


class RowRun(Record):
    """How a row's run stands."""

    result: Result[Any]
    """A run that was set aside by its batch has no exit."""
    limits: Limits = Field(default_factory=Limits)
    """Those that it last ran under."""
    ended: float | None = None
    """When, in seconds since 1970 by the server's clock. None while it is open."""


def content_of(job: Job) -> str:
    """The same for two jobs that differ only in when they stop."""
    return digest(job.model_dump(mode="json", exclude_defaults=True, exclude=STOPPING_KEYS))


def is_finished(run: RowRun, job: Job) -> bool:
    """Whether the run would end as it did under this job's bar, cap and limits. If not, it should go on."""
    result = run.result
    if result.exit in ("accepted", "stopped"):
        return True
    if result.would_pass(job.pass_mark):
        return result.exit == "cleared_bar"
    match result.exit:
        case "max_rounds":
            return len(result.rounds) > job.max_rounds or (result.best is not None and result.best.held)
        case "budget":
            return result.usage.exhausts(job.limits)
        case "stalled":
            return not _is_raised(run.limits.patience, job.limits.patience)
        case "deadline":
            return not _is_raised(run.limits.minutes, job.limits.minutes)
    return False


def must_go_on(result: Result[Any], job: Job) -> bool:
    """Whether a run that has just ended did so on the batch's budget, or on a lower bar than its job's."""
    if result.exit == "cleared_bar":
        return not result.would_pass(job.pass_mark)
    return result.exit == "budget" and not result.usage.exhausts(job.limits)


def _is_raised(before: float | None, now: float | None) -> bool:
    return now is None or (before is not None and now > before)
