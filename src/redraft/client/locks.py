"""One command at a time on a batch or a run: two would replace each other's workflow. A lock ends with its process."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from redraft.core.drafts import digest
from redraft.core.errors import InputError
from redraft.system import folders

RETRY_SECONDS = 0.05


@asynccontextmanager
async def locked(id: str, *, wait: bool = False) -> AsyncIterator[None]:
    """Unless it is to `wait`, this gives up after a second."""
    from filelock import FileLock, Timeout

    lock, waited = FileLock(folders.home() / "locks" / digest(id)), 0.0
    while not lock.is_locked:
        try:
            lock.acquire(blocking=False)
        except Timeout:
            if not wait and (waited := waited + RETRY_SECONDS) > 1:
                raise InputError(f"another command is working on the batch '{id}': wait for it, or stop it") from None
            await asyncio.sleep(RETRY_SECONDS)
    try:
        yield
    finally:
        lock.release()
