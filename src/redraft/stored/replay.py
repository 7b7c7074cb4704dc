"""The check before an upgrade: does the installed code agree with the histories that are already stored?"""

from collections.abc import AsyncIterator

from temporalio.client import Client, WorkflowHistory
from temporalio.worker import Replayer

from redraft.client.handle import OURS
from redraft.client.session import get_session
from redraft.workflows import WORKFLOWS

REFUSAL_EVENTS = 5
"""The history of a workflow that refused its input in its first task."""


async def replay(limit: int = 100) -> dict[str, str | None]:
    """Replay the unfinished runs and then the latest. For each execution, None or why it failed. Nothing is called."""
    client = (await get_session()).client
    replayer = Replayer(
        workflows=WORKFLOWS,
        namespace=client.namespace,
        data_converter=client.data_converter,
        runtime=client.service_client.config.runtime,
    )
    failures = {}
    async with replayer.workflow_replay_iterator(_histories(client, limit)) as results:
        async for result in results:
            history, failure = result.history, result.replay_failure
            failures[f"{history.workflow_id} ({history.run_id})"] = str(failure) if failure else None
    return failures


async def _histories(client: Client, limit: int) -> AsyncIterator[WorkflowHistory]:
    """A refusal of format 1 has no marker, so it would replay as input that was accepted. No worker will see it."""
    async for history in client.list_workflows(OURS, limit=limit).map_histories():
        has_failed = history.events[-1].HasField("workflow_execution_failed_event_attributes")
        if not (has_failed and len(history.events) == REFUSAL_EVENTS):
            yield history
