"""What a person may do to a run."""

from abc import ABC, abstractmethod
from typing import Annotated, Any, TypedDict

from pydantic import AfterValidator, Field, JsonValue, model_validator

from redraft.core import versions
from redraft.core.drafts import digest, within_limit
from redraft.core.errors import InputError
from redraft.core.job import MAX_ROUNDS, Job
from redraft.core.loop import seconds_left
from redraft.core.schema import Input, Text
from redraft.core.state import State, Terms

MAX_NOTES = 5
"""Only the latest feedback is repeated to the editor, so that prompts do not grow with the rounds."""


def round_seen(best_round: int | None) -> int:
    """What a decision names. For a run with no draft, that is -1."""
    return -1 if best_round is None else best_round


class Changes(TypedDict, total=False):
    """What `steer` takes besides feedback."""

    draft: Any
    bar: float | None
    max_rounds: int | None
    round: int | None
    """Refuse unless the best draft is still this round's."""


class Decision(Input, ABC):
    round: int | None = None
    """That of the best draft, as the person saw it. The decision is refused if there is another by now."""

    @model_validator(mode="before")
    @classmethod
    def _from_one_value(cls, data: Any) -> Any:
        """As it is typed into the Temporal UI."""
        if data is None or data == "":
            return {}
        if isinstance(data, str) and "feedback" in cls.model_fields:
            return {"feedback": data}
        return data if isinstance(data, dict | cls) else {"round": data}

    def check(self, state: State, *, is_running: bool = True) -> None:
        """Raise an `InputError` if the run cannot do as asked."""
        if state.decision:
            raise InputError(f"the run has already been {state.decision}")
        if self.round is None:
            return
        best = state.best or state.unfinished
        if self.round != round_seen(best.round if best else None):
            now = f"the best is now that of round {best.round}" if best else "there is none now"
            raise InputError(f"the draft has changed since you saw it: {now}")
        if is_running and state.has_open_request:
            raise InputError("other feedback or a correction is still being worked on: wait for its round")

    @abstractmethod
    def apply(self, state: State) -> None: ...


class Stop(Decision):
    def apply(self, state: State) -> None:
        state.decision = "stopped"


class Retry(Decision):
    """A run that ended as `error` goes on as it was."""

    def apply(self, state: State) -> None:
        state.error = None


class Accept(Decision):
    def check(self, state: State, *, is_running: bool = True) -> None:
        super().check(state, is_running=is_running)
        given = state.unfinished
        if state.replacement is not None or (given and (given.by_person or given.held)):
            raise InputError("your replacement draft has not been scored yet: resume the run, and accept when it has")
        if not (state.best or state.unfinished):
            raise InputError("the run has no draft to accept yet")
        if state.best and state.best.is_wrong_type:
            raise InputError("the best draft does not fit the job's `output`: correct it, or give feedback")

    def apply(self, state: State) -> None:
        state.decision = "accepted"
        state.is_pinned = self.round is not None
        if state.rules >= versions.SHOWS_ITS_WAIT:  # Before, a draft that passed ended as `cleared_bar` even so.
            state.copied_exit = "accepted"


class Steering(Decision):
    feedback: Annotated[Text, Field(max_length=10_000)] | None = None
    draft: Annotated[JsonValue, AfterValidator(within_limit)] = None
    hold: bool = False
    """The draft becomes the best whatever its score, and no model edits it unasked."""
    accept: bool = False
    """The held draft is accepted once it has been checked."""
    bar: float | None = None
    max_rounds: int | None = None

    def adjust(self, job: Job) -> Job:
        return job.model_copy(update=self.job_changes)

    @property
    def job_changes(self) -> dict[str, Any]:
        return self.model_dump(include={"bar", "max_rounds"}, exclude_none=True)

    def check(self, state: State, *, is_running: bool = True) -> None:
        super().check(state, is_running=is_running)
        wants_a_round = self.feedback or self.draft is not None
        if not (wants_a_round or self.job_changes):
            raise InputError("nothing to change: give feedback, a draft, a bar or a cap on rounds")
        if self.accept and (self.feedback or self.draft is None or not self.hold):
            raise InputError("`accept` goes with a draft and `hold`, and with no feedback")
        if self.job_changes:
            state.job.but(**self.job_changes)
        limits = state.job.limits
        if wants_a_round and (
            state.spent.exhausts(limits) or seconds_left(state) == 0 or len(state.rounds) > MAX_ROUNDS
        ):
            raise InputError("the run has reached a limit and can play no more rounds: accept it or stop it")
        if self.draft is not None:
            self._check_draft(state)

    def _check_draft(self, state: State) -> None:
        if isinstance(self.draft, str) and not self.draft.strip():
            raise InputError("the replacement draft is empty")
        earlier = state.seen.get(digest(self.draft))
        goes_back = self.hold and not (state.best and state.best.draft == self.draft)
        if earlier is not None and not goes_back:
            raise InputError(f"that is the draft of round {earlier}, which is not scored again")
        if state.replacement is not None:
            raise InputError("another replacement draft is still waiting for its round")

    def apply(self, state: State) -> None:
        """Feedback and a replacement draft each get a round, even past the cap or the bar."""
        state.job = self.adjust(state.job)
        if self.max_rounds is not None:
            state.release_hold()
        if self.feedback:
            state.notes = [*state.notes, self.feedback][-MAX_NOTES:]
            state.asked = True
        if self.draft is not None:
            state.replacement = self.draft
            state.replacement_terms = Terms(held=self.hold, accepts=self.accept)


DECISIONS: dict[str, type[Decision]] = {"steer": Steering, "accept": Accept, "stop": Stop}
"""By the name of their signal and their update."""
