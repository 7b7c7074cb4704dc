"""Whether the namespace has our search attributes. A workflow that sets one that it lacks is stuck."""

import asyncio
import math
import time
from contextlib import suppress

from temporalio.client import Client
from temporalio.service import RPCError

from redraft.core.names import EXIT_ATTRIBUTE, SCORE_ATTRIBUTE

ASK_AGAIN_SECONDS = 300
_QUERY = f"WorkflowId = '-' AND {EXIT_ATTRIBUTE} = '-' AND {SCORE_ATTRIBUTE} = 0.5"


class SearchAttributes:
    def __init__(self) -> None:
        self._exist = False
        self._asked_at = -math.inf
        self._asking = asyncio.Lock()

    async def exist(self, client: Client) -> bool:
        async with self._asking:
            if not self._exist and time.monotonic() - self._asked_at > ASK_AGAIN_SECONDS:
                with suppress(RPCError):
                    await client.count_workflows(_QUERY)
                    self._exist = True
                self._asked_at = time.monotonic()
        return self._exist
