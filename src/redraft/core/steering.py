"""What a person may change in an unfinished run."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, JsonValue

from redraft.core.drafts import digest, within_limit
from redraft.core.errors import InputError
from redraft.core.job import MAX_ROUNDS, Job
from redraft.core.loop import seconds_left
from redraft.core.schema import Input, Text
from redraft.core.state import State

MAX_NOTES = 5
"""Only the latest feedback is repeated to the editor, so that prompts do not grow with the rounds."""


class Steering(Input):
    feedback: Annotated[Text, Field(max_length=10_000)] | None = None
    draft: Annotated[JsonValue, AfterValidator(within_limit)] = None
    bar: float | None = None
    max_rounds: int | None = None

    def adjust(self, job: Job) -> Job:
        return job.model_copy(update=self.job_changes)

    @property
    def job_changes(self) -> dict[str, Any]:
        return self.model_dump(include={"bar", "max_rounds"}, exclude_none=True)


def check_open(state: State) -> None:
    if state.decision:
        raise InputError(f"the run has already been {state.decision}")


def check_acceptable(state: State) -> None:
    check_open(state)
    if not (state.best or state.unfinished):
        raise InputError("the run has no draft to accept yet")
    if state.best and any(check.is_wrong_type for check in state.best.checks or ()):
        raise InputError("the best draft does not fit the job's `output`: steer the run, or stop it")
    given = state.unfinished
    if state.replacement is not None or (given and given.asked and given.action == "given"):
        raise InputError("your replacement draft has not been scored yet: resume the run, and accept when it has")


def check_steering(state: State, steering: Steering) -> None:
    """Raise an `InputError` if the run cannot do as asked."""
    check_open(state)
    if steering == Steering():
        raise InputError("nothing to change: give feedback, a draft, a bar or a cap on rounds")
    if steering.job_changes:
        state.job.but(**steering.job_changes)
    is_spent = state.spent.exhausts(state.job.limits) or seconds_left(state) == 0 or len(state.rounds) > MAX_ROUNDS
    if is_spent and (steering.feedback or steering.draft is not None):
        raise InputError("the run has reached a limit and can play no more rounds: accept it or stop it")
    if steering.draft is not None:
        if isinstance(steering.draft, str) and not steering.draft.strip():
            raise InputError("the replacement draft is empty")
        if (earlier := state.seen.get(digest(steering.draft))) is not None:
            raise InputError(f"that is the draft of round {earlier}, which is not scored again")
        if state.replacement is not None:
            raise InputError("another replacement draft is still waiting for its round")


def steer(state: State, steering: Steering) -> None:
    """Feedback and a replacement draft each get a round, even past the cap or the bar."""
    state.job = steering.adjust(state.job)
    if steering.feedback:
        state.notes = [*state.notes, steering.feedback][-MAX_NOTES:]
        state.asked = True
    if steering.draft is not None:
        state.replacement = steering.draft
