"""Which row goes next, and when errors mean that none should."""

from pydantic import Field

from redraft.core.schema import Record

SUSPICIOUS_STREAK = 5
PROBES = 4


class RowQueue(Record):
    """Hands out the positions from 0 to `rows`. Its size does not depend on their number.

    After errors in a row, a few rows from all over the file go next, as probes. If those fail too, the cause is
    common. The rows from `first_retry` on have failed before, so their errors prove nothing.
    """

    rows: int
    first_retry: int
    first_paid: int = 0
    """The rows before this one are expected to end without a call, so they need no budget."""
    next: int = 0
    probed: list[int] = Field(default_factory=list)
    """Positions beyond `next` that have been taken."""
    returned: list[int] = Field(default_factory=list)
    errors_to_spare: int = 1
    """Until a row has worked, one error is enough for doubt."""
    probes: int = 0

    @property
    def is_empty(self) -> bool:
        return self.next == self.rows and not self.returned

    @property
    def next_is_free(self) -> bool:
        return self.next < self.first_paid

    @property
    def has_given_up(self) -> bool:
        return self._is_in_doubt and self.probes == PROBES

    def can_take(self, open_rows: int) -> bool:
        if not self._is_in_doubt:
            return not self.is_empty
        if self.probes == 0:
            return open_rows == 0  # One of the open rows may yet work.
        return not self.has_given_up

    def take(self) -> int:
        if self._is_in_doubt:
            position = self._next_probe()
            self.probes += 1
        elif self.returned and not self.next_is_free:
            return self.returned.pop()
        else:
            position = self.next
        self.probed.append(position)
        while self.next in self.probed:
            self.probed.remove(self.next)
            self.next += 1
        return position

    def put_back(self, position: int) -> None:
        self.returned.append(position)

    def record(self, position: int, *, failed: bool) -> None:
        if not failed:
            self.errors_to_spare = SUSPICIOUS_STREAK
            self.probes = 0
        elif position < self.first_retry:
            self.errors_to_spare -= 1

    @property
    def _is_in_doubt(self) -> bool:
        return self.errors_to_spare <= 0 and self.first_paid <= self.next < self.first_retry

    def _next_probe(self) -> int:
        """From the end of the file towards its start."""
        span = self.first_retry - 1 - self.next
        position = self.next + span * (PROBES - self.probes) // PROBES
        while position in self.probed:
            position -= 1
        return position
