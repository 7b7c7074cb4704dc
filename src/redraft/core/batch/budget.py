"""A budget for a whole batch, handed out to its rows as limits of their own."""

import math
from typing import Literal, Self

from pydantic import Field

from redraft.core.job import Limits
from redraft.core.schema import Record
from redraft.core.usage import Usage

Unit = Literal["tokens", "usd"]
Amounts = dict[Unit, float]

FREE_ROW_SHARE = 1 / 1000
"""Of what is left, for rows that have cost nothing so far."""


class Budget(Record):
    """Each open row holds its allowance, and the price of the one call with which it may pass that.

    Rows run side by side only while all that they hold fits in what is left. Otherwise one runs alone with all of it,
    so that the budget is passed only by that row's last call.
    """

    left: Amounts = Field(default_factory=dict)
    """In each unit that has a limit."""
    largest_call: Amounts = Field(default_factory=dict)
    """An estimate, from the rows' jobs."""
    largest_row: Amounts = Field(default_factory=dict)
    measured_rows: int = 0
    allowances: dict[int, Amounts] = Field(default_factory=dict)
    """Of the open rows, by position."""

    @classmethod
    def of(cls, limits: Limits, largest_call: Amounts) -> Self:
        caps: dict[Unit, float | None] = {"tokens": limits.tokens, "usd": limits.usd}
        left = {unit: cap for unit, cap in caps.items() if cap}
        return cls(left=left, largest_call=largest_call, largest_row=dict.fromkeys(left, 0))

    @property
    def has_room(self) -> bool:
        """Whether a row may start now."""
        if not self.allowances:
            return all(amount > 0 for amount in self.left.values())
        # Estimates can be wrong, so the number of open rows grows only with the number that have been measured.
        is_trusted = len(self.allowances) <= self.measured_rows
        return is_trusted and all(self._free(unit) >= self._share(unit) + self._margin(unit) for unit in self.left)

    def allow(self, position: int, *, nothing: bool = False) -> None:
        if self.left:
            self.allowances[position] = {unit: 0 if nothing else self._allowance(unit) for unit in self.left}

    def limits_for(self, position: int, own: Limits, spent: Usage) -> Limits:
        """The row's own limits, lowered to its allowance on top of what it has spent."""
        lowered: dict[str, float] = {}
        for unit, allowance in self.allowances.get(position, {}).items():
            limit = min(_amount(spent, unit) + allowance, getattr(own, unit) or math.inf)
            lowered[unit] = limit if unit == "usd" else math.ceil(limit)
        return own.model_copy(update=lowered)

    def release(self, position: int) -> None:
        self.allowances.pop(position, None)

    def charge(self, usage: Usage, counted: Usage, *, is_typical: bool) -> None:
        """Count what a row has spent, less the part that was `counted` before."""
        for unit in self.left:
            added = _amount(usage, unit) - _amount(counted, unit)
            self.left[unit] = round(self.left[unit] - added, 9)
            if is_typical:
                self.largest_row[unit] = max(self.largest_row[unit], _amount(usage, unit))
        if is_typical:
            self.measured_rows += 1

    def _allowance(self, unit: Unit) -> float:
        share = self._share(unit)
        runs_alone = not self.measured_rows or self._free(unit) < share + self._margin(unit)
        return self._free(unit) if runs_alone else share

    def _share(self, unit: Unit) -> float:
        """Twice the most expensive row, so that few rows run out."""
        return max(2 * self.largest_row[unit], self._margin(unit)) or self.left[unit] * FREE_ROW_SHARE

    def _margin(self, unit: Unit) -> float:
        return self.largest_call.get(unit, 0)

    def _free(self, unit: Unit) -> float:
        held = sum(allowance[unit] + self._margin(unit) for allowance in self.allowances.values())
        return self.left[unit] - held


def _amount(usage: Usage, unit: Unit) -> float:
    return usage.budget_usd if unit == "usd" else usage.budget_tokens
