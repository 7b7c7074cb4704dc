"""Which of two evaluated drafts is the better. The loop, calibrations and reports all ask here."""

from collections.abc import Sequence
from enum import IntEnum
from statistics import fmean
from typing import NamedTuple

from redraft.core.result import CheckResult


class Tier(IntEnum):
    NO_DRAFT = 0
    FAILS_A_CHECK = 1
    SCORED = 2


class Rank(NamedTuple):
    tier: Tier
    value: float


NO_DRAFT = Rank(Tier.NO_DRAFT, 0)


def rank(score: float | None, checks: Sequence[CheckResult] | None) -> Rank:
    """Scored drafts rank by score. Below them, drafts that fail a check rank by how close they came."""
    if score is not None:
        return Rank(Tier.SCORED, score)
    closeness = fmean(check.closeness for check in checks) if checks else 1
    return Rank(Tier.FAILS_A_CHECK, closeness)
