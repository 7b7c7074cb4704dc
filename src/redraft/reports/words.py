"""Figures as the pages write them."""

from collections.abc import Sequence

from redraft.core.drafts import clip
from redraft.core.result import Verdict


def number(value: float | None) -> str:
    """Scores come on any scale, so a small one keeps its digits."""
    if value is None:
        return "—"
    return f"{value:.3g}" if abs(value) < 1 else f"{value:,.2f}".rstrip("0").rstrip(".")


def percent(share: float) -> str:
    """Never rounded to all or none unless it is."""
    return "<1%" if 0 < share < 0.01 else ">99%" if 0.99 < share < 1 else f"{share:.0%}"


def mark(verdict: Verdict) -> str:
    return f"{verdict.grade} of 5" if verdict.grade else "met" if verdict.met else "missed"


def evidence(verdict: Verdict) -> str:
    """What the judge said, and how sure it was."""
    if (yes := verdict.probability) is None:
        return verdict.evidence
    answer, probability = ("Yes", yes) if yes > 0.5 else ("No", 1 - yes)
    sure = f"{answer}, {percent(min(probability, 0.999))} sure"
    return f"{verdict.evidence} (at first: {sure})" if verdict.evidence else sure


def listing(texts: Sequence[str]) -> str:
    """The first few, in quotes."""
    *others, last = [f"“{clip(text, 80)}”" for text in texts[:3]] + [f"{len(texts) - 3} more"] * (len(texts) > 3)
    return f"{', '.join(others)} and {last}" if others else last


def goal(graded: bool) -> str:
    """What a draft that passes has done."""
    return "reached the bar" if graded else "passed every check"
