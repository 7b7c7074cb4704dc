"""Which row goes next, and when errors mean that none should."""

from collections import deque
from collections.abc import Iterable

SUSPICIOUS_STREAK = 5
PROBES = 4


class RowQueue:
    """After errors in a row, a few rows from all over the file go next. If those fail too, the cause is common.

    Rows that failed in an earlier command go last, and their errors prove nothing, or they could bar the way.
    """

    def __init__(self, rows: Iterable[int], failed_before: Iterable[int]) -> None:
        self._rows, self._retries = deque(rows), deque(failed_before)
        self._failed_before = set(self._retries)
        self._errors_to_spare = 1  # Until a row has worked, one error is enough for doubt.
        self._probes = 0

    def __len__(self) -> int:
        return len(self._rows) + len(self._retries)

    @property
    def has_given_up(self) -> bool:
        return self._probes == PROBES and bool(self._rows)

    def take(self, running: int) -> int | None:
        """The row to start now, if any."""
        if self._errors_to_spare > 0 or not self._rows:
            return (self._rows or self._retries).popleft() if self else None
        if self.has_given_up or (running and not self._probes):
            return None
        position = (len(self._rows) - 1) * (PROBES - self._probes) // PROBES
        row = self._rows[position]
        del self._rows[position]
        self._probes += 1
        return row

    def put_back(self, row: int) -> None:
        (self._retries if row in self._failed_before else self._rows).appendleft(row)

    def record(self, row: int, *, failed: bool) -> None:
        if not failed:
            self._errors_to_spare, self._probes = SUSPICIOUS_STREAK, 0
        elif row not in self._failed_before:
            self._errors_to_spare -= 1
