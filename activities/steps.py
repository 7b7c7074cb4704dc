"""The activities of the loop: write, evaluate, edit, and those of a repair by part."""

import asyncio
import json
from collections.abc import Awaitable, Callable
from typing import Any

from cachetools import LRUCache
from pydantic import BaseModel
from temporalio import activity
from temporalio.common import RawValue

from redraft.activities import repairing
from redraft.activities.code import Code
from redraft.activities.drafting import make_draft
from redraft.activities.durable import Durable, Meter, UnclaimedError
from redraft.activities.evaluation import evaluate_draft
from redraft.activities.providers.model import Caller
from redraft.activities.search import SearchAttributes
from redraft.activities.toolkit import Toolkit, preflight
from redraft.core.errors import UnusableReplyError
from redraft.core.job import Job
from redraft.core.names import batch_of, context_page
from redraft.core.steps import Outcome, Step
from redraft.core.template import JobTemplate
from redraft.history.pages import read_page
from redraft.history.run import RunHistory
from redraft.system.settings import Settings

CodeFor = Callable[[activity.Info], Code | None]
"""The code for an activity's workflow, or None if this worker should leave that workflow alone."""
Action = Callable[[Step, Toolkit], Awaitable[Outcome]]

ACTIONS: dict[str, Action] = {
    "write": make_draft,
    "evaluate": evaluate_draft,
    "edit": make_draft,
    "divide": repairing.divide_draft,
    "repair": repairing.repair_parts,
    "compare": repairing.compare_meaning,
    "merge": repairing.merge_parts,
}
CACHED_JOB_BYTES = 32 * 1024 * 1024
CACHED_CONTEXTS = 64
CLAIM_LOOKS, CLAIM_LOOK_SECONDS = 20, 0.025
PARSED_JOB_BYTES = 8 * 1024
"""What a job takes in memory beyond its text."""


class Steps:
    def __init__(self, settings: Settings, caller: Caller, code_for: CodeFor) -> None:
        self._settings = settings
        self._caller = caller
        self._code_for = code_for
        self.durable = Durable(settings)
        self._search_attributes = SearchAttributes()
        self._jobs = LRUCache[str | None, Job](CACHED_JOB_BYTES, getsizeof=_size_of)
        self._contexts = LRUCache[str, dict[str, str]](CACHED_CONTEXTS)

    @property
    def activities(self) -> list[Callable[..., Any]]:
        return [*(self._activity(kind, action) for kind, action in ACTIONS.items()), self.read_job]

    def _activity(self, kind: str, action: Action) -> Callable[..., Any]:
        @activity.defn(name=f"redraft.{kind}")
        async def perform(step: RawValue) -> RawValue:
            return await self.run(lambda kit: self._perform(action, step, kit))

        return perform

    @activity.defn(name="redraft.read_job")
    async def read_job(self, name: RawValue) -> RawValue:
        async def work(kit: Toolkit) -> JobTemplate:
            return kit.code.job_file(json.loads(name.payload.data))

        return await self.run(work)

    async def run(self, work: Callable[[Toolkit], Awaitable[BaseModel]]) -> RawValue:
        """Do an activity's work durably, with the code of the workflow that asked for it."""

        async def with_toolkit(meter: Meter) -> BaseModel:
            return await work(Toolkit(self._settings, self._caller, await self._claimed_code(), meter))

        return await self.durable.run(with_toolkit)

    async def _claimed_code(self) -> Code:
        """Runs that share a queue are claimed one by one. The others wait, and cost nothing."""
        for _ in range(CLAIM_LOOKS):  # A run that a person reopens is claimed a moment after it starts.
            if (code := self._code_for(activity.info())) is not None:
                return code
            await asyncio.sleep(CLAIM_LOOK_SECONDS)
        raise UnclaimedError("waiting for this run to be resumed")

    async def _perform(self, action: Action, raw: RawValue, kit: Toolkit) -> Outcome:
        step = await self._with_job(json.loads(raw.payload.data))
        if step.first:
            await _preflight(step.job, kit)
        searchable = step.first and await self._search_attributes.exist(activity.client())
        kit.code.require(step.job)
        try:
            outcome = Outcome() if _has_spent_budget(step, kit.meter) else await action(step, kit)
        except UnusableReplyError as error:
            outcome = Outcome().reject(error)
        outcome.problem = outcome.problem and kit.settings.redact(outcome.problem)
        for replacement in outcome.replacements:
            replacement.problem = replacement.problem and kit.settings.redact(replacement.problem)
        outcome.usage = kit.meter.usage
        outcome.searchable = searchable
        return outcome

    async def _with_job(self, fields: dict[str, Any]) -> Step:
        """Only the first step of an execution carries the job. A worker that missed it reads it from history."""
        info = activity.info()
        if "job" in fields:
            job = self._jobs[info.workflow_run_id] = Job.load(fields["job"])
        elif (cached := self._jobs.get(info.workflow_run_id)) is not None:
            job = cached
        else:
            job = await RunHistory.job_of(activity.client(), info.workflow_id or "", info.workflow_run_id)
            self._jobs[info.workflow_run_id] = job
        return Step.load(fields | {"job": await self._with_context(job)})

    async def _with_context(self, job: Job) -> Job:
        """A row's job has only the digest of its batch's context."""
        if not job.stored_context:
            return job
        page = context_page(batch_of(activity.info().workflow_id or "") or "", job.stored_context)
        if (texts := self._contexts.get(page)) is None:
            texts = self._contexts[page] = await read_page(activity.client(), page)
        return job.model_copy(update={"context": texts})


async def _preflight(job: Job, kit: Toolkit) -> None:
    if job.checks.command:  # The sandbox may have to be installed, which would hold up heartbeats.
        await asyncio.to_thread(preflight, job, kit.settings, kit.code)
    else:
        preflight(job, kit.settings, kit.code)


def _size_of(job: Job) -> int:
    return PARSED_JOB_BYTES + len(job.model_dump_json(exclude_defaults=True))


def _has_spent_budget(step: Step, meter: Meter) -> bool:
    """Whether the step's own failed tries have used up what was left."""
    has_failed_tries = meter.usage.budget_tokens > 0
    return step.spent is not None and has_failed_tries and (step.spent + meter.usage).exhausts(step.job.limits)
