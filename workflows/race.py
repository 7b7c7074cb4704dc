"""A race: for each input a reference, and then each model's runs, each graded and scored against it."""

import asyncio
from typing import Any, TypeVar

from pydantic import BaseModel
from temporalio import workflow
from temporalio.exceptions import ApplicationError, ChildWorkflowError

from redraft.core import screening
from redraft.core.drafts import clip
from redraft.core.loop import MAX_ASKS
from redraft.core.names import RUN_MEMO
from redraft.core.race import first_screening
from redraft.core.race.plan import (
    BLOCK,
    Answer,
    Comparison,
    Entry,
    Question,
    RaceCase,
    RacePlan,
    RaceState,
    Scoring,
    oversize,
)
from redraft.core.race.result import RaceRun
from redraft.core.schema import Record
from redraft.core.steps import Mark, Outcome
from redraft.core.usage import Usage
from redraft.history.payloads import pack
from redraft.workflows.calls import StepFailedError, call_activity
from redraft.workflows.children import new_run, result_of, start_child
from redraft.workflows.display import as_markdown
from redraft.workflows.guards import refusing, validated
from redraft.workflows.window import Window

R = TypeVar("R", bound=Record)

REASON_CHARS = 600


@workflow.defn(name="Race", sandboxed=False)
class Race:
    """Takes a plan as plain JSON. Its runs are in its history, and its result only counts them."""

    @workflow.init
    def __init__(self, plan: Any = None, state: Any = None) -> None:
        with refusing("InvalidRace"):
            self.plan = validated(RacePlan, plan)
        self.state = RaceState.load(state or {})
        self._window = Window(self.plan.lanes())

    @workflow.run
    async def run(self, plan: Any = None, state: Any = None) -> dict[str, Any]:
        order, state = self.plan.order, self.state
        if not state.position:
            try:
                await call_activity("check_race", self.plan, Outcome, "check")
            except StepFailedError as error:
                raise ApplicationError(str(error), type="InvalidRace", non_retryable=True) from None
        await self._window.run(self._next_run, self._play)
        if state.position < len(order):
            block = order[state.position].input // BLOCK
            state.references = {n: answer for n, answer in state.references.items() if n // BLOCK == block}
            state.previous_run = workflow.info().run_id
            workflow.continue_as_new(args=[pack(self.plan), pack(state)])
        return {"id": workflow.info().workflow_id, "runs": state.runs, "failed": state.failed}

    async def _next_run(self) -> Entry | None:
        if self.state.position == len(self.plan.order):
            return None
        self.state.position += 1
        return self.plan.order[self.state.position - 1]

    async def _play(self, entry: Entry) -> None:
        if entry.model is None:
            await self._find_reference(entry.input)
        else:
            await self._enter(RaceRun(model=entry.model, input=entry.input, run=entry.run))

    async def _find_reference(self, input: int) -> None:
        expected = self.plan.inputs[input].expected
        row = RaceRun(model=self.plan.reference if expected is None else None, input=input, is_reference=True)
        answer = await self._think(row) if expected is None else Answer(row=row.model_copy(update={"output": expected}))
        self.state.references[input] = answer
        _record(answer)

    async def _enter(self, row: RaceRun) -> None:
        plan, state = self.plan, self.state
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
        given = case.model_copy(update={"expected": None}) if plan.thinker else RaceCase()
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
            async with self._window.room_for([pack(job)]):
                result = await result_of(await start_child(job, new_run(job), id=row.child_id))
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
        screen = screening if workflow.patched("screening-2") else first_screening
        if isinstance(output, str) and screen.is_contentless(output) and not screen.is_contentless(reference):
            row.judge, row.evidence = 1, "It has no content."
            return
        # As in the loop, an answer that speaks to the judge gets no more than it would without those words.
        has_remarks = screen.has_remarks(output) and not screen.has_remarks(reference)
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
        row.judge, row.evidence = round(lowest.value), lowest.evidence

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

    async def _call(self, name: str, request: BaseModel, reply: type[R], row: RaceRun) -> R:
        who = "reference" if row.is_reference else f"{row.model} · run {row.run + 1}"
        packed = pack(request)
        async with self._window.room_for([packed]):
            return await call_activity(name, packed, reply, as_markdown(f"input {row.input + 1} · {who}"))


def _record(answer: Answer) -> None:
    """Put a finished run in history, where clients read it with no worker. Its output is there already."""
    row = answer.row.model_dump(mode="json", exclude={"output"}, exclude_defaults=True)
    workflow.upsert_memo({RUN_MEMO: row})


def _raise_if_stopped() -> None:
    """A child that is cancelled with the race ends with a result, which would let its lane go on."""
    if workflow.cancellation_reason() is not None:
        raise asyncio.CancelledError
