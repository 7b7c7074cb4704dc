"""Counting the faults that a round found, fixed and left."""

from collections import Counter

from redraft.core.attempt import Attempt
from redraft.core.result import Tally


def tally(before: Attempt | None, after: Attempt | None) -> Tally | None:
    """`before` is the best draft as the round began. A round that made no draft left all of its faults."""
    if after is None or after.checks is None:
        after = before
    old, new = _counts(before or after), _counts(after)
    if not old and not new:
        return None
    fixed = old - new
    if after and after.fails_a_check:  # The judge has not read it again.
        fixed = Counter({kind: count for kind, count in fixed.items() if kind[0] == "check"})
    return Tally(found=old.total(), fixed=fixed.total(), left=new.total())


def _counts(attempt: Attempt | None) -> Counter[tuple[str, str]]:
    """A check's faults are told by their number, and the judge's by their passage."""
    counts = Counter(("judge", fault.quote or "") for fault in attempt.quoted) if attempt else Counter()
    for check in (attempt and attempt.checks) or ():
        counts["check", check.name] += check.fault_count
    return +counts
