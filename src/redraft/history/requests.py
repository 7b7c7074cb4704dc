"""What people have asked of a run, as its history tells it."""

from contextlib import suppress
from typing import Any

from redraft.core.attempt import Attempt
from redraft.core.drafts import as_text, clip
from redraft.core.errors import InputError
from redraft.core.state import State
from redraft.core.steering import DECISIONS, Steering
from redraft.core.steps import Step

SHOWN_CHARS = 10_000


class Requests:
    """A request outlives its execution: one that never got its round is handed to the next."""

    def __init__(self) -> None:
        self.feedback: dict[int, str] = {}
        """By the round that acted on it."""
        self.refused: list[str] = []
        self.unread_signals: list[tuple[str, Any]] = []
        """No worker has seen these yet."""
        self._read_signals: list[tuple[str, Any]] = []
        """Those of the last workflow task, until the memo says what came of each."""
        self._unplayed: list[str] = []
        self._open: State | None = None
        """Only its notes and its requests are kept up."""

    def start(self, state: State) -> None:
        self._open = state.model_copy(update={"best": None})
        is_half_played = state.unfinished is not None and not state.unfinished.by_person
        cut_short = None if is_half_played else self.feedback.pop(len(state.rounds), None)
        self._unplayed = [*filter(None, [cut_short]), *self._unplayed]
        if not state.asked:
            self.refused += self.never_played("another decision came first")
            self._unplayed = []
        elif state.notes and not self.unplayed.endswith(state.notes[-1]):
            self._unplayed.append(state.notes[-1])
        self.unread_signals, self._read_signals = [], []

    @property
    def unplayed(self) -> str:
        """The feedback that waits for its round."""
        return "\n".join(self._unplayed)

    def never_played(self, reason: str) -> list[str]:
        return [f"steer {self.unplayed}: {reason}"] if self._unplayed else []

    def take(self, steering: Steering) -> None:
        if self._open:
            steering.apply(self._open)
            self._unplayed += filter(None, [steering.feedback])

    def note_task(self) -> None:
        self._read_signals, self.unread_signals = self.unread_signals, []

    def answer(self, name: str, refusal: str | None) -> Steering | None:
        """What the workflow said to its next signal of this name. Returns the steering that it obeyed, if any."""
        signal = next((signal for signal in self._read_signals if signal[0] == name), None)
        if signal is None:
            return None
        self._read_signals.remove(signal)
        if refusal:
            sent = "" if signal[1] is None else f" {clip(as_text(signal[1]), SHOWN_CHARS)}"
            self.refused.append(f"{name}{sent}: {refusal}")
        return Steering.load(signal[1]) if name == "steer" and not refusal else None

    def note_attempt(self, attempt: Attempt, step: Step) -> None:
        """Mark an attempt that has just begun as a person's, if it is."""
        if self._open is None:
            return
        if step.kind == "evaluate" and self._open.replacement == step.draft:
            given = self._open.take_replacement()
            attempt.asked, attempt.action = True, given.action
            attempt.held, attempt.accepts = given.held, given.accepts
        elif step.kind in ("write", "edit"):
            if self._open.asked and not step.failures:
                self._open.asked = False
                self.feedback[step.round] = "\n".join(filter(None, [self.feedback.get(step.round), *self._unplayed]))
                self._unplayed = []
            attempt.asked = step.round in self.feedback

    def hand_over(self, state: State) -> None:
        """Give the state whatever has not had its round."""
        if self._open is None:
            return
        for name in ("notes", "asked", "replacement", "replacement_terms"):
            setattr(state, name, getattr(self._open, name))
        state.asked |= len(state.rounds) in self.feedback and state.unfinished is None
        for name, given in self.unread_signals:
            with suppress(InputError):
                if isinstance(decision := DECISIONS[name].parse(given), Steering):
                    decision.check(state)
                    decision.apply(state)
