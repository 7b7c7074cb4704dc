"""A job: what to write, what good means, and when to stop."""

from functools import cached_property
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import AfterValidator, BeforeValidator, Field, JsonValue, TypeAdapter, ValidationInfo, model_validator
from pydantic.json_schema import SkipJsonSchema

from redraft.core.checks.built_in import BuiltInChecks
from redraft.core.drafts import size, within_limit
from redraft.core.nesting import within_depth
from redraft.core.schema import Input, Many, Text, as_list, is_stored

MAX_CRITERIA = 100
MAX_ROUNDS = 1000
# A run's state holds the job and two drafts, and must fit in one Temporal payload (2 MiB).
MAX_JOB_BYTES = 1024 * 1024
MAX_CONTEXT_BYTES = 300 * 1024
"""About 75,000 tokens, which every call pays for."""
MAX_CANDIDATES = 4
MAX_PANEL = 7
CODE_KEYS = ("python", "command", "draft_file", "copy_files", "sandbox")
"""The keys of `[checks]` that name code or its rights. A worker reads them from its own job files."""

Role = Literal["writer", "editor", "judge"]
Count = Annotated[int, Field(ge=0)]
_NAMES = TypeAdapter[list[str]](Many[Text])


def _shorthand(table: type[Input], key: str) -> BeforeValidator:
    """A table that may be written as the text of its main key."""
    return BeforeValidator(
        lambda value: {key: value} if isinstance(value, str) else value, json_schema_input_type=table | str
    )


def _one_or_more_names(value: Any) -> str | list[str] | None:
    """A list of one is stored as its name, so that both make the same job."""
    names = [] if value is None else _NAMES.validate_python(value)
    return names if len(names) > 1 else next(iter(names), None)


def within_context_limit(context: Any) -> Any:
    if (count := size(context)) > MAX_CONTEXT_BYTES:
        raise ValueError(f"is {-(-count // 1024):,} KB; the limit is {MAX_CONTEXT_BYTES // 1024} KB")
    return context


class Section(Input):
    """A part of a job. TOML makes it easy to put a key under the wrong heading, so the hint looks in all of them."""

    @classmethod
    def hint_for(cls, key: str) -> str:
        homes: dict[str, type[Input]] = {
            "at the top, above any [table]": Job,
            "under [checks]": Checks,
            "under [models]": Models,
            "under [limits]": Limits,
            "under [params.writer], [params.editor] or [params.judge]": Sampling,
        }
        home = next((place for place, table in homes.items() if key in table.model_fields), None)
        return f"It belongs {home}." if home else super().hint_for(key)


class Quality(Input):
    text: Text = Field(description="What to grade, from 1 to 5.")
    weight: float = Field(default=1, gt=0, le=1e6, description="Its share of the mean grade.")


class PythonCheck(Input):
    function: Text = Field(description="The function, as file.py:name.")
    pass_at: float = Field(default=1, gt=0, le=1, description="The least number that passes.")


class Checks(Section, BuiltInChecks):
    """Code that runs before the judge. All must pass."""

    python: Many[Annotated[PythonCheck, _shorthand(PythonCheck, "function")]] = Field(
        default=[], description="Functions, as file.py:name, that return a boolean or a number from 0 to 1."
    )
    command: Many[Text] = Field(default=[], description="Commands that must exit with status 0.")
    draft_file: str = Field(
        default="draft.txt",
        pattern=r"^(\./)?(\w[\w.-]*/)*\w[\w.-]*$",
        description="The draft's file name for commands. With a folder in it, they run on a copy of the project.",
    )
    copy_files: Many[Text] = Field(default=[], description="More files or folders that the commands need.")
    seconds: float = Field(default=60, gt=0, le=3600, description="The time limit of each check.")
    sandbox: bool = Field(default=True, description="False runs the commands with the worker's rights.")

    @property
    def is_empty(self) -> bool:
        return not (self.rules_in_use() or self.python or self.command)


class Models(Section):
    """Each defaults to the worker's REDRAFT_MODEL."""

    writer: Text | None = Field(default=None, description="Writes the first draft.")
    editor: Annotated[Text | list[Text] | None, BeforeValidator(_one_or_more_names)] = Field(
        default=None, description="Improves the best draft. In a list, cheapest first, each takes over from the last."
    )
    judge: Many[Text] = Field(default=[], description="One model, or a list: a panel.")
    votes: int = Field(default=1, ge=1, le=MAX_PANEL, description="Seats on the panel for each judge.")

    @property
    def editors(self) -> list[str | None]:
        """Cheapest first, and never empty."""
        return as_list(self.editor)

    @property
    def panel(self) -> list[str | None]:
        judges: list[str | None] = [*self.judge]
        return (judges or [None]) * self.votes


class Functions(Input):
    """Your own functions, as file.py:name, in place of models."""

    writer: Text | None = None
    editor: Text | None = None
    judge: Text | None = None


class Instructions(Input):
    """Replaces the system message of a role."""

    writer: Text | None = None
    editor: Text | None = None
    judge: Text | None = None


class Sampling(Input):
    """Sent to the provider only when set."""

    temperature: float | None = None
    top_p: float | None = None
    seed: int | None = None
    max_tokens: int | None = Field(default=None, gt=0)
    max_completion_tokens: int | None = Field(default=None, gt=0)
    frequency_penalty: float | None = None
    presence_penalty: float | None = None
    stop: Many[str] | None = None
    reasoning_effort: str | None = None
    verbosity: str | None = None


class Params(Input):
    """Sampling and reasoning parameters for each role."""

    writer: Sampling | None = None
    editor: Sampling | None = None
    judge: Sampling | None = None


class Limits(Section):
    """All off unless set."""

    tokens: int | None = Field(default=None, gt=0, description="No call starts once this many tokens are spent.")
    usd: float | None = Field(default=None, gt=0, description="No call starts once this many dollars are spent.")
    minutes: float | None = Field(default=None, gt=0, le=1e7, description="The run's time, less waits for a person.")
    patience: int | None = Field(default=None, gt=0, description="Rounds in a row without a better draft.")


class Criterion(NamedTuple):
    key: str
    text: str
    weight: float | None  # None for a must

    @property
    def is_must(self) -> bool:
        return self.weight is None


class Job(Section):
    """What to write and how to score it. Only `task` or `start`, and something to score by, are required."""

    task: Annotated[str, AfterValidator(within_limit)] = Field(default="", description="What to write.")
    start: Annotated[JsonValue, BeforeValidator(within_depth), AfterValidator(within_limit)] = Field(
        default=None, description="An existing draft, which skips the writer."
    )
    context: Annotated[dict[str, str] | Many[Text], AfterValidator(within_context_limit)] = Field(
        default={}, description="Files or globs that every role may read. Or a table of the texts, by name."
    )
    stored_context: SkipJsonSchema[str | None] = None
    """In a row's job, the digest of a context that its batch stores once."""
    musts: Many[Text] = Field(default=[], description="Criteria that the judge finds met or not.")
    qualities: Many[Annotated[Quality, _shorthand(Quality, "text")]] = Field(
        default=[], description="Criteria that the judge grades from 1 to 5."
    )
    # Below 2, the floor of 1 would leave scores little room to differ.
    scale: float = Field(default=10, ge=2, le=1e6, description="The top score.")
    bar: float | None = Field(default=None, description="The score that ends the loop. Default: 0.8 x scale.")
    max_rounds: int = Field(default=3, ge=0, le=MAX_ROUNDS, description="Edits after the first draft.")
    review: bool = Field(default=False, description="Wait for a person before finishing.")
    quotes: bool = Field(default=False, description="Have the judge quote its faults in any text, however short.")
    candidates: int = Field(default=1, ge=1, le=MAX_CANDIDATES, description="Drafts made side by side each round.")
    fresh_after: Count = Field(default=2, description="About how many fruitless edits precede a fresh draft. 0: never.")
    output: Annotated[dict[str, JsonValue] | Text | None, BeforeValidator(within_depth)] = Field(
        default=None, description="For drafts that are not text: a JSON Schema, or a type as file.py:Name."
    )
    variables: dict[str, str] = Field(default={}, description="Default values for {{ name }}. Functions get them too.")
    checks: Checks = Field(default_factory=Checks)
    models: Models = Field(default_factory=Models)
    limits: Limits = Field(default_factory=Limits)
    functions: Functions = Field(default_factory=Functions)
    instructions: Instructions = Field(default_factory=Instructions)
    params: Params = Field(default_factory=Params)

    @cached_property
    def criteria(self) -> list[Criterion]:
        musts = [Criterion(f"must_{n}", text, None) for n, text in enumerate(self.musts, 1)]
        return musts + [Criterion(f"quality_{n}", q.text, q.weight) for n, q in enumerate(self.qualities, 1)]

    @property
    def is_graded(self) -> bool:
        """With only checks or an output type, a score says no more than that they passed."""
        return bool(self.criteria or self.functions.judge)

    @property
    def context_texts(self) -> dict[str, str]:
        """By name. Files that are only named have not been read, and no worker takes such a job."""
        return self.context if isinstance(self.context, dict) else {}

    @property
    def drafts_are_values(self) -> bool:
        return self.output is not None or not isinstance(self.start, str | None)

    @property
    def has_model_judge(self) -> bool:
        return bool(self.criteria) and not self.functions.judge

    @property
    def pass_mark(self) -> float | None:
        """The bar in force. A function judge with no rubric has none unless one is set: that is a ratchet."""
        if self.bar is not None or (self.functions.judge and not self.criteria):
            return self.bar
        return round(0.8 * self.scale, 6)

    @property
    def code_names(self) -> list[str]:
        """The functions and types that a worker must have for this job."""
        names = [*dict(self.functions).values(), self.output, *(check.function for check in self.checks.python)]
        return [name for name in names if isinstance(name, str)]

    def but(self, **changes: Any) -> Self:
        """A validated copy with some keys changed."""
        return self.parse({key: getattr(self, key) for key in self.model_fields_set} | changes)

    @model_validator(mode="after")
    def _can_run(self, info: ValidationInfo) -> Self:
        if is_stored(info):
            return self
        if not self.task.strip() and self.start is None and not self.functions.writer:
            raise ValueError("the job needs a task, or a draft to start from")
        if not (self.is_graded or self.output) and self.checks.is_empty:
            raise ValueError("the job has nothing to score by: add musts, qualities, checks, an output type or a judge")
        if len(self.criteria) > MAX_CRITERIA:
            raise ValueError(f"the job has {len(self.criteria)} criteria; the limit is {MAX_CRITERIA}")
        if self.bar is not None and not self.functions.judge and not 0 <= self.bar <= self.scale:
            side = "below 0" if self.bar < 0 else f"above the scale ({self.scale:g}), so no draft could clear it"
            raise ValueError(f"the bar ({self.bar:g}) is {side}")
        if self.bar and not self.functions.judge and self.bar < min(1, self.scale / 5):
            meant = self.bar * self.scale
            raise ValueError(
                f"the bar ({self.bar:g}) is below the lowest score out of {self.scale:g}: did you mean {meant:g}?"
            )
        if len(self.models.panel) > MAX_PANEL:
            raise ValueError(f"the panel has {len(self.models.panel)} seats; the limit is {MAX_PANEL}")
        if len(self.model_dump_json(exclude_defaults=True).encode()) > MAX_JOB_BYTES:
            raise ValueError(f"the job is larger than the limit of {MAX_JOB_BYTES // 1024:,} KB")
        return self
