"""From two batches to their differences."""

from redraft.core.batch.result import BatchResult
from redraft.core.compare.result import CompareResult
from redraft.core.drafts import digest
from redraft.core.intervals import difference_interval


def compare_batches(before: BatchResult, after: BatchResult) -> CompareResult:
    old, new = ({digest(row.values): row.result.passed for row in batch.rows} for batch in (before, after))
    shared = old.keys() & new.keys()
    interval = difference_interval([new[key] for key in shared], [old[key] for key in shared])
    return CompareResult(rows=len(shared), pass_rate=interval)
