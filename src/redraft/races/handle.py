"""A stored race: reading it, carrying on with it, and ending it."""

from typing import Any

from redraft.activities.code import Code
from redraft.activities.races.steps import preflight_race
from redraft.client import records
from redraft.client.handle import Handle, Listener
from redraft.client.session import is_hosted
from redraft.client.starting import About, Place, fetch_local_models
from redraft.client.watching import wait_for_end
from redraft.client.workers import answering
from redraft.core.errors import InputError
from redraft.core.race.plan import RacePlan
from redraft.core.race.result import RaceResult
from redraft.history.race import RaceHistory
from redraft.inputs.race_recipe import RaceRecipe
from redraft.races.racing import see_through


class RaceHandle(Handle[RaceResult]):
    kind = "race"

    async def read(self) -> RaceResult:
        return (await RaceHistory.read(self.session.client, self.id)).result()

    async def resume(self, listener: Listener | None = None, **changes: Any) -> RaceResult:
        """For a race that was started from a file, or that needs no code."""
        self._refuse_changes(changes, "start another")
        run, history = self.execution, await RaceHistory.read(self.session.client, self.id)
        if run.close_time or not history.plan:
            return history.result()
        code = await self._recover_code(history.plan) if is_hosted(run.task_queue) else Code()
        place = Place(self.id, run.task_queue, code, await About.of(run), run)
        return (await see_through(self.session, place, history.plan, listener)).result()

    async def stop(self) -> RaceResult:
        if self.execution.close_time:
            raise InputError(f"the race '{self.id}' has finished")
        async with answering(self.session, self.execution.task_queue):
            await self.session.client.get_workflow_handle(self.id).cancel()
            await wait_for_end(self.session, self.id)
        return await self.read()

    async def _recover_code(self, plan: RacePlan) -> Code:
        job = plan.job and plan.job_for(plan.inputs[0], plan.models[0])
        needs_code = plan.code_names or (job and (job.code_names or job.checks.command))
        try:
            code = RaceRecipe.of(records.job_file(self.id)).code if needs_code else Code()
            await fetch_local_models(preflight_race(plan, self.session.settings, code))
        except InputError as error:
            raise InputError(f"the race '{self.id}' cannot go on here, so it stays as it is: {error}") from None
        return code
