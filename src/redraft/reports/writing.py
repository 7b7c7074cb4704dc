"""From an ID to its page on disk. This needs no worker."""

import asyncio
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from redraft.core.errors import InputError
from redraft.runs.handle import RunHandle
from redraft.stored.opening import open_handle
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
    from redraft.reports.batch import batch_page
    from redraft.reports.race import race_page
    from redraft.reports.run import run_page

    handle = await open_handle(id)
    if isinstance(handle, RunHandle):
        history = await handle.history()
        return partial(run_page, history.state().job, handle.result_of(history))
    if handle.kind == "calibration":
        raise InputError(f"a calibration has no page: `redraft show {id}` prints its figures")
    return partial(batch_page if handle.kind == "batch" else race_page, await handle.read())
