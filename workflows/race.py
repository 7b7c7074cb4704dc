"""A race: for each input a reference, and then each model's runs, each graded and scored against it."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Any, TypeVar

from pydantic import BaseModel
from temporalio import workflow
from temporalio.exceptions import ApplicationError, ChildWorkflowError

from redraft.core import screening
from redraft.core.drafts import clip
from redraft.core.loop import MAX_ASKS
from redraft.core.names import RUN_MEMO
from redraft.core.race.plan import BLOCK, Answer, Case, Comparison, Progress, Question, RacePlan, Scoring, oversize
from redraft.core.race.result import RaceRun
from redraft.core.steps import Mark, Outcome
from redraft.core.usage import Usage
from redraft.history.payloads import pack
from redraft.workflows.calls import StepFailedError, call_activity
from redraft.workflows.display import as_markdown
from redraft.workflows.refine import refine_as_child, refusing

M = TypeVar("M", bound=BaseModel)

MAX_BYTES_IN_FLIGHT = 3 * 1024 * 1024
"""Steps that start together go to the server in one message, and one over 4 MiB would end the workflow."""
REASON_CHARS = 600


@workflow.defn(name="Race", sandboxed=False)
class Race:
    """Takes a plan as plain JSON. Its runs are in its history, and its result only counts them."""

    @workflow.init
    def __init__(self, plan: Any = None, progress: Any = None) -> None:
        with refusing("InvalidRace"):
            self.plan = RacePlan.parse(plan)
        self.progress = Progress.model_validate(progress or {})
        self._bytes_in_flight = 0

    @workflow.run
    async def run(self, plan: Any = None, progress: Any = None) -> dict[str, Any]:
        order, state = self.plan.order, self.progress
        if not state.position:
            try:
                await call_activity("check_race", self.plan, Outcome, "check")
            except StepFailedError as error:
                raise ApplicationError(str(error), type="InvalidRace", non_retryable=True) from None
        await asyncio.gather(*(self._lane(state.position) for _ in range(self.plan.lanes())))
        if state.position < len(order):
            block = order[state.position][0] // BLOCK
            state.references = {n: answer for n, answer in state.references.items() if n // BLOCK == block}
            state.previous_run = workflow.info().run_id
            workflow.continue_as_new(args=[pack(self.plan), pack(state)])
        return {"id": workflow.info().workflow_id, "runs": state.runs, "failed": state.failed}

    async def _lane(self, start: int) -> None:
        """Take the next run, until there is none or this execution's history is long enough."""
        order, state = self.plan.order, self.progress
        while state.position < len(order):
            if state.position > start and workflow.info().is_continue_as_new_suggested():
                return
            input, model, run = order[state.position]
            state.position += 1
            await (self._enter(RaceRun(model=model, input=input, run=run)) if model else self._find_reference(input))

    async def _find_reference(self, input: int) -> None:
        expected = self.plan.inputs[input].expected
        row = RaceRun(model=self.plan.reference if expected is None else None, input=input, is_reference=True)
        answer = await self._think(row) if expected is None else Answer(row=row.model_copy(update={"output": expected}))
        self.progress.references[input] = answer
        _record(answer)

    async def _enter(self, row: RaceRun) -> None:
        plan, state = self.plan, self.progress
        await workflow.wait_condition(lambda: row.input in state.references)
        if (reference := state.references[row.input]).row.error:
            return
        answer = await self._think(row)
        if plan.judge and not answer.row.error:
            await self._judge(plan.judge, reference.row.output, answer.row)
        if plan.scorer and not answer.row.error:
            await self._score(plan.scorer, reference, answer)
        state.runs += 1
        state.failed += bool(answer.row.error)
        _record(answer)

    async def _think(self, row: RaceRun) -> Answer:
        plan, case = self.plan, self.plan.inputs[row.input]
        if plan.job is not None:
            return await self._run_job(row)
        given = case.model_copy(update={"expected": None}) if plan.thinker else Case()
        question = Question(
            row=row, task=plan.task_for(case), thinker=plan.thinker, case=given, params=plan.params.thinker
        )
        try:
            return await self._call("think", question, Answer, row)
        except StepFailedError as error:
            row.error, row.usage = clip(str(error), REASON_CHARS), error.usage
            return Answer(row=row)

    async def _run_job(self, row: RaceRun) -> Answer:
        plan = self.plan
        job = plan.job_for(plan.inputs[row.input], row.model or "", alone=row.is_reference)
        who = "reference" if row.is_reference else f"{plan.models.index(row.model or '') + 1}-{row.run + 1}"
        row.child_id = f"{workflow.info().workflow_id}/{row.input + 1}-{who}"
        try:
            async with self._room_for(job):
                result = await refine_as_child(job, id=row.child_id)
        except ChildWorkflowError as error:
            _raise_if_stopped()
            row.error = clip(f"its run was cut short: {error.cause}", REASON_CHARS)
            return Answer(row=row)
        _raise_if_stopped()
        row.usage, row.seconds = result.usage, result.usage.seconds
        if result.error or result.draft is None:
            row.error = clip(result.error or f"the job ended as {result.exit} with no draft", REASON_CHARS)
        elif problem := oversize(result.draft):
            row.error = f"the output {problem}"
        else:
            row.output = result.draft
        return Answer(row=row, kind=plan.job_kind)

    async def _judge(self, judge: str, reference: Any, row: RaceRun) -> None:
        plan, case, output = self.plan, self.plan.inputs[row.input], row.output
        if isinstance(output, str) and screening.is_contentless(output) and not screening.is_contentless(reference):
            row.judge, row.evidence = 1, "It has no content."
            return
        # As in the loop, an answer that speaks to the judge gets no more than it would without those words.
        has_remarks = screening.has_remarks(output) and not screening.has_remarks(reference)
        known = {"task": plan.question(case), "rubric": plan.rubric_for(case), "params": plan.params.judge}
        marks = []
        try:
            for candidate in [output, screening.without_remarks(output)] if has_remarks else [output]:
                asked = Comparison.model_validate(
                    known | {"judge": judge, "reference": reference, "candidate": candidate}
                )
                marks.append(await self._grade(asked, row))
        except StepFailedError as error:
            row.judge_error, row.judging = clip(str(error), REASON_CHARS), row.judging + error.usage
            return
        lowest = min(marks, key=lambda mark: mark.value)
        row.judge, row.evidence = lowest.value, lowest.evidence

    async def _grade(self, asked: Comparison, row: RaceRun) -> Mark:
        while asked.failures < MAX_ASKS:
            outcome = await self._call("grade", asked, Outcome, row)
            row.judging += outcome.usage
            if outcome.vote:
                return next(iter(outcome.vote.marks.values()))
            asked.failures += 1
            asked.problem, asked.cut_off = outcome.problem, outcome.cut_off
        raise StepFailedError(f"the judge gave no usable verdict in {MAX_ASKS} tries: {asked.problem}", Usage())

    async def _score(self, scorer: str, reference: Answer, answer: Answer) -> None:
        row, thinker = answer.row, self.plan.thinker
        variables = self.plan.inputs[row.input].variables if thinker else {}
        asked = Scoring(scorer=scorer, thinker=thinker, variables=variables, reference=reference, candidate=answer)
        try:
            row.scorer = (await self._call("score", asked, Outcome, row)).number
        except StepFailedError as error:
            row.scorer_error = clip(str(error), REASON_CHARS)

    async def _call(self, name: str, request: BaseModel, reply: type[M], row: RaceRun) -> M:
        who = "reference" if row.is_reference else f"{row.model} · run {row.run + 1}"
        async with self._room_for(request):
            return await call_activity(name, request, reply, as_markdown(f"input {row.input + 1} · {who}"))

    @asynccontextmanager
    async def _room_for(self, request: BaseModel) -> AsyncIterator[None]:
        size = len(pack(request).payload.data)
        while self._bytes_in_flight + size > MAX_BYTES_IN_FLIGHT:  # Several may wake for the room of one.
            await workflow.wait_condition(lambda: self._bytes_in_flight + size <= MAX_BYTES_IN_FLIGHT)
        self._bytes_in_flight += size
        try:
            yield
        finally:
            self._bytes_in_flight -= size


def _record(answer: Answer) -> None:
    """Put a finished run in history, where clients read it with no worker. Its output is there already."""
    row = answer.row.model_dump(mode="json", exclude={"output"}, exclude_defaults=True)
    workflow.upsert_memo({RUN_MEMO: row})


def _raise_if_stopped() -> None:
    """A child that is cancelled with the race ends with a result, which would let its lane go on."""
    if workflow.cancellation_reason() is not None:
        raise asyncio.CancelledError
