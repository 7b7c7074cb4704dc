"""A budget for a whole batch, handed out to its rows as limits of their own."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from redraft.core.job import Limits
from redraft.core.result import Result
from redraft.core.usage import Usage


@dataclass
class Purse:
    """The budget in one unit."""

    unit: str
    left: float
    dearest: float | None = None
    spent: dict[str, float] = field(default_factory=dict)

    def amount(self, usage: Usage) -> float:
        return usage.budget_usd if self.unit == "usd" else usage.budget_tokens

    @property
    def share(self) -> float:
        """Twice the dearest row, so that few rows run out. Until one is known, a row runs alone with all there is."""
        return math.inf if self.dearest is None else 2 * self.dearest or self.left / 1000


class Budget:
    """The allowances of the running rows never add up to more than is left."""

    def __init__(self, limits: Limits) -> None:
        self.purses = [Purse(unit, cap) for unit in ("usd", "tokens") if (cap := getattr(limits, unit))]
        self._allowances: dict[str, list[float]] = {}

    @property
    def has_room(self) -> bool:
        """Whether a row may start now. Only one that runs alone may have less than its share."""
        return all(free > 0 and (free >= purse.share or not self._allowances) for purse, free in self._free())

    def allow(self, id: str) -> None:
        self._allowances[id] = [min(free, purse.share) for purse, free in self._free()]

    def limits(self, id: str, own: Limits, used: Usage) -> Limits:
        """The row's own limits, lowered to its allowance."""
        lowered = {}
        for purse, allowance in zip(self.purses, self._allowances[id], strict=True):
            limit = min(purse.amount(used) + allowance, getattr(own, purse.unit) or math.inf)
            lowered[purse.unit] = limit if purse.unit == "usd" else math.ceil(limit)
        return own.model_copy(update=lowered)

    def charge(self, result: Result[Any]) -> None:
        """Count all that a row has spent so far, and take back its allowance."""
        self._allowances.pop(result.id, None)
        for purse in self.purses:
            amount = purse.amount(result.usage)
            purse.left -= amount - purse.spent.get(result.id, 0)
            purse.spent[result.id] = amount
            if result.exit not in (None, "error"):
                purse.dearest = max(purse.dearest or 0, amount)

    def _free(self) -> Iterator[tuple[Purse, float]]:
        for number, purse in enumerate(self.purses):
            yield purse, round(purse.left - sum(held[number] for held in self._allowances.values()), 9)
