"""Start a run with plain `temporalio`, as any Temporal client can. Run `python worker.py` in another terminal."""

import asyncio
import json
import sys
import uuid

from temporalio.client import Client, WorkflowFailureError
from temporalio.envconfig import ClientConfig

from redraft.embedded.temporal import ensure_temporal

JOB = {
    "task": "Pitch a weekend in Lisbon to a friend.",
    "musts": ["names two real places", "states a budget in euros"],
    "max_rounds": 2,
}


async def main() -> None:
    config = ClientConfig.load_client_connect_config()
    config["target_host"] = config.get("target_host") or ensure_temporal().address
    client = await Client.connect(**config)
    run = await client.start_workflow("Refine", JOB, id=f"pitch-{uuid.uuid4().hex[:10]}", task_queue="redraft")
    print(f"Started {run.id}. Waiting for a worker on the task queue 'redraft'.", file=sys.stderr)
    try:
        print(json.dumps(await run.result(), indent=2))
    except WorkflowFailureError as failure:
        sys.exit(f"The run failed: {failure.cause}")


if __name__ == "__main__":
    asyncio.run(main())
