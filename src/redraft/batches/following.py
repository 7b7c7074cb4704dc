"""Following a batch to its end."""

import asyncio
from collections.abc import Callable

from redraft.batches.setup import BatchSetup
from redraft.batches.stored import REQUESTS_AT_ONCE, read_run
from redraft.client.records import RowCopies
from redraft.client.session import Session
from redraft.client.watching import follow
from redraft.core.batch.result import Progress
from redraft.core.batch.rows import must_go_on
from redraft.history.batch import BatchHistory

OnProgress = Callable[[Progress], object]


class Follower:
    """Copies each row's result as it ends, so that little is left to read afterwards."""

    def __init__(
        self, session: Session, setup: BatchSetup, progress: Progress, awaited: set[str], on_progress: OnProgress | None
    ) -> None:
        self._session = session
        self._setup = setup
        self._progress = progress
        self._awaited = awaited
        self._on_progress = on_progress
        self._copies = RowCopies(session.connection.cluster)
        self._ended: asyncio.Queue[str | None] = asyncio.Queue()

    def tell(self) -> None:
        if self._on_progress:
            self._on_progress(self._progress)

    async def follow(self) -> BatchHistory:
        self.tell()
        following = asyncio.create_task(self._follow_history())
        tasks = [following, *(asyncio.create_task(self._copy_rows()) for _ in range(REQUESTS_AT_ONCE))]
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()
            self._copies.write()
        return following.result()

    async def _follow_history(self) -> BatchHistory:
        history = await follow(self._session, BatchHistory, self._setup.id, self._note_endings)
        for _ in range(REQUESTS_AT_ONCE):
            self._ended.put_nowait(None)
        return history

    async def _note_endings(self, history: BatchHistory) -> None:
        while history.ended:
            self._ended.put_nowait(history.ended.pop())

    async def _copy_rows(self) -> None:
        while id := await self._ended.get():
            run = await read_run(self._session, id)
            if run is None or run.ended is None:
                continue
            self._copies.keep(run)
            if id in self._awaited and not must_go_on(run.result, self._setup.first_job):
                self._awaited.remove(id)
                self._progress.add(run.result)
                self.tell()
