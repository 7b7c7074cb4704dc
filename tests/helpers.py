"""What many tests share."""

import time
from pathlib import Path

from redraft.client.session import get_session
from redraft.system.threads import blocking

ROOT = Path(__file__).parent.parent


def eventually(probe, timeout=30):
    """The first true value of `probe()`."""
    deadline = time.monotonic() + timeout
    while not (value := probe()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)
    return value


@blocking
async def with_client(request):
    """The result of `request(client)`, on the Temporal client that redraft uses."""
    return await request((await get_session()).client)


def history_of(id, run_id=None):
    return with_client(lambda client: client.get_workflow_handle(id, run_id=run_id).fetch_history())


def executions_of(id):
    """Oldest first."""

    async def request(client):
        return [execution async for execution in client.list_workflows(f"WorkflowId = '{id}'")]

    return sorted(with_client(request), key=lambda execution: execution.start_time)
