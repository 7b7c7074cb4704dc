"""redraft inside a Temporal application that has its own data converter and a sandboxed workflow.

Two lines are new: the plugin, and `refine_as_child`. Needs a server: TEMPORAL_ADDRESS, or else localhost:7233.
"""

import asyncio
from datetime import date
from uuid import uuid4

from pydantic import BaseModel
from temporalio import workflow
from temporalio.client import Client
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.envconfig import ClientConfig
from temporalio.worker import Worker

from redraft import RedraftPlugin, refine_as_child


class Release(BaseModel):
    product: str
    day: date
    note: str | None = None


@workflow.defn
class Announce:
    @workflow.run
    async def run(self, release: Release) -> Release:
        task = f"Announce in two sentences that {release.product} ships on {release.day:%d %B}."
        result = await refine_as_child({"task": task, "musts": ["gives the date"]})
        return release.model_copy(update={"note": result.draft if result.passed else None})


async def main():
    config = {"target_host": "localhost:7233"} | ClientConfig.load_client_connect_config()
    client = await Client.connect(**config, data_converter=pydantic_data_converter)
    async with Worker(client, task_queue="releases", workflows=[Announce], plugins=[RedraftPlugin()]):
        release = Release(product="Kettle 2", day=date(2031, 5, 30))
        print(repr(await client.execute_workflow(Announce.run, release, id=uuid4().hex, task_queue="releases")))


if __name__ == "__main__":
    asyncio.run(main())
