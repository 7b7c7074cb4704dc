"""Taking turns at a local model, which remembers only the prompt that it read last."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

HOLD_SECONDS = 0.3
"""Time for a run's next call to arrive."""


class Turns:
    """A semaphore whose slot can be held for a moment, so that a judge reads a draft once for all its criteria."""

    def __init__(self, slots: int) -> None:
        self._slots = asyncio.Semaphore(slots)
        self._held: dict[str, asyncio.TimerHandle] = {}

    @asynccontextmanager
    async def take(self, start: str = "") -> AsyncIterator[None]:
        """`start` is the part of the prompt that the next call may well share."""
        if held := self._held.pop(start, None):
            held.cancel()
        else:
            await self._slots.acquire()
        try:
            yield
        finally:
            if start and start not in self._held:
                self._held[start] = asyncio.get_running_loop().call_later(HOLD_SECONDS, self._let_go, start)
            else:
                self._slots.release()

    def _let_go(self, start: str) -> None:
        del self._held[start]
        self._slots.release()
