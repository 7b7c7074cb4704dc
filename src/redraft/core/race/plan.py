"""A race: who runs, on what, in which order, and how much of it fits in Temporal at once."""

from functools import cached_property
from itertools import product
from typing import Any, NamedTuple, Self

from pydantic import Field, JsonValue, ValidationInfo, model_validator

from redraft.core.drafts import as_text, within_limit
from redraft.core.errors import InputError
from redraft.core.job import Job, Sampling
from redraft.core.race.result import RaceRun
from redraft.core.schema import Input, Many, Record, Text, is_stored
from redraft.core.template import JobTemplate
from redraft.core.variables import fill, lookup_in

MAX_MODELS = 50
MAX_RUNS = 20_000
MAX_CONCURRENCY = 64
CONCURRENCY = 16
# An execution hands the next one the plan and one block's references, which together must fit in 2 MiB.
MAX_PLAN_BYTES = 1024 * 1024
MAX_OUTPUT_BYTES = 100 * 1024
BLOCK = 8
HISTORY_HEADROOM = 32 * 1024 * 1024
"""What the runs under way may still add to a history once it is time for a new one."""

EXPECTED = "expected"
"""The column that holds an expected answer."""


class RaceParams(Input):
    thinker: Sampling = Field(default_factory=Sampling)
    judge: Sampling = Field(default_factory=Sampling)


class RaceCase(Input):
    """One input."""

    variables: dict[str, JsonValue] = Field(default={})
    value: JsonValue = Field(default=None, description="An input that is not a row of variables.")
    kind: JsonValue = Field(default=None, description="The value's type, if that is not plain JSON.")
    expected: JsonValue = None

    @property
    def texts(self) -> dict[str, str]:
        return {name: as_text(value) for name, value in self.variables.items()}


class Entry(NamedTuple):
    """One run of a race."""

    input: int
    model: str | None = None
    """None for the reference."""
    run: int = 0


class RacePlan(Input):
    """A race as plain data: the keys of its file, with the job read in, and its inputs."""

    task: Text | None = Field(default=None, description="What each model, or the thinker, is asked.")
    job: dict[str, JsonValue] | None = Field(default=None, description="A job for each model to run.")
    thinker: Text | None = Field(default=None, description="A factory of functions or agents, as file.py:name.")
    models: Many[Text] = Field(min_length=1, max_length=MAX_MODELS)
    reference: Text | None = Field(default=None, description="The model that answers inputs with no expected answer.")
    judge: Text | None = None
    runs: int = Field(default=3, ge=1, description="Of each model on each input.")
    rubric: Many[Text] = Field(default=[], description="What good means here.")
    scorer: Text | None = Field(default=None, description="A function of (reference, candidate), as file.py:name.")
    params: RaceParams = Field(default_factory=RaceParams)
    concurrency: int = Field(default=CONCURRENCY, ge=1, le=MAX_CONCURRENCY)
    inputs: list[RaceCase] = Field(default=[RaceCase()], min_length=1)

    @property
    def code_names(self) -> list[str]:
        return [name for name in (self.thinker, self.scorer) if name]

    @property
    def title(self) -> str:
        return " ".join(f"Race: {self.task or (self.job or {}).get('task') or self.thinker or ''}"[:400].split())

    @property
    def job_kind(self) -> str | None:
        """The name of the type of a job's drafts, if they have one."""
        return output if isinstance(output := (self.job or {}).get("output"), str) else None

    @property
    def job_names_a_judge(self) -> bool:
        """Otherwise each entrant judges its own drafts."""
        models = (self.job or {}).get("models")
        return isinstance(models, dict) and bool(models.get("judge"))

    @cached_property
    def order(self) -> list[Entry]:
        """References go a block ahead, so that few runs wait."""
        order: list[Entry] = []
        for start in range(0, len(self.inputs), BLOCK):
            block = range(start, min(start + BLOCK, len(self.inputs)))
            order += [Entry(input) for input in block]
            for input, run in product(block, range(self.runs)):
                order += [Entry(input, model, run) for model in self.models]
        return order

    def lanes(self) -> int:
        """How many runs go at once. Each step of a run puts the task and up to two outputs in history."""
        largest = max(self.inputs, key=lambda case: len(case.model_dump_json()))
        asked = len(self.question(largest).encode()) + len(largest.model_dump_json()) + len(as_text(self.job))
        return max(1, min(self.concurrency, HISTORY_HEADROOM // (4 * asked + 4 * MAX_OUTPUT_BYTES)))

    def task_for(self, case: RaceCase) -> str | None:
        return self.task and str(fill(self.task, lookup_in(case.texts)))

    def job_for(self, case: RaceCase, model: str, *, alone: bool = False) -> Job:
        """The job as `--model` would make it. A model `alone` writes once, or edits a given draft once."""
        job = self._template.stored_job(case.texts)
        roles = {"writer": model, "editor": model, "judge": job.models.judge or [model]}
        rounds = min(job.max_rounds, 1 if job.start else 0) if alone else job.max_rounds
        return job.model_copy(update={"models": job.models.model_copy(update=roles), "max_rounds": rounds})

    def question(self, case: RaceCase) -> str:
        """What the judge is told that the thinker was asked."""
        if self.job is None:
            return self.task_for(case) or as_text(case.variables if case.value is None else case.value)
        job = self.job_for(case, "any")
        start = [f"Improve this draft: {as_text(job.start)}"] if job.start else []
        return "\n".join([job.task, *start, *(f"- {criterion.text}" for criterion in job.criteria)]).strip()

    def rubric_for(self, case: RaceCase) -> str:
        return "\n".join(fill(self.rubric, lookup_in(self._template.defaults | case.texts)))

    def check_inputs(self) -> None:
        """Raise an `InputError` for the first input that could not be run."""
        for number, case in enumerate(self.inputs, 1):
            try:
                self._check(case)
            except ValueError as error:
                raise InputError(f"input {number}: {error}" if len(self.inputs) > 1 else str(error)) from None

    @property
    def _template(self) -> JobTemplate:
        return JobTemplate(fields=self.job or {})

    def _check(self, case: RaceCase) -> None:
        if self.job is not None:
            self._template.job(case.texts)
        if case.expected is None and not self.reference:
            raise InputError(
                f"there is nothing to compare with: name a `reference` model, or give `{EXPECTED}` in rows"
            )
        if problem := oversize(case.expected):
            raise InputError(f"the expected answer {problem}")
        asked = self.question(case) + self.rubric_for(case)
        try:
            within_limit(asked)
        except ValueError as error:
            raise InputError(f"the task {error}") from None

    @model_validator(mode="after")
    def _can_run(self, info: ValidationInfo) -> Self:
        if is_stored(info):
            return self
        if (self.job is None) == (not self.task and not self.thinker):
            raise ValueError("a race needs a `task`, a `thinker` or both, or else a `job`")
        if self.job is not None and self.job.get("review"):
            raise ValueError("a job that waits for `review` cannot be raced")
        if self.params.thinker != Sampling() and (self.job is not None or self.thinker):
            raise ValueError("[params.thinker] is for a plain task: a job or a thinker sets its own")
        if twice := next((model for model in self.models if self.models.count(model) > 1), None):
            raise ValueError(f"the model '{twice}' is entered twice: raise `runs` instead")
        if not self.judge and (self.rubric or not self.scorer):
            raise ValueError("the rubric needs a `judge`" if self.rubric else "a race needs a `judge` or a `scorer`")
        if (runs := len(self.models) * len(self.inputs) * self.runs) > MAX_RUNS:
            raise ValueError(f"the race has {runs:,} runs; the limit is {MAX_RUNS:,}")
        if (count := len(self.model_dump_json(exclude_defaults=True).encode())) > MAX_PLAN_BYTES:
            raise ValueError(
                f"the race and its rows are {count // 1024:,} KB; the limit is {MAX_PLAN_BYTES // 1024:,} KB"
            )
        return self


class Answer(Record):
    """A run, with what it takes to give its output its type back."""

    row: RaceRun
    kind: Any = None


class RaceState(Record):
    """What one execution hands to the next. Finished runs stay behind, in history."""

    position: int = 0
    """In the plan's order."""
    references: dict[int, Answer] = Field(default_factory=dict)
    runs: int = 0
    failed: int = 0
    previous_run: str | None = None


class Question(Record):
    """Asks a model, or a thinker built for it, for one answer."""

    row: RaceRun
    task: str | None = None
    thinker: str | None = None
    case: RaceCase = Field(default_factory=RaceCase)
    params: Sampling = Field(default_factory=Sampling)


class Comparison(Record):
    """Asks the judge for one grade. Nothing here names an entrant."""

    judge: str
    task: str
    rubric: str = ""
    reference: Any
    candidate: Any
    params: Sampling = Field(default_factory=Sampling)
    failures: int = 0
    problem: str = ""
    cut_off: bool = False


class Scoring(Record):
    scorer: str
    thinker: str | None = None
    variables: dict[str, Any] = Field(default_factory=dict)
    reference: Answer
    candidate: Answer


def oversize(output: Any) -> str | None:
    count = len(as_text([output]).encode())
    limit = f"the limit in a race is {MAX_OUTPUT_BYTES // 1024} KB"
    return f"is {-(-count // 1024):,} KB; {limit}" if count > MAX_OUTPUT_BYTES else None
