"""What the workflow asks of an activity, and what comes back. Both are stored in history."""

from typing import Literal, Self

from pydantic import Field

from redraft.core.drafts import Draft
from redraft.core.errors import CutOffError, UnusableReplyError
from redraft.core.job import Job
from redraft.core.result import CheckResult, Round
from redraft.core.schema import Record
from redraft.core.usage import Usage


class Mark(Record):
    value: int
    """For a must, 1 if met and 0 if not. For a quality, its grade."""
    evidence: str = ""


class Vote(Record):
    """One judge's reading of a draft. A small judge fills it one criterion a call."""

    marks: dict[str, Mark] = Field(default_factory=dict)
    feedback: str = ""


class Brief(Record):
    """What the writer or editor is told about earlier rounds."""

    unmet: list[str] = Field(default_factory=list)
    feedback: str = ""
    tried: str = ""
    approach: str = ""
    """A line that sets this request apart from earlier ones that brought no gain."""
    notes: list[str] = Field(default_factory=list)
    """What a person asked for."""


class Step(Record):
    """One activity: at most one paid call."""

    kind: Literal["write", "edit", "evaluate"]
    round: int = 0
    candidate: int = 0
    draft: Draft = None
    job: Job

    brief: Brief = Field(default_factory=Brief)
    editor: int = 0
    """A place in the job's `models.editors`."""
    patch: bool = False
    """Ask the editor for edits rather than a whole draft."""

    run_checks: bool = False
    seat: int = 0
    criteria: list[str] = Field(default_factory=list)
    """The keys of the criteria that this seat's vote still lacks."""
    without_remarks: bool = False
    """Show the judge the draft less whatever in it speaks to the judge."""

    failures: int = 0
    problem: str = ""
    """What was wrong with the last of `failures` unusable replies."""
    cut_off: bool = False
    """That reply was cut off."""

    first: bool = False
    """Make sure that the worker can do the whole job before anything is paid for."""
    spent: Usage | None = None
    """What the job's budget has been charged, if it has one."""
    previous: Round | None = None
    """How the round before ended, so that history shows the scores with no worker to ask."""

    @property
    def calls_a_model(self) -> bool:
        if self.kind == "evaluate":
            return self.job.has_model_judge
        return not (self.job.functions.editor if self.kind == "edit" else self.job.functions.writer)


class Outcome(Record):
    draft: Draft = None
    problem: str = ""
    """Why the reply was unusable."""
    cut_off: bool = False
    checks: list[CheckResult] | None = None
    has_remarks: bool = False
    vote: Vote | None = None
    number: float | None = None
    """A function judge's score."""
    usage: Usage = Field(default_factory=Usage)
    searchable: bool = False
    """The cluster has redraft's search attributes. Only a first step reports this."""

    def reject(self, error: UnusableReplyError) -> Self:
        """Note that the reply was unusable."""
        self.problem, self.cut_off = str(error), isinstance(error, CutOffError)
        return self
