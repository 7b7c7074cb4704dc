"""Each measure's change, paired row by row."""

import math
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from statistics import fmean

from redraft.core.compare.pairing import Outcome, Pair
from redraft.core.compare.result import Change, CriterionChange, CriterionKind, RowSide, WorseRow
from redraft.core.intervals import difference_interval, unbounded_difference_interval
from redraft.core.job import Job
from redraft.core.score import TOP_GRADE

Reading = Callable[[Outcome], float | None]


def pass_rate_change(pairs: list[Pair], jobs: list[Job]) -> Change | None:
    if any(job.pass_mark is None for job in jobs):
        return None
    return _change(pairs, lambda outcome: outcome.passed, span=1)


def score_change(pairs: list[Pair], jobs: list[Job]) -> Change | None:
    before, after = jobs
    if not (before.is_graded and after.is_graded) or before.scale != after.scale:
        return None
    is_unbounded = any(job.functions.judge for job in jobs)
    return _change(pairs, lambda outcome: outcome.score, span=None if is_unbounded else before.scale)


def cost_change(pairs: list[Pair]) -> Change | None:
    """The rows with a known cost may be the cheap ones, so it takes them all."""
    if any(copy.usage.usd is None for pair in pairs for copy in (*pair.before, *pair.after)):
        return None
    return _spend_change(pairs, lambda outcome: outcome.usage.usd)


def token_change(pairs: list[Pair]) -> Change | None:
    return _spend_change(pairs, lambda outcome: outcome.usage.budget_tokens)


def criterion_changes(pairs: list[Pair], jobs: list[Job]) -> Iterator[CriterionChange]:
    drafts = (copy.best for pair in pairs for copy in pair.before if copy.best)
    for name in sorted({check.name for best in drafts for check in best.checks}):
        if change := _change(pairs, partial(_passes_check, name), span=1):
            yield CriterionChange(name=name, kind="check", change=change)
    for criterion in jobs[0].criteria:
        kind: CriterionKind = "must" if criterion.is_must else "quality"
        span = 1 if criterion.is_must else TOP_GRADE - 1
        if change := _change(pairs, partial(_mark, criterion.text, criterion.is_must), span):
            yield CriterionChange(name=criterion.text, kind=kind, change=change)


def row_changes(pairs: list[Pair], columns: list[str], *, by_score: bool) -> tuple[int, list[WorseRow]]:
    """How many rows got better, and those that got worse."""
    moves = [(_move(pair, by_score), pair) for pair in pairs]
    level = (0, 0, 0)
    falls = sorted((each for each in moves if each[0] < level), key=lambda each: each[0])
    return sum(move > level for move, _ in moves), [_worse_row(pair, columns) for _, pair in falls]


def _change(pairs: list[Pair], read: Reading, span: float | None) -> Change | None:
    """`span` is the width of the measure's scale, if it has one."""
    means = ((_mean(map(read, pair.before)), _mean(map(read, pair.after))) for pair in pairs)
    known = [(old, new) for old, new in means if old is not None and new is not None]
    if not known:
        return None
    before, after = zip(*known, strict=True)
    interval = difference_interval(after, before, span) if span else unbounded_difference_interval(after, before)
    return Change(
        rows=len(known),
        before=fmean(before),
        after=fmean(after),
        difference=fmean(after) - fmean(before),
        interval=interval,
        within_noise=interval.low <= 0 <= interval.high,
    )


def _spend_change(pairs: list[Pair], read: Reading) -> Change | None:
    change = _change(pairs, read, span=None)
    return change if change and (change.before or change.after) else None


def _mean(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _passes_check(name: str, outcome: Outcome) -> bool | None:
    passes = [check.passed for check in outcome.best.checks if check.name == name] if outcome.best else []
    return all(passes) if passes else None


def _mark(text: str, is_must: bool, outcome: Outcome) -> float | None:
    """A verdict has its criterion filled in, so it is found by its place in its own job."""
    verdicts = outcome.best.verdicts if outcome.best else []
    for criterion, verdict in zip(outcome.job.criteria, verdicts, strict=False):
        if criterion.text == text and criterion.is_must == is_must:
            return verdict.met if is_must else verdict.grade
    return None


def _move(pair: Pair, by_score: bool) -> tuple[float, ...]:
    """Passing counts first, then getting through the checks, then the score."""

    def rise(read: Reading) -> float:
        old, new = _mean(map(read, pair.before)), _mean(map(read, pair.after))
        return 0 if old is None or new is None else round(new - old, 9)

    return (
        rise(lambda outcome: None if outcome.job.pass_mark is None else outcome.passed),
        rise(lambda outcome: outcome.score is not None),
        rise(lambda outcome: outcome.score) if by_score else 0,
    )


def _worse_row(pair: Pair, columns: list[str]) -> WorseRow:
    """Of several copies, it shows the two that are furthest apart."""
    return WorseRow(
        values=dict(zip(columns, pair.cells, strict=True)),
        before=_row_side(pair.before, max(pair.before, key=_rank)),
        after=_row_side(pair.after, min(pair.after, key=_rank)),
    )


def _rank(outcome: Outcome) -> tuple[bool, float, str]:
    return outcome.passed, -math.inf if outcome.score is None else outcome.score, outcome.row.result.id


def _row_side(copies: list[Outcome], shown: Outcome) -> RowSide:
    return RowSide(
        copies=len(copies),
        pass_rate=fmean(copy.passed for copy in copies),
        score=_mean(copy.score for copy in copies),
        line=shown.row.line,
        run=shown.row.result.id,
        draft=shown.row.result.draft if shown.best is shown.row.result.best else None,
        unmet=shown.best.unmet if shown.best else [],
    )
