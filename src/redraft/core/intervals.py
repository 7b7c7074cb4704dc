"""95% intervals that stay honest when there are only a few observations."""

import math
from collections.abc import Sequence
from statistics import NormalDist, fmean, stdev
from typing import NamedTuple

_Z = NormalDist().inv_cdf(0.975)
_T_FOR_FEW = {1: 12.706, 2: 4.303, 3: 3.182, 4: 2.776}


class Interval(NamedTuple):
    low: float
    high: float


def wilson(successes: float, trials: int) -> Interval:
    """For a proportion. With no trials, it is anything from 0 to 1."""
    centre = (successes + _Z**2 / 2) / (trials + _Z**2)
    spread = successes * (trials - successes) / trials if trials else 0
    reach = _Z * math.sqrt(spread + _Z**2 / 4) / (trials + _Z**2)
    return Interval(0.0 if successes == 0 else centre - reach, 1.0 if successes == trials else centre + reach)


def mean_interval(values: Sequence[float], low: float = 0, high: float = 1) -> Interval:
    """For the mean of independent values that lie from `low` to `high`.

    Three equal grades do not show that a fourth would be the same, yet Student's interval would have no width. So one
    value at each end of the scale is added first, much as Agresti and Coull do for a proportion.
    """
    padded = _student_interval([*values, low, high])
    return Interval(max(low, padded.low), min(high, padded.high))


def difference_interval(first: Sequence[float], second: Sequence[float], span: float = 1) -> Interval:
    """For the mean of `first` less that of `second`, paired item by item, on a scale that is `span` wide."""
    return mean_interval([a - b for a, b in zip(first, second, strict=True)], -span, span)


def unbounded_difference_interval(first: Sequence[float], second: Sequence[float]) -> Interval:
    """The same for values with no fixed scale, such as costs.

    The largest difference, taken each way, stands in for the ends of a scale, but does not cut the interval short.
    Where no pair differs, the largest value does.
    """
    differences = [a - b for a, b in zip(first, second, strict=True)]
    largest = max(map(abs, differences)) or max(map(abs, first))
    return _student_interval([*differences, -largest, largest])


def _student_interval(values: Sequence[float]) -> Interval:
    centre, reach = fmean(values), _student(len(values) - 1) * stdev(values) / math.sqrt(len(values))
    return Interval(centre - reach, centre + reach)


def _student(degrees: int) -> float:
    """The 97.5% point of Student's t, from the series in Abramowitz and Stegun, 26.7.5."""
    terms = (_Z, (_Z**3 + _Z) / 4, (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96)
    last = (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384
    return _T_FOR_FEW.get(degrees) or sum(term / degrees**power for power, term in enumerate((*terms, last)))
