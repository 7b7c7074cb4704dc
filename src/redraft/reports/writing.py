"""From an ID to its page on disk. This needs no worker."""

import asyncio
import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

from redraft.core.errors import InputError
from redraft.runs.handle import RunHandle
from redraft.stored.opening import open_handle
from redraft.system.written import check_replaceable, is_sealed, write_sealed


async def report(id: str, out: str | os.PathLike[str], *, force: bool = False) -> Path:
    """Write one self-contained page about a run, batch or race as it stands. Returns the path.

    Only with `force` does it replace a file that redraft did not write, or that has been changed since.
    """
    path = page_path(out, force)
    await write_page(path, await _renderer(id), force)
    return path


def page_path(out: str | os.PathLike[str], force: bool) -> Path:
    """Refuses, before any work is done, a file that a page may not replace."""
    path = Path(out)
    if path.suffix.lower() not in (".html", ".htm"):  # So that a slip of the hand cannot replace a job or its rows.
        raise InputError(f"a report is a web page, so its name must end in .html, which '{path}' does not")
    check_replaceable(path, force, is_sealed)
    return path


async def write_page(path: Path, render: Callable[[], str], force: bool) -> None:
    write_sealed(path, await asyncio.to_thread(render), force)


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
