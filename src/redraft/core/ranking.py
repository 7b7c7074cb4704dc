"""Which of two evaluated drafts is the better. The loop, calibrations and reports all ask here."""

from collections.abc import Sequence
from enum import IntEnum
from statistics import fmean
from typing import NamedTuple

from redraft.core.result import CheckResult


class Tier(IntEnum):
    NO_DRAFT = 0
    FAILS_A_CHECK = 1
    MISSES_A_MUST = 2
    MEETS_THE_MUSTS = 3


class Rank(NamedTuple):
    tier: Tier
    value: float


NO_DRAFT = Rank(Tier.NO_DRAFT, 0)


def rank(score: float | None, checks: Sequence[CheckResult] | None, missed_must: bool) -> Rank:
    """Within a tier, scored drafts rank by score, and drafts that fail a check by how close they came."""
    if score is not None:
        return Rank(Tier.MISSES_A_MUST if missed_must else Tier.MEETS_THE_MUSTS, score)
    closeness = fmean(check.closeness for check in checks) if checks else 1
    return Rank(Tier.FAILS_A_CHECK, closeness)
