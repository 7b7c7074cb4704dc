"""A comparison in the words that its page and the terminal share."""

from collections.abc import Callable
from typing import NamedTuple

from redraft.core.compare.result import Answer, Change, CompareResult, CriterionChange, RowSide
from redraft.core.words import money
from redraft.reports.findings import Finding, Tone
from redraft.reports.words import number, percent

_ANSWERS: dict[Answer, tuple[Tone, str]] = {
    "better": ("good", "Better."),
    "worse": ("bad", "Worse."),
    "mixed": ("mixed", "Mixed."),
    "within_noise": ("plain", "Within noise."),
    "unclear": ("mixed", "Cannot tell."),
}
_MOVES = {1: "higher", 0: "within noise", -1: "lower"}
_TONES: dict[int, Tone] = {1: "good", 0: "plain", -1: "bad"}


class Unit(NamedTuple):
    level: Callable[[float], str]
    step: Callable[[float], str]
    """Writes the size of a difference."""
    suffix: str = ""
    less_is_better: bool = False


def _tenths(value: float) -> str:
    return number(round(value, 0 if value >= 10 else 1))


def _hundredths(value: float) -> str:
    """A function judge's scores can be far smaller than that."""
    return number(round(value, 2) if abs(value) >= 0.01 else float(f"{value:.2g}"))


def _per_thousand(usd: float) -> str:
    return money(1000 * usd)


_SHARE = Unit(percent, lambda share: _tenths(100 * share), suffix=" points")
_SCORE = Unit(_hundredths, _hundredths)
_DOLLARS = Unit(_per_thousand, _per_thousand, less_is_better=True)
_TOKENS = Unit(_tenths, _tenths, less_is_better=True)


class Line(NamedTuple):
    """One change, written out."""

    name: str
    change: Change
    before: str
    after: str
    difference: str
    interval: str
    tone: Tone
    verdict: str


def answer(result: CompareResult) -> Finding:
    return Finding(*_ANSWERS[result.answer], result.text)


def measure_lines(result: CompareResult) -> list[Line]:
    quality = [("Pass rate", result.pass_rate, _SHARE), ("Mean score", result.score, _SCORE)]
    spend = [("Cost of 1,000 rows", result.cost, _DOLLARS), ("Tokens a row", result.tokens, _TOKENS)]
    lines = [_if_comparable(result, _line(name, change, unit)) for name, change, unit in quality if change]
    return lines + [_line(name, change, unit) for name, change, unit in spend if change]


def criterion_lines(result: CompareResult) -> list[Line]:
    return [_if_comparable(result, _criterion_line(criterion)) for criterion in result.criteria]


def _if_comparable(result: CompareResult, line: Line) -> Line:
    """Under different standards, a rise is not good news, nor a fall bad."""
    return line._replace(tone="plain") if result.different_standards else line


def outcome(side: RowSide, has_scores: bool = True) -> str:
    """Without `has_scores`, as where there are only checks, a pass is not shown as a grade."""
    score = "fails a check" if side.score is None else f"score {number(side.score)}"
    if side.copies > 1:
        return f"{round(side.pass_rate * side.copies):,} of {side.copies:,} pass"
    if not side.pass_rate:
        return score
    return f"passes, {score}" if has_scores else "passes"


def _criterion_line(criterion: CriterionChange) -> Line:
    unit = _SCORE if criterion.kind == "quality" else _SHARE
    return _line(f"{criterion.kind}: {criterion.name}", criterion.change, unit)


def _line(name: str, change: Change, unit: Unit) -> Line:
    def signed(amount: float) -> str:
        size = unit.step(abs(amount))
        return size if size == unit.step(0) else f"{'+' if amount > 0 else '-'}{size}"

    return Line(
        name=name,
        change=change,
        before=unit.level(change.before),
        after=unit.level(change.after),
        difference=signed(change.difference) + unit.suffix,
        interval=f"{signed(change.interval.low)} to {signed(change.interval.high)}",
        tone=_TONES[-change.direction if unit.less_is_better else change.direction],
        verdict=_MOVES[change.direction],
    )
