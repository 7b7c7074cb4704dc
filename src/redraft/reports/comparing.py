"""From two IDs to their comparison. This needs no worker."""

from redraft.batches.handle import BatchHandle
from redraft.core.compare.measuring import compare_batches
from redraft.core.compare.result import CompareResult
from redraft.stored.opening import open_as


async def compare(before: str, after: str) -> CompareResult:
    """What changed from one batch to another, over the rows that both have finished."""
    return compare_batches(*[await (await open_as(BatchHandle, id)).read() for id in (before, after)])
