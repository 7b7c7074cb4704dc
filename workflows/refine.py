"""The loop: write, evaluate, and edit the best draft until an exit fires."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from temporalio import workflow
from temporalio.common import SearchAttributeKey, SearchAttributeUpdate
from temporalio.exceptions import ApplicationError

from redraft.core import loop, versions
from redraft.core.attempt import Attempt
from redraft.core.drafts import size
from redraft.core.errors import RedraftError
from redraft.core.job import Job
from redraft.core.names import EXIT_ATTRIBUTE, MEMO, SCORE_ATTRIBUTE
from redraft.core.result import Exit, Result
from redraft.core.state import State
from redraft.core.steering import Decision
from redraft.core.steps import Outcome, Step
from redraft.core.template import JobTemplate
from redraft.core.usage import Usage
from redraft.history.payloads import pack
from redraft.workflows import display
from redraft.workflows.calls import StepFailedError, call_activity
from redraft.workflows.decisions import TakesDecisions
from redraft.workflows.guards import is_cancelled_before, refusing, validated
from redraft.workflows.window import side_by_side

MAX_ROW_RESULT_BYTES = 16 * 1024
"""A thousand rows can end at once, and their results must fit in their batch's history."""
WAIT_SECONDS = 10 * 365 * 24 * 3600
"""Of the timer that shows a wait in the UI's timeline, with no worker. Another follows it."""

_EXIT = SearchAttributeKey.for_keyword(EXIT_ATTRIBUTE)


# Every decision is a pure function, and replay tests guard this file, so a sandbox would only cost time.
@workflow.defn(name="Refine", sandboxed=False)
class Refine(TakesDecisions):
    """Takes a job as plain JSON.

    redraft's own starters add the first fields of its state. A run that carries on takes its whole state instead.
    """

    @workflow.init
    def __init__(self, job: Any = None, state: Any = None) -> None:
        with refusing("InvalidJob"):
            self.state = State.of_input(job, state) if state else _begin(job)
        if self.state.rules > versions.CURRENT:  # This fails only the workflow task, so a newer worker can take it.
            raise RuntimeError("this run began under a later release of redraft: upgrade this worker")
        self._has_sent_job = False

    @workflow.run
    async def run(self, job: Any = None, state: Any = None) -> dict[str, Any]:
        while True:
            if loop.awaits_review(self.state):
                await self._wait_for_person()
            elif exit := loop.due_exit(self.state):
                return self._finish(exit)
            elif workflow.info().is_continue_as_new_suggested():
                self.state.previous_run, self.state.previous_id = workflow.info().run_id, None
                workflow.continue_as_new(args=[None, pack(self.state)])
            else:
                await self._play_round()

    async def _draft_and_evaluate(self, attempt: Attempt) -> None:
        with self._noting_errors():
            while step := loop.drafting_step(self.state, attempt):
                await self._perform(step, attempt)
                if step.kind == "divide":
                    await self._repair_parts(attempt)
            while step := loop.evaluation_step(self.state, attempt):
                await self._perform(step, attempt)

    async def _repair_parts(self, attempt: Attempt) -> None:
        async def take() -> Step | None:
            return loop.part_step(self.state, attempt)

        async def work(step: Step) -> None:
            with self._noting_errors():  # The other calls in flight are paid for, so they finish.
                await self._perform(step, attempt)

        await side_by_side(loop.parts_at_once(self.state), take, work)

    async def _keep_repaired_parts(self, attempt: Attempt) -> None:
        with self._noting_errors():
            if step := loop.merging_step(self.state, attempt):
                await self._perform(step, attempt)

    @contextmanager
    def _noting_errors(self) -> Iterator[None]:
        try:
            yield
        except RedraftError as error:
            self.state.error = str(error)

    async def _play_round(self) -> None:
        """One round, which a person or the deadline can cut short."""
        state, started = self.state, workflow.now()
        attempts = loop.open_round(state)
        workflow.set_current_details(display.details(state, f"Working on round {attempts[0].round}."))
        work = [asyncio.create_task(self._draft_and_evaluate(attempt)) for attempt in attempts]
        try:
            await self._until(
                lambda: bool(state.decision) or all(task.done() for task in work), loop.seconds_left(state)
            )
        except TimeoutError:
            state.seconds += 1  # Timers are rounded, so make sure that the time is up.
        state.seconds += (workflow.now() - started).total_seconds()
        for task in work:
            if not task.cancel():
                task.result()  # A bug fails the workflow task, where a fixed worker can pick it up.
        await self._until(lambda: all(task.done() for task in work))
        for attempt in attempts if not state.error else ():
            await self._keep_repaired_parts(attempt)
        loop.close_round(state, attempts)

    async def _until(
        self, condition: Callable[[], bool], timeout: float | None = None, summary: str = "deadline"
    ) -> None:
        """Wait, taking a cancellation as a person's stop, so that the run still ends with its best draft."""
        if await is_cancelled_before(condition, timeout, summary):
            self.state.decision = "stopped"

    async def _perform(self, step: Step, attempt: Attempt) -> None:
        # The job can be large, so only the first step carries it. The others find it in history.
        request = pack(step, exclude={"job"} if self._has_sent_job else None)
        self._has_sent_job = True
        try:
            outcome = await call_activity(step.kind, request, Outcome, display.step_label(step))
        except BaseException as error:
            is_priced = self.state.usage.calls or not step.calls_a_model
            cut_off = Usage(unreported_calls=int(step.calls_a_model), usd=0 if is_priced else None)
            self.state.charge(error.usage if isinstance(error, StepFailedError) else cut_off)
            raise
        loop.take(self.state, attempt, step, outcome)

    async def _wait_for_person(self) -> None:
        self._publish(None)
        is_shown = self.state.rules >= versions.SHOWS_ITS_WAIT
        if is_shown and self.state.searchable:
            workflow.upsert_search_attributes([_EXIT.value_set("waiting")])
        with suppress(TimeoutError):
            timeout = WAIT_SECONDS if is_shown else None
            await self._until(lambda: not loop.awaits_review(self.state), timeout, display.WAITING)
        workflow.upsert_memo({MEMO: {}})
        if is_shown and self.state.searchable:
            workflow.upsert_search_attributes([_EXIT.value_unset()])

    def _finish(self, exit: Exit) -> dict[str, Any]:
        result = self._publish(exit)
        if self.state.is_row and size(result.draft) > MAX_ROW_RESULT_BYTES:
            result.draft = None
        ending = result.compact()
        if self.state.is_row and self.state.payoffs.kinds:
            ending["payoffs"] = self.state.payoffs.model_dump()
        if exit == "error":
            raise ApplicationError(result.error or "", ending, type="RefineError", non_retryable=True)
        return ending

    def _publish(self, exit: Exit | None) -> Result[Any]:
        """Put the exit, or the wait for a person, where lists and the UI can read it with no worker."""
        result = self.state.result(workflow.info().workflow_id, exit)
        status = {"exit": exit, "waiting": exit is None, "bar": result.bar, "score": result.score}
        status |= {} if exit else display.for_reviewer(result)
        workflow.set_current_details(display.details(self.state, f"Ended as {exit}." if exit else display.WHAT_TO_DO))
        scores = [round.score for round in result.rounds[-display.SHOWN_ROUNDS :]]
        last = self.state.rounds[-1].model_dump(mode="json", exclude_defaults=True) if self.state.rounds else None
        workflow.upsert_memo({MEMO: status | {"scores": scores, "rounds": len(result.rounds), "last": last}})
        if exit and self.state.searchable:
            found: list[SearchAttributeUpdate[Any]] = [_EXIT.value_set(exit)]
            if result.score is not None:
                found.append(SearchAttributeKey.for_float(SCORE_ATTRIBUTE).value_set(result.score))
            workflow.upsert_search_attributes(found)
        return result

    def _decide(self, decision: Decision) -> None:
        super()._decide(decision)
        if self.state.rules >= versions.FILLS_VARIABLES and loop.awaits_review(self.state):
            self._publish(None)


def _begin(job: Any) -> State:
    """A plain Temporal client names no version of the rules, so a marker in history records it."""
    newest_first = range(versions.CURRENT, versions.FIRST, -1)
    version = next((number for number in newest_first if workflow.patched(f"rules-{number}")), versions.FIRST)
    if version >= versions.FILLS_VARIABLES:
        job = JobTemplate.of(job).fill()
    return State.begin(validated(Job, job), rules=version)
