"""How a run ended, and what happened in each round."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, Generic, Literal, Self, TypeVar

from pydantic import Field, model_validator

from redraft.core.drafts import Draft
from redraft.core.faults import Fault
from redraft.core.schema import Record
from redraft.core.score import passes
from redraft.core.usage import Usage
from redraft.core.words import count

Exit = Literal["cleared_bar", "accepted", "max_rounds", "stalled", "budget", "deadline", "stopped", "error"]
Action = Literal["given", "write", "edit"]

EXIT_MEANINGS: dict[Exit, str] = {
    "cleared_bar": "the best draft passed every check and reached the bar",
    "accepted": "a person accepted the draft",
    "max_rounds": "the rounds ran out",
    "stalled": "too many rounds in a row brought no better draft",
    "budget": "the budget was spent",
    "deadline": "the time ran out",
    "stopped": "a person stopped the run",
    "error": "a step failed for good",
}

NOT_SCORED = "not scored"
"""The note of a round whose draft still waits for its verdict."""

T = TypeVar("T")

_DETAILS = {"action", "draft", "checks", "verdicts", "quoted", "faults", "feedback", "usage", "by_person", "asked_for"}


class CheckResult(Record):
    name: str
    closeness: float
    """1 is a pass. Below that, how near the draft came. Only `output` goes below 0."""
    reason: str = ""
    faults: list[Fault] = Field(default_factory=list)
    """Empty if the check passed, or if it speaks only of the draft as a whole."""
    fault_count: int = 0
    """How many faults the check found. Where there are very many, `faults` holds only the first."""

    @property
    def passed(self) -> bool:
        return self.closeness >= 1

    @property
    def hides_faults(self) -> bool:
        """It ranks lower than its count of faults says, as a wrong type or a syntax error does."""
        return self.fault_count > 0 and self.closeness < 1 / (1 + self.fault_count)

    @property
    def is_wrong_type(self) -> bool:
        """The draft does not fit the job's `output`."""
        return self.name == "output" and self.closeness < 0


class Verdict(Record):
    """The judge's finding on one criterion: `met` for a must, `grade` for a quality."""

    criterion: str
    met: bool | None = None
    grade: int | float | None = None
    evidence: str = ""
    probability: float | None = None
    """That of Yes, from a judge that reads probabilities. A second look, which gives evidence, may overrule it."""

    @property
    def shortfall(self) -> str | None:
        if self.grade is not None:
            return f"{self.criterion} (graded {self.grade} of 5)" if self.grade < 5 else None
        return None if self.met else self.criterion

    @property
    def explained(self) -> str:
        """The shortfall, with the judge's evidence."""
        return f"{self.shortfall}: {self.evidence}".removesuffix(": ")


class Tally(Record):
    """A round's faults: those of the draft that it began with, how many of them went, and those of its own draft."""

    found: int = 0
    fixed: int = 0
    left: int = 0

    def __str__(self) -> str:
        return f"{count(self.found, 'fault')} found, {self.fixed:,} fixed, {self.left:,} left"


class Round(Record):
    round: int
    score: float | None = None
    missed_must: bool = Field(default=False, exclude_if=lambda missed: not missed)
    """The draft cannot pass, whatever its score. Left out when false, so that stored runs replay to equal results."""
    kept: bool = False
    held: bool = Field(default=False, exclude_if=lambda held: not held)
    """A person's correction, which stays the best whatever its score, and which no model edits unasked."""
    candidate: int = 0
    """Which of the round's candidates this is."""
    note: str = ""
    """Why the round has no verdict, if it has none."""

    # The rest is not in the workflow's state or result. The client reads it from history.
    action: Action | None = None
    by_person: bool = False
    """A person put this draft in while steering or reviewing."""
    asked_for: str = ""
    """The feedback of a person that this round acted on."""
    draft: Draft = None
    checks: list[CheckResult] = Field(default_factory=list)
    verdicts: list[Verdict] = Field(default_factory=list)
    quoted: list[Fault] = Field(default_factory=list)
    """The passages that the judge found fault with."""
    faults: Tally | None = None
    """None if neither this draft nor the one before has faults that can be counted."""
    feedback: str = ""
    usage: Usage | None = None

    @model_validator(mode="after")
    def _heed_verdicts(self) -> Self:
        """Rounds that were stored without `missed_must` still have their verdicts."""
        if any(verdict.met is False for verdict in self.verdicts):
            self.missed_must = True
        return self

    def passes(self, bar: float | None) -> bool:
        return passes(bar, self.score, self.missed_must)

    @property
    def is_persons(self) -> bool:
        """A person gave its draft or asked for it, so the loop gets neither credit nor blame."""
        return self.by_person or self.held or bool(self.asked_for)

    def summary(self) -> "Round":
        """Without its details."""
        return Round.model_validate(self.model_dump(exclude=_DETAILS))

    @property
    def unmet(self) -> list[str]:
        failed = [check.reason for check in self.checks if not check.passed]
        return failed + [shortfall for verdict in self.verdicts if (shortfall := verdict.shortfall)]


def unaided(rounds: Sequence[Round]) -> list[Round]:
    """Those before a person first stepped in."""
    return list(takewhile(lambda round: not round.is_persons, rounds))


def unaided_best(rounds: Sequence[Round]) -> Round | None:
    """As the job left it, before any person's feedback or correction."""
    return next((round for round in reversed(unaided(rounds)) if round.kept), None)


class Result(Record, Generic[T]):
    id: str
    exit: Exit | None = None
    """None while the run is unfinished."""
    draft: T | None = None
    score: float | None = None
    best_round: int | None = None
    error: str | None = None
    bar: float | None = None
    waiting: bool = False
    """The run is unfinished because it waits for a person."""
    delay: str | None = None
    """What else holds up an unfinished run: a retry and its cause, or the lack of a worker."""
    refused: list[str] = Field(default_factory=list)
    """The signals and the feedback that the run did not act on, each with the reason."""
    rounds: list[Round] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)

    @property
    def passed(self) -> bool:
        return exit_status(self.exit) == 0

    @property
    def missed_must(self) -> bool:
        """Whether the best draft misses a must."""
        return self.best is not None and self.best.missed_must

    @property
    def best(self) -> Round | None:
        return next((round for round in reversed(self.rounds) if round.round == self.best_round), None)

    @property
    def by_person(self) -> bool:
        """Whether a person wrote the best draft."""
        return self.best is not None and self.best.by_person

    @property
    def unmet(self) -> list[str]:
        """Why the best draft does not pass: each check and criterion that it fails, with the reason."""
        if self.best is None or self.would_pass(self.bar):
            return []
        failed = [f"{check.name}: {check.reason}" for check in self.best.checks if not check.passed]
        failed += [verdict.explained for verdict in self.best.verdicts if verdict.shortfall]
        if failed or self.score is None or self.bar is None:
            return failed
        return [f"scores {self.score:g}, below the bar of {self.bar:g}: {self.best.feedback}".removesuffix(": ")]

    def would_pass(self, bar: float | None) -> bool:
        """Whether the best draft passes at this bar, however the run ended."""
        return passes(bar, self.score, self.missed_must)

    def compact(self) -> dict[str, Any]:
        """As plain JSON, without the details of each round."""
        read_from_history: dict[str, Any] = dict.fromkeys(("waiting", "delay", "refused"), True)
        return self.model_dump(mode="json", exclude=read_from_history | {"rounds": {"__all__": _DETAILS}})


def exit_status(exit: str | None) -> int:
    """The status with which a command ends."""
    return {"cleared_bar": 0, "accepted": 0, "error": 1}.get(exit or "", 3)
