"""From an ID to its page on disk. This needs no worker."""

import asyncio
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from redraft.client.history import read_run
from redraft.client.session import get_session
from redraft.client.watching import delay_of
from redraft.core.errors import InputError
from redraft.system.files import reason, replacing


async def report(id: str, out: str | os.PathLike[str]) -> Path:
    """Write one self-contained page about a run, batch or race as it stands. Returns the path."""
    path = Path(out)
    if path.suffix.lower() not in (".html", ".htm"):  # So that a slip of the hand cannot replace a job or its rows.
        raise InputError(f"a report is a web page, so its name must end in .html, which '{path}' does not")
    page = await asyncio.to_thread(await _renderer(id))
    try:
        with replacing(path) as file:
            file.write(page)
    except OSError as error:
        raise InputError(f"cannot write {path}: {reason(error)}") from None
    return path


async def _renderer(id: str) -> Callable[[], str]:
    # Imported here, so that a program that writes no report does not wait for them.
    from redraft.batches.stored import load_batch
    from redraft.client.races import load_race
    from redraft.reports.batch import batch_page
    from redraft.reports.race import race_page
    from redraft.reports.run import run_page

    if batch := await load_batch(id):
        return partial(batch_page, batch)
    session = await get_session()
    run = await session.describe(id)
    if run.workflow_type == "Race":
        return partial(race_page, await load_race(id))
    history = await read_run(session.client, id)
    return partial(run_page, history.state().job, history.result().model_copy(update={"delay": delay_of(run)}))
