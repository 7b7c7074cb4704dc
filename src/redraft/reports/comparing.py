"""From two IDs to their comparison, and its page. This needs no worker."""

import asyncio
import os
from functools import partial

from redraft.batches.handle import BatchHandle
from redraft.core.compare.answering import compare_batches
from redraft.core.compare.result import CompareResult
from redraft.core.errors import InputError
from redraft.reports.writing import page_path, write_page
from redraft.stored.opening import open_as


async def compare(
    before: str, after: str, out: str | os.PathLike[str] | None = None, force: bool = False
) -> CompareResult:
    """What changed from one batch to another, over the rows that both have finished. This calls no model.

    Args:
        before: The ID of the batch without the change.
        after: The ID of the batch with it.
        out: An .html file, for the comparison as a page.
        force: Replace an `out` that redraft did not write, or that has been changed since.
    """
    path = None if out is None else page_path(out, force)
    old, new = await open_as(BatchHandle, before), await open_as(BatchHandle, after)
    if old.id == new.id:
        raise InputError(
            f"both IDs are of the batch '{old.id}'. A batch's ID comes from the paths of its job and its rows, so "
            "editing a job and repeating the command updates the same batch. To keep both versions, put them in two "
            "job files, or name each batch with `redraft batch --id NAME`"
        )
    result = await asyncio.to_thread(compare_batches, await old.read(), await new.read())
    if path:
        from redraft.reports.compare import compare_page  # Only a program that writes a page waits for this.

        await write_page(path, partial(compare_page, result), force)
    return result
