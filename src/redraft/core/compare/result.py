"""What a comparison of two batches found."""

from typing import Any, Literal

from pydantic import Field

from redraft.core.drafts import Draft
from redraft.core.intervals import Interval
from redraft.core.schema import Record

Answer = Literal["better", "worse", "mixed", "within_noise", "unclear"]
CriterionKind = Literal["check", "must", "quality"]


class Change(Record):
    """One measure's mean on each side, over the rows that have it on both."""

    rows: int
    before: float
    after: float
    difference: float
    """After, less before."""
    interval: Interval
    """Of the difference, at 95%."""
    within_noise: bool

    @property
    def direction(self) -> int:
        """1 for a rise beyond noise, -1 for such a fall, else 0."""
        if self.within_noise:
            return 0
        return 1 if self.difference > 0 else -1


class CriterionChange(Record):
    name: str
    kind: CriterionKind
    change: Change
    """In the share of best drafts that meet it, or for a quality in their grade."""


class Setting(Record):
    """A key in which the two jobs differ. A side that does not set it has None."""

    name: str
    before: Any
    after: Any


class RowSide(Record):
    """How a row ended in one batch. For copies of a row, the figures are means and the rest is of one copy."""

    copies: int
    pass_rate: float
    score: float | None
    line: int
    run: str
    draft: Draft
    unmet: list[str]


class WorseRow(Record):
    values: dict[str, str]
    """The cells that it was paired by."""
    before: RowSide
    after: RowSide


class Side(Record):
    """One batch, and those of its rows that are not in every figure."""

    id: str
    title: str
    rows: int
    unshared: int
    """Rows that the other batch does not have. The counts below are of the rest."""
    unfinished: int
    errors: int
    accepted: int
    """By a person."""
    unscored: int
    """Of the rows that were compared, those whose best draft fails a check."""


class CompareResult(Record):
    answer: Answer
    """Whether the drafts got better. Cost is no part of it."""
    text: str
    """The reason for the answer, and what became of the cost."""
    before: Side
    after: Side
    rows: int
    """Those that both batches finished. Copies of a row count once."""
    paired_by: list[str]
    """The columns that both batches have."""
    pass_rate: Change | None
    """None if a job has no bar."""
    score: Change | None
    """None if a job has only checks, if the scales differ, or if no row has a score on both sides."""
    cost: Change | None
    """In dollars a row. None if a price is unknown, or if nothing was paid."""
    tokens: Change | None
    """For a row. None if neither job used any."""
    criteria: list[CriterionChange]
    """The checks, musts and qualities that both jobs have."""
    different_standards: list[Setting]
    """Where the jobs differ in how a draft is scored."""
    changed: list[Setting]
    """Where else they differ."""
    better_rows: int
    worse_rows: list[WorseRow]
    """The furthest fall first."""
    notes: list[str] = Field(default_factory=list)
    """What the figures leave out."""
