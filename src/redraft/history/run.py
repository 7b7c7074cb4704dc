"""Reading a run from its history, which holds every round's draft and verdicts."""

from collections import defaultdict
from typing import Any, get_args

from temporalio.api.common.v1 import Payload
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client

from redraft.core import versions
from redraft.core.attempt import Attempt
from redraft.core.batch.rows import RowRun
from redraft.core.errors import InputError, RedraftError
from redraft.core.job import Job, Limits
from redraft.core.names import MEMO, SIGNAL_MEMO
from redraft.core.payoffs import Payoffs
from redraft.core.repair import Repair
from redraft.core.result import Action, Exit, Result, Round
from redraft.core.state import State
from redraft.core.steering import DECISIONS, Steering
from redraft.core.steps import Outcome, Step, StepKind
from redraft.core.tallies import tally
from redraft.core.usage import Usage
from redraft.history.events import History
from redraft.history.requests import Requests

STEP_ACTIVITIES = [f"redraft.{kind}" for kind in get_args(StepKind)]


class RunHistory(History):
    """Scores and exits are read as recorded, never worked out again."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.job: Job | None = None
        """With the bar and cap as last seen. None if the input was not a job."""
        self.closed: dict[int, Round] = {}
        self.usage = Usage()
        self.waiting = False
        self.requests = Requests()
        self.payoffs = Payoffs()
        """What a row has reported to its batch."""
        self._ending: Result[Any] | None = None
        self._cut_short: tuple[Exit, str | None] | None = None
        self._ended_at: float | None = None
        self._is_set_aside = False
        self._is_accepted = False
        self._last_edit: Step | None = None
        self._pending: dict[int, Step] = {}
        self._attempts: dict[tuple[int, int], Attempt] = {}
        self._spend: dict[int, Usage] = defaultdict(Usage)

    @classmethod
    async def job_of(cls, client: Client, id: str, run_id: str | None) -> Job:
        """The job of an execution. Only its first step carries it."""
        history = cls.on(client, id)
        async for event in client.get_workflow_handle(id, run_id=run_id).fetch_history_events(page_size=10):
            await history.add(event)
            if history._pending and history.job:
                return history.job
        raise RedraftError(f"the history of the run '{id}' holds no job")

    async def _take(self, kind: str, facts: Any, event: HistoryEvent) -> None:
        match kind:
            case "workflow_execution_started":
                self._start(*await self._arguments(facts))
            case "activity_task_scheduled" if facts.activity_type.name in STEP_ACTIVITIES:
                fields = await self._activity_value(event.event_id, facts.input.payloads[0])
                self._schedule(event.event_id, Step.load({"job": self.job} | fields))
            case "activity_task_completed" if facts.scheduled_event_id in self._pending:
                fields = await self._activity_value(facts.scheduled_event_id, facts.result.payloads[0])
                self._complete(self._pending.pop(facts.scheduled_event_id), Outcome.load(fields))
            case "activity_task_failed" | "activity_task_canceled":
                self._pending.pop(facts.scheduled_event_id, None)
            case "workflow_properties_modified" if MEMO in facts.upserted_memo.fields:
                status = await self._value(facts.upserted_memo.fields[MEMO])
                self.waiting = status.get("waiting", False)
                self._close(status.get("last") and Round.load(status["last"]))
            case "workflow_execution_cancel_requested":
                self._is_set_aside = facts.HasField("external_workflow_execution")
            case _:
                await self._take_request(kind, facts)
                await self._take_ending(kind, facts, event)

    async def _take_request(self, kind: str, facts: Any) -> None:
        steering = None
        match kind:
            case "workflow_execution_update_accepted" if facts.accepted_request.input.name == "steer":
                steering = Steering.load(await self._value(facts.accepted_request.input.args.payloads[0]))
            case "workflow_execution_signaled" if facts.signal_name in DECISIONS:
                given = await self._value(facts.input.payloads[0]) if facts.input.payloads else None
                self.requests.unread_signals.append((facts.signal_name, given))
            case "workflow_task_completed":
                self.requests.note_task()
            case "workflow_properties_modified" if SIGNAL_MEMO in facts.upserted_memo.fields:
                answer = await self._value(facts.upserted_memo.fields[SIGNAL_MEMO])
                steering = self.requests.answer(answer["signal"], answer["refused"])
        if steering and self.job:
            self.job = steering.adjust(self.job)
            self.requests.take(steering)

    async def _take_ending(self, kind: str, facts: Any, event: HistoryEvent) -> None:
        match kind:
            case "workflow_execution_completed":
                await self._end(facts.result.payloads[0])
            case "workflow_execution_failed" if facts.failure.application_failure_info.type == "RefineError":
                await self._end(facts.failure.application_failure_info.details.payloads[0])
            case "workflow_execution_failed":
                self._cut_short = "error", await self._message(facts.failure)
            case "workflow_execution_timed_out":
                self._cut_short = "deadline", None
            case "workflow_execution_terminated" | "workflow_execution_canceled":
                self._cut_short = "stopped", None
                self._is_set_aside = True
                self.usage += Usage(unreported_calls=sum(step.calls_a_model for step in self._pending.values()))
            case _:
                return
        self._ended_at = event.event_time.ToMicroseconds() / 1e6

    def details(self, summary: Round) -> Round:
        attempt = self._attempts.get((summary.round, summary.candidate))
        round = attempt.details(self.job, summary) if attempt and self.job else summary
        faults = tally(self._best_before(summary.round), attempt)
        asked_for = self.requests.feedback.get(summary.round, "")
        return round.model_copy(update={"usage": self._spend[summary.round], "faults": faults, "asked_for": asked_for})

    def _best_before(self, number: int) -> Attempt | None:
        earlier = (self.closed.get(earlier) for earlier in reversed(range(number)))
        return next((self._attempts.get((r.round, r.candidate)) for r in earlier if r and r.kept), None)

    def result(self) -> Result[Any]:
        # A run that was reopened to be accepted needs no worker for that to hold.
        exit, error = ("accepted", None) if self._is_accepted else self._cut_short or (None, None)
        if self.job is None:
            return Result(id=self.id, exit=exit, error=error)
        result = (self._ending or self.state().result(self.id, exit)).model_copy()
        result.error = error or result.error
        result.waiting = self.waiting and not result.exit and not self.requests.unread_signals
        result.refused = list(self.requests.refused)
        if result.exit in ("accepted", "stopped"):
            result.refused += self.requests.never_played(f"the run was {result.exit} first")
        result.rounds = [self.details(round) for round in result.rounds]
        if result.draft is None and result.best_round is not None:  # A row's result leaves out a long one.
            result.draft = result.rounds[result.best_round].draft
        return result

    def as_row(self) -> RowRun:
        """The run as its batch sees it. The rounds have no drafts."""
        result = self.result()
        if self._is_set_aside and result.exit == "stopped":
            result.exit = None
        for round in result.rounds:
            round.draft = None
        limits = self.job.limits if self.job else Limits()
        return RowRun.load({"result": result, "limits": limits, "ended": self._ended_at})

    def state(self) -> State:
        """The state from which a new execution would carry on, under today's rules."""
        if self.job is None:
            raise InputError(f"the run '{self.id}' was started with an invalid job")
        rounds = [self.closed[number] for number in range(len(self.closed))]
        best = next((self._attempts[r.round, r.candidate] for r in reversed(rounds) if r.kept), None)
        drafts = [attempt for attempt in self._attempts.values() if attempt.draft is not None]
        unfinished = next((attempt for attempt in drafts if attempt.round == len(rounds)), None)
        state = State.load({"job": self.job, "rules": versions.CURRENT})
        state.rounds = rounds
        state.best = _to_carry_on(best)
        if state.best:
            state.best.held = rounds[state.best.round].held
        state.unfinished = _to_carry_on(unfinished)
        if state.best and state.best.misses_a_must(self.job):  # Old rules did not record that.
            rounds[state.best.round] = rounds[state.best.round].model_copy(update={"missed_must": True})
        state.usage = self.usage
        state.has_given_draft = any(attempt.action == "given" for attempt in drafts)
        state.editor = self._next_editor()
        for round in rounds:
            if (attempt := self._attempts.get((round.round, round.candidate))) and attempt.repair:
                state.part_misses = attempt.repair.misses(is_kept=round.kept)
        for attempt in drafts:
            state.remember(attempt)
        self.requests.hand_over(state)
        return state

    def _next_editor(self) -> int:
        if self._last_edit is None:
            return 0
        summary = self.closed.get(self._last_edit.round)
        return self._last_edit.editor + 1 if summary and not summary.kept else self._last_edit.editor

    def _start(self, job: Any = None, fields: Any = None, *_: Any) -> None:
        self._ending, self._cut_short, self._ended_at = None, None, None
        self.waiting, self._is_set_aside = False, False
        self.payoffs = Payoffs()
        self._pending.clear()
        try:
            state = State.of_input(job, fields or {})
        except (ValueError, TypeError, AttributeError):  # A plain client can send anything. The workflow says why not.
            return
        self.job, self.usage = state.job, state.usage
        self._is_accepted = state.decision == "accepted"
        self.requests.start(state)
        self.closed = {round.round: round for round in state.rounds}
        self._attempts |= {(kept.round, kept.candidate): kept for kept in (state.best, state.unfinished) if kept}

    def _schedule(self, event_id: int, step: Step) -> None:
        self._pending[event_id] = step
        self.job = step.job
        self._close(step.previous)
        if step.kind == "edit":
            self._last_edit = step
        key = (step.round, step.candidate)
        if step.kind in ("write", "edit", "divide"):
            action: Action = "write" if step.kind == "write" else "edit"
            self._attempts[key] = Attempt(round=step.round, candidate=step.candidate, action=action)
            self._attempts[key].repair = Repair(step.job) if step.kind == "divide" else None
        elif step.kind == "evaluate" and (key not in self._attempts or self._attempts[key].draft != step.draft):
            self._attempts[key] = Attempt(round=step.round, candidate=step.candidate, draft=step.draft)
        else:
            return
        self.requests.note_attempt(self._attempts[key], step)

    def _complete(self, step: Step, outcome: Outcome) -> None:
        attempt = self._attempts[step.round, step.candidate]
        attempt.take(step, outcome)
        if attempt.repair:
            attempt.repair.take(step, outcome)
        self._spend[step.round] += outcome.usage
        self.usage += outcome.usage

    def _close(self, summary: Round | None) -> None:
        if summary:
            self.closed[summary.round] = summary

    async def _end(self, payload: Payload) -> None:
        fields = await self._value(payload)
        ending: Result[Any] = Result.load(fields)
        self.payoffs = Payoffs.load(fields.get("payoffs", {}))
        self._ending = ending
        self.usage = ending.usage
        self.closed |= {round.round: round for round in ending.rounds if round.round in self.closed}


def _to_carry_on(attempt: Attempt | None) -> Attempt | None:
    cleared = {"failures": 0, "problem": "", "cut_off": False, "forgives_musts": False, "repair": None}
    return attempt and attempt.model_copy(update=cleared)
