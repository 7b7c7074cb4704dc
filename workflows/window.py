"""The one way to fan out: a sliding window over a long list of work, within Temporal's limits."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import TypeVar

from temporalio import workflow
from temporalio.common import RawValue

T = TypeVar("T")

MAX_BYTES_IN_FLIGHT = 3 * 1024 * 1024
"""Commands that start together go to the server in one message, and one over 4 MiB would end the workflow."""


async def side_by_side(
    width: int, take: Callable[[], Awaitable[T | None]], work: Callable[[T], Awaitable[None]]
) -> None:
    """Work on `width` items at once, until `take` has no more."""

    async def lane() -> None:
        while (item := await take()) is not None:
            await work(item)

    await asyncio.gather(*(lane() for _ in range(width)))


class Window:
    def __init__(self, width: int, max_bytes: int = MAX_BYTES_IN_FLIGHT) -> None:
        self._width = width
        self._max_bytes = max_bytes
        self._has_taken = False
        self._bytes_in_flight = 0

    @property
    def is_history_full(self) -> bool:
        """It is time to continue as new. Every execution takes at least one item, so that the work ends."""
        return self._has_taken and workflow.info().is_continue_as_new_suggested()

    async def run(self, take: Callable[[], Awaitable[T | None]], work: Callable[[T], Awaitable[None]]) -> None:
        """Work on `width` items at once, until `take` has no more or the history is full."""

        async def take_unless_full() -> T | None:
            item = None if self.is_history_full else await take()
            self._has_taken |= item is not None
            return item

        await side_by_side(self._width, take_unless_full, work)

    @asynccontextmanager
    async def room_for(self, payloads: Iterable[RawValue | None]) -> AsyncIterator[None]:
        """Wait until these payloads can be sent, and count them as in flight meanwhile."""
        size = sum(len(raw.payload.data) for raw in payloads if raw)

        def fits() -> bool:
            return self._bytes_in_flight == 0 or self._bytes_in_flight + size <= self._max_bytes

        while not fits():  # Several may wake for the room of one.
            await workflow.wait_condition(fits)
        self._bytes_in_flight += size
        try:
            yield
        finally:
            self._bytes_in_flight -= size
