"""Everything that a run must remember. It stays small: one draft, and a line for each round."""

from typing import Any, Literal, Self

from pydantic import Field, model_validator

from redraft.core.attempt import Attempt
from redraft.core.drafts import Draft, digest
from redraft.core.job import Job
from redraft.core.parts import Miss
from redraft.core.payoffs import Payoffs
from redraft.core.result import NOT_SCORED, Action, Exit, Result, Round
from redraft.core.schema import Record
from redraft.core.usage import Usage
from redraft.core.versions import CHOOSES_BY_PAYOFF, CURRENT, FIRST


class Terms(Record):
    """How a replacement draft is to be treated. The attempt for it takes these over."""

    held: bool = False
    accepts: bool = False
    action: Action = "given"
    """For an accepted draft that a batch carries over to a changed job, who made it."""


class State(Record):
    job: Job
    rules: int = FIRST
    """The version of the loop's rules that the run began under."""
    rounds: list[Round] = Field(default_factory=list)
    best: Attempt | None = None
    unfinished: Attempt | None = None
    """A draft whose round has not ended: the starting draft, or one whose evaluation was cut short."""
    seen: dict[str, int] = Field(default_factory=dict)
    """The round of each draft so far, by digest."""
    stale: int = 0
    """Rounds in a row without a better draft."""
    tried: str = ""
    """What the last edit of the best draft tried without gain."""
    editor: int = 0
    """How far up the job's editors the run has gone."""
    part_misses: dict[str, Miss] = Field(default_factory=dict)
    """The parts of the best draft that have been tried in vain, by `Part.key`."""

    payoffs: Payoffs = Field(default_factory=Payoffs)
    misses: dict[str, int] = Field(default_factory=dict)
    """For each kind in `payoffs`, its rounds since it last brought a better draft."""
    round_tokens: int = 0
    """The weighted tokens of the open round."""
    batch_payoffs: Payoffs = Field(default_factory=Payoffs)
    """What the row's batch knew when the row started."""
    batch_position: int | None = None
    """The row's place in that batch, if the batch knew anything."""

    usage: Usage = Field(default_factory=Usage)
    spent: Usage = Field(default_factory=Usage)
    """The part of `usage` that counts against the budget: all since the run was last reopened."""
    seconds: float = 0
    error: str | None = None

    notes: list[str] = Field(default_factory=list)
    asked: bool = False
    """A person's feedback is waiting for its round."""
    is_acting_on_feedback: bool = False
    """That round is under way."""
    replacement: Draft = None
    replacement_terms: Terms = Field(default_factory=Terms)
    has_given_draft: bool = False
    """A person has put in a draft of their own."""
    decision: Literal["accepted", "stopped"] | None = None
    is_pinned: bool = False
    """The person who accepted named the round, so no later draft may take its place."""

    has_started: bool = False
    """The next step need not make sure that its worker has every model of the job."""
    searchable: bool = False
    is_row: bool = False
    """The result goes into a batch's history too, so it leaves out a long draft."""
    copied_exit: Exit | None = None
    """The run ends at once in this way. It is a copy of one that has finished, or has been accepted."""
    previous_run: str | None = None
    """The execution that holds the history of earlier rounds."""
    previous_id: str | None = None
    """The ID of that execution, if this run began as a copy of another."""

    @classmethod
    def of_input(cls, job: Any, fields: dict[str, Any]) -> "State":
        """From a workflow's arguments: a valid job and the first fields of its state, or a whole state alone."""
        return cls.load(fields) if job is None else cls.begin(Job.load(job), **fields)

    @classmethod
    def begin(cls, job: Job, **fields: Any) -> "State":
        state = cls.load({"job": job, "rules": CURRENT} | fields)
        # A blank start, as from an empty cell, leaves the first draft to the writer.
        is_blank = isinstance(job.start, str) and not job.start.strip() and job.task.strip()
        if job.start is not None and not is_blank:
            state.unfinished = state.new_attempt(draft=job.start)
            state.remember(state.unfinished)
        elif is_blank:
            state.job = job.model_copy(update={"start": None})
        return state

    @property
    def has_old_rules(self) -> bool:
        return self.rules < CHOOSES_BY_PAYOFF

    @model_validator(mode="after")
    def _apply_rules(self) -> Self:
        for attempt in filter(None, (self.best, self.unfinished)):
            attempt.forgives_musts = self.has_old_rules
        return self

    def new_attempt(self, **fields: Any) -> Attempt:
        """For the round that comes next."""
        return Attempt(round=len(self.rounds), forgives_musts=self.has_old_rules, **fields)

    def take_replacement(self) -> Attempt:
        """The attempt for a person's draft."""
        attempt = self.new_attempt(draft=self.replacement, asked=True, **dict(self.replacement_terms))
        self.replacement, self.replacement_terms = None, Terms()
        self.has_given_draft = True
        return attempt

    @property
    def unscored_correction(self) -> tuple[Draft, Terms] | None:
        """A held draft that is stored, and has no verdict yet."""
        if self.replacement is not None and self.replacement_terms.held:
            return self.replacement, self.replacement_terms
        if (cut := self.unfinished) and cut.held:
            return cut.draft, Terms(held=True, accepts=cut.accepts, action=cut.action)
        return None

    @property
    def has_open_request(self) -> bool:
        """Whether a person's feedback or draft has yet to get all of its round."""
        is_cut_short = self.unfinished is not None and self.unfinished.asked
        return self.asked or self.is_acting_on_feedback or self.replacement is not None or is_cut_short

    def release_hold(self) -> None:
        """A person has asked for more edits."""
        if self.best and self.best.held:
            self.best.held = self.rounds[self.best.round].held = False

    def remember(self, attempt: Attempt) -> None:
        """A draft that passed its checks is the same without the line end that a file gave it, and an echo drops."""
        draft = attempt.draft
        is_judged = isinstance(draft, str) and attempt.checks is not None and not attempt.fails_a_check
        for form in (draft, draft.strip() if is_judged else draft) if draft is not None else ():
            self.seen.setdefault(digest(form), attempt.round)

    def charge(self, usage: Usage) -> None:
        self.usage += usage
        self.spent += usage

    def result(self, id: str, exit: Exit | None) -> Result[Any]:
        rounds, best = [*self.rounds], self.best or self.unfinished
        if cut := self.unfinished:
            rounds.append(Round(round=cut.round, candidate=cut.candidate, kept=cut is best, note=NOT_SCORED))
        return Result(
            id=id,
            exit=exit,
            draft=best.draft if best else None,
            score=rounds[best.round].score if best else None,
            best_round=best.round if best else None,
            error=self.error if exit == "error" else None,
            bar=self.job.pass_mark,
            rounds=rounds,
            usage=self.usage,
        )
