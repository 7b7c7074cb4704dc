"""What a race found."""

from typing import Any, Literal

from pydantic import Field

from redraft.core.intervals import Interval
from redraft.core.schema import Record
from redraft.core.usage import Usage

Measure = Literal["judge", "scorer"]
Status = Literal["finished", "unfinished", "stopped", "error"]

RANGES: dict[Measure, tuple[int, int]] = {"judge": (1, 5), "scorer": (0, 1)}
"""The ends of each measure's scale. A failed run counts as the low end."""

GOOD_ENOUGH: dict[Measure, float] = {"judge": 3.5, "scorer": 0.5}
"""The lowest mean at which a model can be recommended. For the judge, that is halfway from grade 3 to grade 4."""

GRADES = {
    5: "as good as the reference, or better",
    4: "slightly worse: right in substance, with a small flaw",
    3: "clearly worse: partly right, or something important is missing",
    2: "much worse: mostly wrong",
    1: "wrong, or no answer",
}


class RaceRun(Record):
    """One model's one try at one input."""

    model: str | None
    """None for an expected answer from the rows."""
    input: int
    """Its place in `RaceResult.inputs`, from 0."""
    run: int = 0
    """From 0."""
    is_reference: bool = False
    output: Any = None
    error: str | None = None
    """Why the run failed."""
    judge: int | None = None
    evidence: str = ""
    judge_error: str | None = None
    """Why the run is unjudged."""
    scorer: float | None = None
    scorer_error: str | None = None
    seconds: float | None = None
    """The thinker's own time, without queueing, back-off or downtime."""
    usage: Usage = Field(default_factory=Usage)
    judging: Usage = Field(default_factory=Usage)
    job_judging: Usage | None = Field(default_factory=Usage)
    """What a judge that the job names spent. None if the job's run is no longer stored: then it is part of `usage`."""
    child_id: str | None = None
    """When the thinker is a job, the ID of its run."""


class RaceInput(Record):
    variables: dict[str, Any] = Field(default_factory=dict)
    reference: RaceRun | None = None
    """None until it is known. If it has an `error`, no model ran on this input."""


class Gap(Record):
    """How far an entrant is behind the best on one measure, over the inputs that both have."""

    best: str
    mean: float
    interval: Interval
    within_noise: bool


class Entrant(Record):
    model: str
    runs: int
    failed: int
    judge: float | None = None
    """The mean grade. Failed runs count as 1, and unjudged ones are left out."""
    judge_interval: Interval | None = None
    judge_gap: Gap | None = None
    """None for the best."""
    unjudged: int = 0
    scorer: float | None = None
    """The mean score. Failed runs count as 0, and unscored ones are left out."""
    scorer_interval: Interval | None = None
    scorer_gap: Gap | None = None
    unscored: int = 0
    cost: float | None = None
    """Dollars a run, without judging. None when unknown."""
    job_judging_cost: float | None = 0
    """Dollars a run that a judge named by the job spent on its drafts. None when unknown."""
    tokens: float | None = None
    """Tokens a run."""
    latency: float | None = None
    """The median seconds of the runs that did not fail."""
    calls: int = 0
    usage: Usage = Field(default_factory=Usage)
    """Of all its runs."""


class Recommendation(Record):
    model: str | None = None
    """The cheapest that is good enough and not measurably worse than the best, if the race can tell."""
    all_fall_short: bool = False
    """No model is good enough, as opposed to a race that cannot tell."""
    basis: Literal["cost", "tokens", "latency"] = "cost"
    """The field of `Entrant` that "cheapest" rests on."""
    text: str = ""


class RaceResult(Record):
    id: str
    title: str = ""
    status: Status = "unfinished"
    error: str | None = None
    reference: Any = None
    """The reference answer. With several inputs, a list of one for each."""
    reference_model: str | None = None
    judge_model: str | None = None
    scorer_name: str | None = None
    rubric: str = ""
    entrants: list[Entrant] = Field(default_factory=list)
    recommendation: Recommendation = Field(default_factory=Recommendation)
    notes: list[str] = Field(default_factory=list)
    reference_usage: Usage = Field(default_factory=Usage)
    judging: Usage = Field(default_factory=Usage)
    job_judging: Usage = Field(default_factory=Usage)
    """What a judge that the job names spent, in the runs of the entrants and of the reference."""
    planned_runs: int = 0
    inputs: list[RaceInput] = Field(default_factory=list)
    rows: list[RaceRun] = Field(default_factory=list)
    """Every finished run of an entrant, by input, model and run."""
