"""How far a judge agrees with labels."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from statistics import fmean
from typing import Any, Self

from pydantic import Field

from redraft.core.intervals import wilson
from redraft.core.ranking import rank
from redraft.core.result import Result, Round, Verdict
from redraft.core.schema import Record
from redraft.core.score import TOP_GRADE
from redraft.core.usage import Usage

LEAST_GAP = 0.1
"""A criterion discriminates if good drafts beat bad ones by this share of its range."""


@dataclass(frozen=True)
class Judged:
    """A labelled draft, and its round in each repeat. Of a pair, the better draft is the good one."""

    place: str
    is_good: bool
    runs: Sequence[str]
    rounds: Sequence[Round]

    @classmethod
    def of(cls, place: str, is_good: bool, results: Sequence[Result[Any]]) -> Self:
        return cls(place, is_good, [result.id for result in results], [result.rounds[0] for result in results])

    def passes(self, bar: float | None) -> list[bool]:
        return [round.passes(bar) for round in self.rounds]


class Rate(Record):
    """A share with its 95% interval. A row counts once, as the mean of its repeats, so `count` may be fractional."""

    count: float
    total: int
    share: float
    low: float
    high: float

    @classmethod
    def of(cls, values: Iterable[float]) -> Self | None:
        if not (rows := list(values)):
            return None
        low, high = wilson(sum(rows), len(rows))
        return cls(count=round(sum(rows), 2), total=len(rows), share=fmean(rows), low=low, high=high)


class Separation(Record):
    """A criterion's mean mark, from 0 to 1, on the good drafts and on the bad."""

    criterion: str
    good: float
    bad: float
    discriminates: bool


class Bar(Record):
    """The shares of the good and of the bad drafts that pass at a bar."""

    bar: float
    good: float
    bad: float


class Finding(Record):
    place: str
    """Of the row in its file, such as "line 5"."""
    run: str
    what: str


class Calibration(Record):
    """Every figure leaves out the unjudged rows. One that the labels cannot give is None."""

    id: str
    rows: int
    repeats: int
    pairs: bool
    bar: float | None
    agreement: Rate | None = None
    """For pairs, a tie counts as half."""
    false_passes: Rate | None = None
    missed_passes: Rate | None = None
    ties: Rate | None = None
    untied_agreement: Rate | None = None
    consistency: Rate | None = None
    """Drafts with the same outcome in every repeat, or for pairs the same score."""
    criteria: list[Separation] = Field(default_factory=list)
    at_bar: Bar | None = None
    best_bar: Bar | None = None
    disagreements: list[Finding] = Field(default_factory=list)
    unjudged: list[Finding] = Field(default_factory=list)
    usage: Usage = Field(default_factory=Usage)
    advice: list[str] = Field(default_factory=list)

    def measured(self, rows: Sequence[Sequence[Judged]]) -> Self:
        """With its figures filled in. A row is one draft, or a better and a worse."""
        drafts = [draft for row in rows for draft in row]
        if self.pairs:
            self._measure_pairs(rows)
        else:
            self._measure_labels(drafts)
        scored = [d for d in drafts if len(d.rounds) > 1 and any(round.score is not None for round in d.rounds)]
        outcomes = ({round.score for round in d.rounds} if self.pairs else set(d.passes(self.bar)) for d in scored)
        self.consistency = Rate.of(len(seen) == 1 for seen in outcomes)
        good, bad = ([round for d in drafts if d.is_good == side for round in d.rounds] for side in (True, False))
        if good and bad:
            self.criteria = list(_separations(good, bad))
            self.at_bar = None if self.bar is None else _reach(self.bar, good, bad)
            self.best_bar = _best_bar(good, bad, self.at_bar)
        return self

    def _measure_labels(self, drafts: Sequence[Judged]) -> None:
        wrong = [(d, fmean(passed != d.is_good for passed in d.passes(self.bar))) for d in drafts]
        self.agreement = Rate.of(1 - share for _, share in wrong)
        self.false_passes = Rate.of(share for d, share in wrong if not d.is_good)
        self.missed_passes = Rate.of(share for d, share in wrong if d.is_good)
        self.disagreements = [
            Finding(
                place=d.place,
                run=d.runs[d.passes(self.bar).index(not d.is_good)],
                what=f"labelled {'pass' if d.is_good else 'fail'}, scored {_scores(d)}",
            )
            for d, share in wrong
            if share
        ]

    def _measure_pairs(self, pairs: Sequence[Sequence[Judged]]) -> None:
        points = [list(map(_point, better.rounds, worse.rounds)) for better, worse in pairs]
        untied = ([point for point in row if point != 0.5] for row in points)
        self.agreement = Rate.of(map(fmean, points))
        self.ties = Rate.of(row.count(0.5) / len(row) for row in points)
        self.untied_agreement = Rate.of(fmean(row) for row in untied if row)
        self.disagreements = [
            Finding(
                place=worse.place,
                run=worse.runs[row.index(0)],
                what=f"better scored {_scores(better)}, worse {_scores(worse)}",
            )
            for (better, worse), row in zip(pairs, points, strict=True)
            if 0 in row
        ]


def _point(better: Round, worse: Round) -> float:
    """1 if the loop would rank the better draft higher, 0 if lower, and a half for a tie."""
    first, second = (rank(round.score, round.checks, round.missed_must) for round in (better, worse))
    return 0.5 if first == second else first > second


def _scores(draft: Judged) -> str:
    return " and ".join(dict.fromkeys(map(_score, draft.rounds)))


def _score(round: Round) -> str:
    if round.score is None:
        return "nothing (fails a check)"
    return f"{round.score:g} (misses a must)" if round.missed_must else f"{round.score:g}"


def _separations(good: Sequence[Round], bad: Sequence[Round]) -> Iterator[Separation]:
    # By position, since variables can make a criterion's text differ from row to row.
    columns = (zip(*(round.verdicts for round in side if round.verdicts), strict=True) for side in (good, bad))
    for on_good, on_bad in zip(*columns, strict=False):
        text, high, low = on_good[0].criterion, fmean(map(_mark, on_good)), fmean(map(_mark, on_bad))
        if any(verdict.criterion != text for verdict in on_good):
            text += " (varies by row)"
        yield Separation(criterion=text, good=high, bad=low, discriminates=round(high - low, 6) >= LEAST_GAP)


def _mark(verdict: Verdict) -> float:
    return bool(verdict.met) if verdict.grade is None else (verdict.grade - 1) / (TOP_GRADE - 1)


def _reach(bar: float, good: Sequence[Round], bad: Sequence[Round]) -> Bar:
    shares = [fmean(round.passes(bar) for round in side) for side in (good, bad)]
    return Bar(bar=bar, good=shares[0], bad=shares[1])


def _best_bar(good: Sequence[Round], bad: Sequence[Round], current: Bar | None) -> Bar | None:
    """Of the bars that half the good drafts reach, the one that parts good from bad most. Ties go to the current."""
    could_pass = [(r, side is good) for side in (good, bad) for r in side if not r.missed_must]
    scores = [(r.score, is_good) for r, is_good in could_pass if r.score is not None]
    bars, reached = [current] if current else [], {True: 0, False: 0}
    for score, equals in groupby(sorted(scores, reverse=True), key=lambda entry: entry[0]):
        for _, is_good in equals:
            reached[is_good] += 1
        bars.append(Bar(bar=score, good=reached[True] / len(good), bad=reached[False] / len(bad)))
    useful = (bar for bar in bars if bar.good >= 0.5 and bar.good > bar.bad)
    return max(useful, key=lambda bar: round(bar.good - bar.bad, 9), default=None)
