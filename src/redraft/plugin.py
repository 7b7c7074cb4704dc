"""redraft as one line in a Temporal worker."""

import os
from collections.abc import AsyncIterator, Iterable, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any

from temporalio import activity
from temporalio.plugin import SimplePlugin
from temporalio.worker import WorkerConfig, WorkflowRunner
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner

from redraft.activities.code import Code
from redraft.activities.durable import BEATS_PER_TIMEOUT
from redraft.activities.providers.model import Caller, ServeLocal
from redraft.activities.races.steps import RaceSteps
from redraft.activities.rows import RowSteps
from redraft.activities.steps import Steps
from redraft.inputs.race_recipe import code_in
from redraft.system.settings import CLOUD_TAKEOVER_SECONDS, TAKEOVER_SECONDS, Settings, is_temporal_cloud
from redraft.workflows import WORKFLOWS
from redraft.workflows.calls import TakeoverTime


class RedraftPlugin(SimplePlugin):
    """Adds redraft's workflows and activities: `Worker(client, ..., plugins=[RedraftPlugin()])`.

    Args:
        jobs: Job files and race files whose code this worker may run, and which `refine_as_child` may name.
        functions: Functions, agents and types, by the names that jobs use for them.
        settings: Endpoints, keys and limits. Default: from the environment.
        serve_local: What starts the model `local`. Without it, that model is refused.
    """

    def __init__(
        self,
        *,
        jobs: Iterable[str | os.PathLike[str]] = (),
        functions: Mapping[str, Any] | None = None,
        settings: Settings | None = None,
        serve_local: ServeLocal | None = None,
    ) -> None:
        self.settings = settings or Settings.from_env()
        self.code = Code(dict(functions or {}))
        for path in jobs:
            self.code.add(code_in(path))
        self.caller = Caller(self.settings, serve_local)
        self.steps = Steps(self.settings, self.caller, self.code_for)
        super().__init__(
            "redraft",
            workflows=WORKFLOWS,
            activities=[
                *self.steps.activities,
                *RowSteps(self.steps.durable).activities,
                *RaceSteps(self.steps).activities,
            ],
            workflow_runner=_letting_redraft_through,
            run_context=self._running,
        )

    def code_for(self, info: activity.Info) -> Code | None:
        return self.code

    def configure_worker(self, config: WorkerConfig) -> WorkerConfig:
        config = super().configure_worker(config)
        is_cloud = is_temporal_cloud(config["client"].service_client.config.target_host)
        usual_seconds = CLOUD_TAKEOVER_SECONDS if is_cloud else TAKEOVER_SECONDS
        takeover = timedelta(seconds=self.settings.takeover_seconds or usual_seconds)
        config["interceptors"] = [*config.get("interceptors", ()), TakeoverTime(takeover)]
        # By default the SDK holds heartbeats back for 80% of their time-out, which leaves a busy worker no margin.
        beat = takeover / BEATS_PER_TIMEOUT
        config["max_heartbeat_throttle_interval"] = min(beat, config.get("max_heartbeat_throttle_interval", beat))
        if self.settings.requests_per_minute:  # This also turns off eager activities, which would bypass it.
            config["max_task_queue_activities_per_second"] = self.settings.requests_per_minute / 60
        return config

    @asynccontextmanager
    async def _running(self) -> AsyncIterator[None]:
        try:
            yield
        finally:
            self.steps.durable.abandon()
            await self.caller.close()


def _letting_redraft_through(runner: WorkflowRunner | None) -> WorkflowRunner:
    """So that users' sandboxed workflows can import redraft."""
    runner = runner or SandboxedWorkflowRunner()
    if isinstance(runner, SandboxedWorkflowRunner):
        return replace(runner, restrictions=runner.restrictions.with_passthrough_modules("redraft"))
    return runner
