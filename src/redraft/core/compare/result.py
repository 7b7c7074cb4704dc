"""What a comparison of two batches found."""

from redraft.core.intervals import Interval
from redraft.core.schema import Record


class CompareResult(Record):
    rows: int
    pass_rate: Interval
