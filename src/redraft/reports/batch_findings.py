"""What a batch's rows say together about rounds, criteria and the bar."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from redraft.core.batch.result import BatchResult
from redraft.core.result import Result, Round, unaided, unaided_best
from redraft.core.score import TOP_GRADE
from redraft.core.words import count
from redraft.reports.findings import Finding, noting_people
from redraft.reports.rounds import best_so_far, gains, has_ended, loops_own
from redraft.reports.words import goal, listing, percent

LAST_ROUND = 10
"""Later rounds are counted with this one."""


@dataclass
class RoundGain:
    """One round, over all the rows in which the loop played it unasked."""

    round: int
    last_round: int = 0
    drafts: int = 0
    better: int = 0
    cleared: int = 0
    """Rows that first reached the bar here."""
    tokens: int = 0
    rises: list[float] = field(default_factory=list)
    """The change in each row's best score, where it already had one."""


class Share(NamedTuple):
    """How many drafts fall short on a criterion or check, of those that it was put to."""

    short: int = 0
    of: int = 0


class Shortfall(NamedTuple):
    name: str
    first: Share
    best: Share


def weak_below(batch: BatchResult) -> float:
    """The mean grade that reaches the bar."""
    return round(TOP_GRADE * (batch.bar or 0) / batch.scale, 6)


def falls_short(batch: BatchResult, round: Round) -> dict[str, bool]:
    """For each check and criterion that the draft was put to, whether that is a reason why it does not pass."""
    found: dict[str, bool] = {}
    for check in round.checks:
        found[check.name] = found.get(check.name, False) or not check.passed
    # In a draft that passes, its other grades have made up for a low one.
    needed = 0 if round.passes(batch.bar) else weak_below(batch)
    for name, verdict in zip(batch.criteria, round.verdicts, strict=False):
        found[name] = not verdict.met if verdict.grade is None else verdict.grade < needed
    return found


def unmet(batch: BatchResult, round: Round | None) -> list[str]:
    return [name for name, is_short in falls_short(batch, round).items() if is_short] if round else []


def steps(batch: BatchResult) -> list[RoundGain]:
    found: dict[int, RoundGain] = {}
    for row in batch.rows:
        rounds = row.result.rounds
        better, best = {round.round for round in gains(rounds)}, best_so_far(rounds)
        cleared_at = next((round.round for round in rounds if round.kept and round.passes(batch.bar)), None)
        for round in loops_own(rounds):
            number = min(round.round, LAST_ROUND)
            step = found.get(number) or found.setdefault(number, RoundGain(number))
            step.last_round = max(step.last_round, round.round)
            step.drafts += 1
            step.better += round.round in better
            step.cleared += round.round == cleared_at
            step.tokens += round.usage.budget_tokens if round.usage else 0
            if round.round in best and round.round - 1 in best:
                step.rises.append(best[round.round] - best[round.round - 1])
    return [found[number] for number in sorted(found)]


def faults(batch: BatchResult) -> list[Shortfall]:
    """Worst first."""
    first = _shares(batch, (row.result.rounds[0] for row in batch.rows if row.result.rounds))
    best = _shares(batch, filter(None, (row.result.best for row in batch.rows)))
    found = [Shortfall(name, first.get(name, Share()), best.get(name, Share())) for name in first | best]
    return sorted(found, key=lambda fault: (fault.best.short, fault.first.short), reverse=True)


def _shares(batch: BatchResult, rounds: Iterable[Round]) -> dict[str, Share]:
    found = defaultdict(list)
    for round in rounds:
        for name, is_short in falls_short(batch, round).items():
            found[name].append(is_short)
    return {name: Share(sum(shorts), len(shorts)) for name, shorts in found.items()}


def rounds_worth(batch: BatchResult, steps: list[RoundGain], graded: bool) -> Finding:
    rounds = [round for row in batch.rows for round in row.result.rounds]
    return noting_people(_own_rounds_worth(batch, steps, graded), rounds)


def _own_rounds_worth(batch: BatchResult, steps: list[RoundGain], graded: bool) -> Finding:
    first = next((step for step in steps if not step.round), RoundGain(0))
    if not (later := [step for step in steps if step.round]):
        if 0 < first.cleared == first.drafts:
            which = "Every first draft" if first.drafts == len(batch.rows) else "Every first draft so far"
            return Finding("good", "None was needed.", f"{which} {goal(graded)}.")
        return Finding("plain", "Nothing to compare.", "In no row has the loop finished a second round of its own.")
    if not (useful := [step for step in later if step.better]):
        return Finding("bad", "No.", f"{count(sum(s.drafts for s in later), 'later round')} brought no better draft.")
    added, last = sum(step.cleared for step in later), later[-1]
    gain = (
        f"{count(first.cleared, 'first draft')} {goal(graded)}, and later rounds added {added:,} more"
        if added
        else f"Later rounds brought {count(sum(step.better for step in later), 'better draft')}"
    )
    if tokens := sum(step.tokens for step in later):
        gain += f", for {percent(tokens / sum(row.result.usage.budget_tokens for row in batch.rows))} of the tokens"
    if not last.better:
        return Finding("mixed", f"Up to round {useful[-1].round}.", f"{gain}. No round after that improved any row.")
    when = f"In round {last.round}" if last.last_round == last.round else f"From round {last.round} on"
    reason = f"{gain}. {when}, {last.better:,} of {count(last.drafts, 'draft')} gained."
    if batch.bar is not None and not added:
        return Finding("mixed", "A little.", f"{reason} None of them {goal(graded)}.")
    return Finding("good", "Yes.", reason)


def bar_in_reach(batch: BatchResult, graded: bool) -> Finding:
    if batch.bar is None:
        return Finding("plain", "There is no bar.", "Each row keeps its highest score until a limit ends it.")
    if not (ended := [row.result for row in batch.rows if _had_its_chance(row.result)]):
        return Finding("plain", "Too early to tell.", "No row has finished without an error.")
    short = [result for result in ended if not _has_a_pass(unaided(result.rounds), batch.bar)]
    reached = len(ended) - len(short)
    reason = f"{reached:,} of {count(len(ended), 'row')} {'reached it' if graded else goal(graded)}"
    reason += "." if len(ended) == len(batch.rows) else ", leaving out errors and unfinished rows."
    if not short:
        return Finding("good", "Yes.", reason)
    shortfalls = Counter(name for result in short for name in unmet(batch, unaided_best(result.rounds)))
    for name, times in shortfalls.most_common(1):
        reason += f" The most common shortfall is {listing([name])}, in {times:,} of the {len(short):,} that did not."
    if helped := sum(_has_a_pass(result.rounds, batch.bar) for result in short):
        reason += f" With a person\u2019s help, {helped:,} more did."
    if not reached:
        return (
            Finding("mixed", "With a person\u2019s help.", reason)
            if helped
            else Finding("bad", "No sign of it.", reason)
        )
    return Finding("good", "For most rows.", reason) if reached > len(short) else Finding("mixed", "For some.", reason)


def _had_its_chance(result: Result[Any]) -> bool:
    return result.exit not in (None, "error", "stopped") and any(map(has_ended, result.rounds))


def _has_a_pass(rounds: Sequence[Round], bar: float) -> bool:
    return any(round.passes(bar) for round in rounds)
