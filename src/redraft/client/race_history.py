"""Reading a race from its history, which holds every run."""

from typing import Any

from temporalio.api.history.v1 import HistoryEvent
from temporalio.common import RawValue

from redraft.client.history import json_of
from redraft.core.errors import InputError
from redraft.core.names import RUN_MEMO
from redraft.core.race.plan import Answer, RacePlan
from redraft.core.race.result import RaceResult, RaceRun, Status
from redraft.core.race.standings import standings
from redraft.history.payloads import unpack


class RaceHistory:
    def __init__(self, id: str) -> None:
        self.id = id
        self.plan: RacePlan | None = None
        self.finished: list[Answer] = []
        self._status: Status = "unfinished"
        self._error: str | None = None
        self._thinking: set[int] = set()
        self._answers: dict[tuple[Any, ...], Answer] = {}
        self._drafts: dict[str, Any] = {}

    def add(self, event: HistoryEvent) -> None:
        kind = event.WhichOneof("attributes") or ""
        facts: Any = getattr(event, kind, None)
        match kind.removesuffix("_event_attributes"):
            case "workflow_execution_started" if self.plan is None:
                try:
                    self.plan = RacePlan.parse(next(map(json_of, facts.input.payloads), None))
                except InputError as error:
                    raise InputError(f"the race '{self.id}' was started with an invalid plan: {error}") from None
            case "activity_task_scheduled" if facts.activity_type.name == "redraft.think":
                self._thinking.add(event.event_id)
            case "activity_task_completed" if facts.scheduled_event_id in self._thinking:
                answer = unpack(Answer, RawValue(facts.result.payloads[0]))
                self._answers[_key(answer.row)] = answer
            case "child_workflow_execution_completed":
                self._drafts[facts.workflow_execution.workflow_id] = json_of(facts.result.payloads[0]).get("draft")
            case "workflow_properties_modified" if RUN_MEMO in facts.upserted_memo.fields:
                self._finish(RaceRun.model_validate(json_of(facts.upserted_memo.fields[RUN_MEMO])))
            case "workflow_execution_continued_as_new":
                self._thinking.clear()
            case "workflow_execution_completed":
                self._status = "finished"
            case "workflow_execution_failed":
                self._status, self._error = "error", facts.failure.message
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


def _key(row: RaceRun) -> tuple[Any, ...]:
    return row.input, row.model, row.run, row.is_reference
