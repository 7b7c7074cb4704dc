"""The check before an upgrade: does the installed code agree with the histories that are already stored?"""

from temporalio.worker import Replayer

from redraft.client.session import get_session
from redraft.client.stored import OURS
from redraft.workflows import WORKFLOWS


async def replay(limit: int = 100) -> dict[str, str | None]:
    """Replay the unfinished runs and then the latest. For each execution, None or why it failed. Nothing is called."""
    client = (await get_session()).client
    runs = client.list_workflows(OURS, limit=limit).map_histories()
    replayer = Replayer(workflows=WORKFLOWS, runtime=client.service_client.config.runtime)
    failures = {}
    async with replayer.workflow_replay_iterator(runs) as results:
        async for result in results:
            history, failure = result.history, result.replay_failure
            failures[f"{history.workflow_id} ({history.run_id})"] = str(failure) if failure else None
    return failures
