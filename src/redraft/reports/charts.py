"""Where things go on a chart. Positions are percentages, so charts fit any width and their text keeps its size."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    low: float
    high: float
    ticks: list[float]
    is_logarithmic: bool = False

    @classmethod
    def over(cls, values: Iterable[float], *, whole: bool = False) -> "Axis":
        """From one round number to another, around all the values."""
        found = list(values)
        low, high = min(found), max(found)
        rough = ((high - low) or abs(high) or 1) / 5
        unit = 10 ** math.floor(math.log10(rough))
        step = max(whole, next(unit * times for times in (1, 2, 5, 10) if unit * times >= rough * 0.999))
        first = math.floor(round(low / step, 6))
        last = max(first + 1, math.ceil(round(high / step, 6)))
        return cls(first * step, last * step, [step * n for n in range(first, last + 1)])

    @classmethod
    def of_slots(cls, count: int) -> "Axis":
        """For things numbered from 0, each in the middle of its own slot."""
        return cls(-0.5, count - 0.5, [tick for tick in cls.over([0, count - 1], whole=True).ticks if tick < count])

    @classmethod
    def of_prices(cls, prices: Sequence[float]) -> "Axis":
        """Models can differ a hundredfold, which on an even axis would put all the cheap ones in one place."""
        if not prices or not 0 < 20 * min(prices) < max(prices):
            return cls.over([0, *prices])
        low, high = math.floor(math.log10(min(prices))), math.ceil(math.log10(max(prices)))
        return cls(low, high, [10.0**power for power in range(low, high + 1)], is_logarithmic=True)

    def x(self, value: float) -> float:
        value = math.log10(value) if self.is_logarithmic else value
        return round(100 * (value - self.low) / (self.high - self.low), 3)

    def y(self, value: float) -> float:
        return round(100 - self.x(value), 3)


def histogram(values: Iterable[float], span: Axis) -> tuple[Axis, Counter[tuple[float, float]]]:
    """The count from each bin's start up to its end. Values at the very top get a bin of their own."""
    width = (span.ticks[1] - span.ticks[0]) / 4
    starts = (math.floor(round(value / width, 6)) for value in values)
    return Axis(span.low, span.high + width, span.ticks), Counter((n * width, (n + 1) * width) for n in starts)
