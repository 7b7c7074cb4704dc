"""Reading a run from its history. That needs no worker, and holds every round's draft and verdicts."""

import json
from collections import defaultdict
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any

from temporalio.api.common.v1 import Payload
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client
from temporalio.common import RawValue
from temporalio.service import RPCError, RPCStatusCode

from redraft.core.attempt import Attempt
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.names import MEMO
from redraft.core.result import Exit, Result, Round
from redraft.core.state import State
from redraft.core.steps import Outcome, Step
from redraft.core.usage import Usage
from redraft.history.payloads import unpack


async def read_run(client: Client, id: str) -> "RunHistory":
    history = RunHistory(id)
    async for event in events_of(client, id):
        history.add(event)
    return history


async def events_of(
    client: Client, id: str, run_id: str | None = None, *, follow: bool = False
) -> AsyncIterator[HistoryEvent]:
    """The events of every execution of a run, oldest first. With `follow`, until the run ends."""
    earlier: list[str] | None = None
    while True:
        handle, run_id = client.get_workflow_handle(id, run_id=run_id), None
        async for event in handle.fetch_history_events(wait_new_event=follow):
            if earlier is None:
                earlier = await _earlier_executions(client, id, event)
                for old_id in earlier:
                    async for old in client.get_workflow_handle(id, run_id=old_id).fetch_history_events():
                        yield old
            yield event
            run_id = event.workflow_execution_continued_as_new_event_attributes.new_execution_run_id
        if not run_id:
            return


async def _earlier_executions(client: Client, id: str, started: HistoryEvent) -> list[str]:
    run_ids: list[str] = []
    while len(arguments := started.workflow_execution_started_event_attributes.input.payloads) == 2:
        if not (previous := (json_of(arguments[1]) or {}).get("previous_run")):
            break
        try:
            started = await anext(client.get_workflow_handle(id, run_id=previous).fetch_history_events(page_size=1))
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            break  # It has outlived the cluster's retention. Its scores and its best draft were carried on.
        run_ids.append(previous)
    return run_ids[::-1]


class RunHistory:
    """A run as its events tell it. Scores and exits are read as recorded, never worked out again."""

    def __init__(self, id: str) -> None:
        self.id = id
        self.job: Job | None = None
        """With the bar and cap as last seen. None if the input was not a job."""
        self.closed: dict[int, Round] = {}
        self.usage = Usage()
        self.waiting = False
        self.ending: Result[Any] | None = None
        self._cut_short: tuple[Exit, str | None] | None = None
        self._notes: list[str] = []
        self._steps: dict[int, Step] = {}
        self._attempts: dict[tuple[int, int], Attempt] = {}
        self._spend: dict[int, Usage] = defaultdict(Usage)

    def add(self, event: HistoryEvent) -> None:
        kind = event.WhichOneof("attributes") or ""
        facts: Any = getattr(event, kind, None)
        match kind.removesuffix("_event_attributes"):
            case "workflow_execution_started":
                self._start([json_of(payload) for payload in facts.input.payloads])
            case "activity_task_scheduled":
                self._schedule(event.event_id, unpack(Step, RawValue(facts.input.payloads[0])))
            case "activity_task_completed":
                step, outcome = (
                    self._steps.pop(facts.scheduled_event_id),
                    unpack(Outcome, RawValue(facts.result.payloads[0])),
                )
                self._attempts[step.round, step.candidate].take(step, outcome)
                self._spend[step.round] += outcome.usage
                self.usage += outcome.usage
            case "workflow_properties_modified" if MEMO in facts.upserted_memo.fields:
                status = json_of(facts.upserted_memo.fields[MEMO])
                self.waiting = status.get("waiting", False)
                self._close(status.get("last") and Round.model_validate(status["last"]))
            case "workflow_execution_completed":
                self._end(facts.result.payloads[0])
            case "workflow_execution_failed" if facts.failure.application_failure_info.type == "RefineError":
                self._end(facts.failure.application_failure_info.details.payloads[0])
            case "workflow_execution_failed":
                self._cut_short = "error", facts.failure.message
            case "workflow_execution_timed_out":
                self._cut_short = "deadline", None
            case "workflow_execution_terminated" | "workflow_execution_canceled":
                self._cut_short = "stopped", None

    def details(self, summary: Round) -> Round:
        attempt = self._attempts.get((summary.round, summary.candidate))
        round = attempt.details(self.job, summary) if attempt and self.job else summary
        return round.model_copy(update={"usage": self._spend[summary.round]})

    def result(self) -> Result[Any]:
        exit, error = self._cut_short or (None, None)
        if self.job is None:
            return Result(id=self.id, exit=exit, error=error)
        result = self.ending or self.state().result(self.id, exit)
        changes = {"error": error or result.error, "waiting": self.waiting and not result.exit}
        return result.model_copy(update=changes | {"rounds": [self.details(round) for round in result.rounds]})

    def state(self) -> State:
        """The state from which a new execution would carry on."""
        if self.job is None:
            raise InputError(f"the run '{self.id}' was started with an invalid job")
        rounds = [self.closed[number] for number in range(len(self.closed))]
        best = next((self._attempts[r.round, r.candidate] for r in reversed(rounds) if r.kept), None)
        drafts = [attempt for attempt in self._attempts.values() if attempt.draft is not None]
        unfinished = next((attempt for attempt in drafts if attempt.round == len(rounds)), None)
        state = State(
            job=self.job,
            rounds=rounds,
            best=best and best.model_copy(update={"failures": 0, "problem": ""}),
            unfinished=unfinished and unfinished.model_copy(update={"failures": 0, "problem": ""}),
            usage=self.usage,
            notes=self._notes,
        )
        for attempt in drafts:
            state.remember(attempt)
        return state

    def _start(self, arguments: list[Any]) -> None:
        self.ending, self._cut_short, self.waiting = None, None, False
        with suppress(InputError):
            job, carried, *_ = [*arguments, None, None]
            state = State.model_validate(carried) if carried else State.begin(Job.parse(job))
            self.job, self.usage = state.job, state.usage
            self.closed = {round.round: round for round in state.rounds}
            self._attempts |= {(kept.round, kept.candidate): kept for kept in (state.best, state.unfinished) if kept}

    def _schedule(self, event_id: int, step: Step) -> None:
        self._steps[event_id], self.job = step, step.job
        self._close(step.previous)
        key = (step.round, step.candidate)
        if step.kind != "evaluate":
            self._attempts[key] = Attempt(round=step.round, candidate=step.candidate, action=step.kind)
            self._notes = step.brief.notes
        elif key not in self._attempts or self._attempts[key].draft is None:
            self._attempts[key] = Attempt(round=step.round, candidate=step.candidate, draft=step.draft)

    def _close(self, summary: Round | None) -> None:
        if summary:
            self.closed[summary.round] = summary

    def _end(self, payload: Payload) -> None:
        self.ending = unpack(Result, RawValue(payload))
        self.usage = self.ending.usage
        self.closed |= {round.round: round for round in self.ending.rounds if round.round in self.closed}
        if self.job:
            self.job = self.job if self.job.pass_mark == self.ending.bar else self.job.but(bar=self.ending.bar)


def json_of(payload: Payload) -> Any:
    if payload.metadata["encoding"] not in (b"json/plain", b"binary/null"):
        raise InputError("this run's payloads are encrypted or compressed by a codec, so redraft cannot read them")
    return json.loads(payload.data or b"null")
