"""The activities of the loop: write, evaluate and edit."""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from datetime import timedelta
from typing import Any

from pydantic import BaseModel
from temporalio import activity
from temporalio.client import Client
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError
from temporalio.service import RPCError

from redraft.activities.code import Code
from redraft.activities.drafting import make_draft
from redraft.activities.durable import Durable, Meter
from redraft.activities.evaluation import evaluate_draft
from redraft.activities.providers.model import Caller
from redraft.activities.toolkit import Toolkit, preflight
from redraft.core.errors import UnusableReplyError
from redraft.core.names import EXIT_ATTRIBUTE, SCORE_ATTRIBUTE
from redraft.core.steps import Outcome, Step
from redraft.history.payloads import unpack
from redraft.system.settings import Settings

CodeFor = Callable[[str], Code | None]
"""The code for the workflow with this ID, or None if this worker should leave that workflow alone."""


class Steps:
    def __init__(self, settings: Settings, caller: Caller, code_for: CodeFor) -> None:
        self._settings = settings
        self._caller = caller
        self._code_for = code_for
        self.durable = Durable(settings)
        self._searchable = False

    @property
    def activities(self) -> list[Callable[..., Any]]:
        return [self.write, self.evaluate, self.edit]

    @activity.defn(name="redraft.write")
    async def write(self, step: RawValue) -> RawValue:
        return await self._perform(make_draft, unpack(Step, step))

    @activity.defn(name="redraft.evaluate")
    async def evaluate(self, step: RawValue) -> RawValue:
        return await self._perform(evaluate_draft, unpack(Step, step))

    @activity.defn(name="redraft.edit")
    async def edit(self, step: RawValue) -> RawValue:
        return await self._perform(make_draft, unpack(Step, step))

    async def run(self, work: Callable[[Toolkit], Awaitable[BaseModel]]) -> RawValue:
        """Do an activity's work durably, with the code of the workflow that asked for it."""
        info = activity.info()
        code = self._code_for(info.workflow_id or "")
        if code is None:
            # Runs that shared a queue can be resumed one by one. The others must wait, and cost nothing.
            wait = timedelta(seconds=min(info.attempt, 5))
            raise ApplicationError("waiting for this run to be resumed", type="Unclaimed", next_retry_delay=wait)
        return await self.durable.run(lambda meter: work(Toolkit(self._settings, self._caller, code, meter)))

    async def _perform(self, action: Callable[[Step, Toolkit], Awaitable[Outcome]], step: Step) -> RawValue:
        async def work(kit: Toolkit) -> Outcome:
            if step.first:
                preflight(step.job, kit.settings, kit.code)
                self._searchable = self._searchable or await is_searchable(activity.client())
            kit.code.require(step.job)
            try:
                outcome = Outcome() if _has_spent_budget(step, kit.meter) else await action(step, kit)
            except UnusableReplyError as error:
                outcome = Outcome().reject(error)
            outcome.problem = outcome.problem and kit.settings.redact(outcome.problem)
            outcome.usage, outcome.searchable = kit.meter.usage, step.first and self._searchable
            return outcome

        return await self.run(work)


async def is_searchable(client: Client) -> bool:
    """Whether the namespace has our search attributes. A workflow that sets one that it lacks is stuck."""
    with suppress(RPCError):
        await client.count_workflows(f"WorkflowId = '-' AND {EXIT_ATTRIBUTE} = '-' AND {SCORE_ATTRIBUTE} = 0.5")
        return True
    return False


def _has_spent_budget(step: Step, meter: Meter) -> bool:
    """Whether the step's own failed tries have used up what was left."""
    return (
        step.spent is not None
        and meter.usage.budget_tokens > 0
        and (step.spent + meter.usage).exhausts(step.job.limits)
    )
