"""Reading a race from its history, which holds every run."""

from typing import Any, Self

from pydantic import ValidationError
from temporalio.api.history.v1 import HistoryEvent
from temporalio.client import Client
from temporalio.service import RPCError, RPCStatusCode

from redraft.core.errors import InputError
from redraft.core.names import RUN_MEMO
from redraft.core.race.plan import Answer, RacePlan
from redraft.core.race.result import RaceResult, RaceRun, Status
from redraft.core.race.standings import standings
from redraft.core.schema import explain
from redraft.core.steps import Outcome
from redraft.core.usage import Usage
from redraft.history.events import History


class RaceHistory(History):
    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.plan: RacePlan | None = None
        self.finished: list[Answer] = []
        self._status: Status = "unfinished"
        self._error: str | None = None
        self._answers: dict[tuple[Any, ...], Answer] = {}
        self._drafts: dict[str, Any] = {}
        self._client: Client | None = None

    @classmethod
    def on(cls, client: Client, id: str) -> Self:
        history = super().on(client, id)
        history._client = client
        return history

    async def _take(self, kind: str, facts: Any, event: HistoryEvent) -> None:
        match kind:
            case "workflow_execution_started" if self.plan is None:
                plan, *_ = *await self._arguments(facts), None
                try:
                    self.plan = RacePlan.load(plan)
                except ValidationError as error:
                    raise InputError(f"the race '{self.id}' has an invalid plan: {explain(error)}") from None
            case "activity_task_completed" if self._activity_name(facts.scheduled_event_id) == "redraft.think":
                answer = Answer.load(await self._activity_value(facts.scheduled_event_id, facts.result.payloads[0]))
                self._answers[_key(answer.row)] = answer
            case "child_workflow_execution_completed":
                child = facts.workflow_execution.workflow_id
                self._drafts[child] = (await self._value(facts.result.payloads[0], child)).get("draft")
            case "workflow_properties_modified" if RUN_MEMO in facts.upserted_memo.fields:
                row = RaceRun.load(await self._value(facts.upserted_memo.fields[RUN_MEMO]))
                await self._set_job_judging_apart(row)
                self._finish(row)
            case "workflow_execution_completed":
                self._status = "finished"
            case "workflow_execution_failed":
                self._status, self._error = "error", await self._message(facts.failure)
            case "workflow_execution_canceled" | "workflow_execution_terminated" | "workflow_execution_timed_out":
                self._status = "stopped"

    def result(self) -> RaceResult:
        assert self.plan
        result = standings(self.id, self.plan, [answer.row for answer in self.finished])
        result.status, result.error = self._status, self._error
        if self._status == "finished" and not result.rows:
            reference = result.inputs[0].reference
            result.status, result.error = "error", f"the reference failed: {reference and reference.error}"
        return result

    async def _set_job_judging_apart(self, row: RaceRun) -> None:
        """A job's result has one sum for all its models, so only its own history tells them apart."""
        assert self.plan
        if not (self.plan.job_names_a_judge and row.child_id and row.usage.calls):
            return
        spend = await _JobSpend.of(self._client, row.child_id) if self._client else None
        row.job_judging = spend.judge if spend else None
        if spend:
            row.usage -= spend.judge
            row.seconds = row.usage.seconds
            if spend.judge.usd is None:  # That made the sum unknown too.
                row.usage.usd = spend.entrant.usd

    def _finish(self, row: RaceRun) -> None:
        """Join a run's record with its output."""
        assert self.plan
        answer = Answer(row=row)
        if thought := self._answers.pop(_key(row), None):
            row.output, answer.kind = thought.row.output, thought.kind
        elif row.child_id and not row.error:
            row.output, answer.kind = self._drafts.pop(row.child_id), self.plan.job_kind
        elif row.model is None:
            row.output = self.plan.inputs[row.input].expected
        self.finished.append(answer)


class _JobSpend(History):
    """What the steps of a job's run spent, up to its first ending. A person may have reopened it since."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.entrant, self.judge = Usage(), Usage()
        self._has_ended = False

    @classmethod
    async def of(cls, client: Client, id: str) -> Self | None:
        """None if the run is no longer stored."""
        try:
            return await cls.read(client, id)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
            return None

    async def _take(self, kind: str, facts: Any, event: HistoryEvent) -> None:
        self._has_ended |= kind in ("workflow_execution_completed", "workflow_execution_failed")
        if kind != "activity_task_completed" or self._has_ended:
            return
        outcome = Outcome.load(await self._activity_value(facts.scheduled_event_id, facts.result.payloads[0]))
        if self._activity_name(facts.scheduled_event_id) == "redraft.evaluate":
            self.judge += outcome.usage
        else:
            self.entrant += outcome.usage


def _key(row: RaceRun) -> tuple[Any, ...]:
    return row.input, row.model, row.run, row.is_reference
