"""What the workflow asks of an activity, and what comes back. Both are stored in history."""

from typing import Literal, Self

from pydantic import Field

from redraft.core.drafts import Draft
from redraft.core.errors import CutOffError, UnusableReplyError
from redraft.core.faults import Fault
from redraft.core.job import Job
from redraft.core.parts import Miss, Part, Replacement
from redraft.core.result import CheckResult, Round
from redraft.core.schema import Record
from redraft.core.usage import Usage

StepKind = Literal["write", "edit", "evaluate", "divide", "repair", "compare", "merge"]


class Mark(Record):
    value: int | float
    """For a must, 1 if met and 0 if not. For a quality, its grade."""
    evidence: str = ""
    probability: float | None = None
    """Of Yes, at a small judge's first look."""


class Vote(Record):
    """One judge's reading of a draft. A small judge fills it one criterion a call."""

    marks: dict[str, Mark] = Field(default_factory=dict)
    first_looks: dict[str, Mark | None] = Field(default_factory=dict)
    """For criteria that wait for a second look, what the first found, if anything."""
    faults: list[Fault] = Field(default_factory=list)
    """The passages that the judge quoted."""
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

    kind: StepKind
    round: int = 0
    candidate: int = 0
    draft: Draft = None
    job: Job

    brief: Brief = Field(default_factory=Brief)
    editor: int = 0
    """A place in the job's `models.editors`."""
    patch: bool = False
    """Ask the editor for edits rather than a whole draft."""

    checks: list[CheckResult] = Field(default_factory=list)
    """What the checks found in the draft that is to be divided, or to be merged with replacements."""
    quoted: list[Fault] = Field(default_factory=list)
    part_misses: dict[str, Miss] = Field(default_factory=dict)
    parts: list[Part] = Field(default_factory=list)
    part_numbers: list[int] = Field(default_factory=list)
    """Of these parts, among all those of the round."""
    replacements: list[Replacement] = Field(default_factory=list)

    run_checks: bool = False
    seat: int = 0
    criteria: list[str] = Field(default_factory=list)
    """The keys of the criteria that this seat's vote still lacks."""
    first_looks: dict[str, Mark | None] = Field(default_factory=dict)
    """As in that vote."""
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
    def editor_model(self) -> str | None:
        return self.job.models.editors[self.editor]

    @property
    def is_repeated_seat(self) -> bool:
        panel = self.job.models.panel
        return panel[self.seat] in panel[: self.seat]

    @property
    def calls_a_model(self) -> bool:
        if self.kind == "evaluate":
            return self.job.has_model_judge
        if self.kind not in ("write", "edit"):
            return bool(self.parts)
        return not (self.job.functions.editor if self.kind == "edit" else self.job.functions.writer)


class Outcome(Record):
    draft: Draft = None
    problem: str = ""
    """Why the reply was unusable."""
    cut_off: bool = False
    checks: list[CheckResult] | None = None
    has_remarks: bool = False
    vote: Vote | None = None
    parts: list[list[Part]] = Field(default_factory=list)
    """In groups, one for each call."""
    replacements: list[Replacement] = Field(default_factory=list)
    refused: dict[int, str] = Field(default_factory=dict)
    """Why the checks refused a replacement, by its index in the step."""
    number: float | None = None
    """A function judge's score."""
    usage: Usage = Field(default_factory=Usage)
    searchable: bool = False
    """The cluster has redraft's search attributes. Only a first step reports this."""

    def reject(self, error: UnusableReplyError) -> Self:
        """Note that the reply was unusable."""
        self.problem, self.cut_off = str(error), isinstance(error, CutOffError)
        return self
