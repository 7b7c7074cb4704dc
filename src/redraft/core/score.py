"""From the judges' marks to a score."""

from collections.abc import Mapping, Sequence
from statistics import median_low

from redraft.core.job import Job

Marks = Mapping[str, float]

MUST_PENALTY = 0.3
TOP_GRADE = 5


def score(job: Job, marks: Marks) -> float:
    """The qualities' weighted mean on the job's scale, less a share of the scale for each missed must."""
    graded = [(c.weight, marks[c.key]) for c in job.criteria if c.weight is not None]
    mean = sum(weight * grade for weight, grade in graded) / sum(w for w, _ in graded) if graded else TOP_GRADE
    start = mean * job.scale / TOP_GRADE
    missed = sum(not marks[c.key] for c in job.criteria if c.is_must)
    # Rounded, so that all 4s are exactly 8 of 10 whatever the weights.
    return round(max(start - missed * MUST_PENALTY * job.scale, min(1, start)), 6)


def misses_a_must(job: Job, marks: Marks) -> bool:
    return not all(marks[c.key] for c in job.criteria if c.is_must)


def passes(bar: float | None, points: float | None, missed_must: bool) -> bool:
    """No bar is low enough to forgive a missed must."""
    return points is not None and bar is not None and points >= bar and not missed_must


def tally(votes: Sequence[Marks]) -> Marks:
    """The median of each criterion, which for a must is the majority. A tie goes against the draft."""
    return {key: median_low(vote[key] for vote in votes) for key in votes[0]}


def extreme(job: Job, *, best: bool) -> Marks:
    return {c.key: int(best) if c.is_must else (TOP_GRADE if best else 1) for c in job.criteria}


def needs_another_vote(job: Job, votes: Sequence[Marks], forgives_musts: bool = False) -> bool:
    """Further judges only confirm a draft that the first would pass, and only while they can change the outcome."""

    def would_pass(marks: Marks) -> bool:
        return passes(job.pass_mark, score(job, marks), misses_a_must(job, marks) and not forgives_musts)

    if not votes:
        return True
    empty_seats = len(job.models.panel) - len(votes)
    if empty_seats <= 0 or not would_pass(votes[0]):
        return False
    at_best, at_worst = (tally([*votes, *[extreme(job, best=best)] * empty_seats]) for best in (True, False))
    return would_pass(at_best) and not would_pass(at_worst)
