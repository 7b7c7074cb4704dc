"""One draft on its way through a round: what is known of it, and what to ask the judge next."""

from typing import Any

from pydantic import Field, InstanceOf

from redraft.core import score as scoring
from redraft.core.drafts import Draft
from redraft.core.faults import Fault
from redraft.core.job import Criterion, Job
from redraft.core.repair import Repair
from redraft.core.result import Action, CheckResult, Round, Verdict
from redraft.core.schema import Record
from redraft.core.steps import Mark, Outcome, Step, Vote


class Attempt(Record):
    round: int
    candidate: int = 0
    action: Action = "given"
    asked: bool = False
    """A person asked for this draft, or gave it."""
    held: bool = False
    """As `Round.held`."""
    accepts: bool = False
    """The person who gave it has accepted it, once it is checked."""
    draft: Draft = None
    repair: InstanceOf[Repair] | None = Field(default=None, exclude=True)
    """While the draft is being made by part."""

    failures: int = 0
    """Unusable replies in a row."""
    problem: str = ""
    cut_off: bool = False

    checks: list[CheckResult] | None = None
    has_remarks: bool = False
    votes: list[Vote] = Field(default_factory=list)
    control: Vote = Field(default_factory=Vote)
    """The first judge's reading of the draft without its remarks to the judge. No mark may be higher than here."""
    number: float | None = None
    forgives_musts: bool = Field(default=False, exclude=True)
    """Only the score counts, as in runs under old rules. `State` sets it."""

    def take(self, step: Step, outcome: Outcome) -> None:
        """Add what a step found."""
        self.problem, self.cut_off = outcome.problem, outcome.cut_off
        self.failures = self.failures + 1 if outcome.problem else 0
        if outcome.draft is not None:
            self.draft = outcome.draft
        if outcome.checks is not None:
            self.checks, self.has_remarks, self.number = outcome.checks, outcome.has_remarks, outcome.number
        if outcome.vote:
            if not step.without_remarks and step.seat == len(self.votes):
                self.votes.append(Vote())
            vote = self.control if step.without_remarks else self.votes[step.seat]
            vote.marks |= outcome.vote.marks
            vote.first_looks = outcome.vote.first_looks
            vote.faults += outcome.vote.faults
            vote.feedback = vote.feedback or outcome.vote.feedback

    @property
    def fails_a_check(self) -> bool:
        return not all(check.passed for check in self.checks or ())

    @property
    def is_wrong_type(self) -> bool:
        return any(check.is_wrong_type for check in self.checks or ())

    @property
    def by_person(self) -> bool:
        """The job's own `start` is given too, but only ever in round 0."""
        return self.action == "given" and (self.asked or self.round > 0)

    @property
    def quoted(self) -> list[Fault]:
        return self.votes[0].faults if self.votes else []

    @property
    def faults(self) -> list[Fault]:
        """Those that the checks listed, and the judge's."""
        return [*(fault for check in self.checks or () for fault in check.faults), *self.quoted]

    def next_question(self, job: Job) -> dict[str, Any] | None:
        """The fields of the next evaluate step, or None once the draft's evaluation is complete."""
        keys = [criterion.key for criterion in job.criteria] if job.has_model_judge else []
        if self.checks is None:
            return {"run_checks": True, "criteria": keys}
        if self.fails_a_check or not keys:
            return None
        if self.votes and (missing := [key for key in keys if key not in self.votes[-1].marks]):
            return {"seat": len(self.votes) - 1, "criteria": missing, "first_looks": self.votes[-1].first_looks}
        ballots = self._ballots(job)
        could_have_gained = self.has_remarks and ballots and ballots[0] != scoring.extreme(job, best=False)
        if could_have_gained and (missing := [key for key in keys if key not in self.control.marks]):
            return {"without_remarks": True, "criteria": missing, "first_looks": self.control.first_looks}
        needs_vote = scoring.needs_another_vote(job, ballots, self.forgives_musts)
        return {"seat": len(self.votes), "criteria": keys} if needs_vote else None

    def score(self, job: Job) -> float | None:
        """None unless every check has passed and the verdict is complete."""
        if self.draft is None or self.fails_a_check or self.next_question(job):
            return None
        if job.functions.judge:
            return self.number
        return scoring.score(job, scoring.tally(self._ballots(job)) if job.criteria else {})

    def misses_a_must(self, job: Job) -> bool:
        ballots = self._ballots(job)
        return bool(ballots) and not self.forgives_musts and scoring.misses_a_must(job, scoring.tally(ballots))

    def passes(self, job: Job) -> bool:
        return scoring.passes(job.pass_mark, self.score(job), self.misses_a_must(job))

    def details(self, job: Job, summary: Round | None = None) -> Round:
        """The round as users see it."""
        verdicts, feedback = [], self.votes[0].feedback if self.votes else ""
        if job.has_model_judge and (ballots := self._ballots(job)):
            marks = scoring.tally(ballots)
            feedback = min(zip(ballots, self.votes, strict=False), key=lambda v: scoring.score(job, v[0]))[1].feedback
            for criterion in job.criteria:
                value = marks[criterion.key]
                found = (vote.marks.get(criterion.key) for vote in (*self.votes, self.control))
                verdicts.append(_verdict(criterion, next(mark for mark in found if mark and mark.value == value)))
        known = {"action": self.action, "draft": self.draft, "checks": self.checks or [], "quoted": self.quoted}
        known["by_person"] = self.by_person
        if verdicts:
            known["missed_must"] = any(verdict.met is False for verdict in verdicts)
        return (summary or Round(round=self.round)).model_copy(
            update=known | {"verdicts": verdicts, "feedback": feedback}
        )

    def _ballots(self, job: Job) -> list[scoring.Marks]:
        """The complete votes, each capped by the control reading."""
        return [
            {key: min(mark.value, self.control.marks.get(key, mark).value) for key, mark in vote.marks.items()}
            for vote in self.votes
            if len(vote.marks) == len(job.criteria)
        ]


def _verdict(criterion: Criterion, mark: Mark) -> Verdict:
    met, grade = (bool(mark.value), None) if criterion.is_must else (None, mark.value)
    return Verdict(criterion=criterion.text, met=met, grade=grade, evidence=mark.evidence, probability=mark.probability)
