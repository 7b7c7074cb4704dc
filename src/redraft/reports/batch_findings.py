"""What a batch's rows say together about rounds, criteria and the bar."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from redraft.core.batch.result import BatchResult
from redraft.core.result import Round
from redraft.core.score import TOP_GRADE
from redraft.core.words import count
from redraft.reports.findings import Finding, best_round, best_so_far, gains, points
from redraft.reports.words import listing, percent

LAST_ROUND = 10
"""Later rounds are counted with this one."""


@dataclass
class RoundGain:
    """One round, over all the rows that played it."""

    round: int
    last_round: int = 0
    drafts: int = 0
    better: int = 0
    cleared: int = 0
    """Rows that first reached the bar here."""
    tokens: int = 0
    rises: list[float] = field(default_factory=list)
    """The change in each row's best score, where it already had one."""


class Shortfall(NamedTuple):
    """The shares of first and best drafts that fall short on a criterion or check, of those that it was put to."""

    name: str
    first: float | None
    best: float | None


def has_function_judge(batch: BatchResult) -> bool:
    return bool(batch.job.get("functions", {}).get("judge"))


def weak_below(batch: BatchResult) -> int:
    """The grade that, given to every quality, reaches the bar."""
    return math.ceil(round(TOP_GRADE * (batch.bar or 0) / batch.scale, 6))


def steps(batch: BatchResult) -> list[RoundGain]:
    found: dict[int, RoundGain] = {}
    for row in batch.rows:
        rounds = row.result.rounds
        better, best = {round.round for round in gains(rounds)}, best_so_far(rounds)
        cleared_at = next((round.round for round in rounds if round.kept and round.passes(batch.bar)), None)
        for round in rounds:
            number = min(round.round, LAST_ROUND)
            step = found.get(number) or found.setdefault(number, RoundGain(number))
            step.last_round = max(step.last_round, round.round)
            step.drafts += 1
            step.better += round.round in better
            step.cleared += round.round == cleared_at
            step.tokens += round.usage.budget_tokens if round.usage else 0
            if round.round in best and round.round - 1 in best:
                step.rises.append(best[round.round] - best[round.round - 1])
    return list(found.values())


def faults(batch: BatchResult) -> list[Shortfall]:
    """Worst first."""
    first = _shortfalls(batch, (row.result.rounds[0] for row in batch.rows if row.result.rounds))
    best = _shortfalls(batch, filter(None, (best_round(row.result) for row in batch.rows)))
    shares = [{name: sum(fails) / len(fails) for name, fails in found.items()} for found in (first, best)]
    found = [Shortfall(name, shares[0].get(name), shares[1].get(name)) for name in first | best]
    return sorted(found, key=lambda fault: (fault.best or 0, fault.first or 0), reverse=True)


def rounds_worth(batch: BatchResult, steps: list[RoundGain]) -> Finding:
    if len(steps) < 2:
        if steps and steps[0].cleared == steps[0].drafts:
            return Finding("good", "None was needed.", "Every first draft reached the bar.")
        return Finding("plain", "Nothing to compare.", "No row has a second draft.")
    first, *edits = steps
    if not (useful := [step for step in edits if step.better]):
        return Finding("bad", "No.", f"{count(sum(step.drafts for step in edits), 'edit')} brought no better draft.")
    cleared, last = sum(step.cleared for step in steps), edits[-1]
    gain = (
        f"{count(first.cleared, 'first draft')} reached the bar, and editing added {cleared - first.cleared:,} more"
        if cleared > first.cleared
        else f"Editing brought {count(sum(step.better for step in edits), 'better draft')}"
    )
    if tokens := sum(step.tokens for step in edits):
        gain += f", for {percent(tokens / (tokens + first.tokens))} of the tokens"
    if not last.better:
        return Finding("mixed", f"Up to round {useful[-1].round}.", f"{gain}. No later round improved any row.")
    when = f"In round {last.round}" if last.last_round == last.round else f"From round {last.round} on"
    reason = f"{gain}. {when}, {last.better:,} of {count(last.drafts, 'edit')} gained."
    if batch.bar is not None and cleared == first.cleared:
        return Finding("mixed", "A little.", f"{reason} None of them reached the bar.")
    return Finding("good", "Yes.", reason)


def bar_in_reach(batch: BatchResult) -> Finding:
    if batch.bar is None:
        return Finding("plain", "There is no bar.", "Each row keeps its highest score until a limit ends it.")
    ended = [row.result for row in batch.rows if row.result.exit not in (None, "error")]
    if not ended:
        return Finding("plain", "Too early to tell.", "No row has finished without an error.")
    short = [result for result in ended if not result.would_pass(batch.bar)]
    reached = len(ended) - len(short)
    reason = f"{reached:,} of {count(len(ended), 'row')} reached it"
    reason += "." if len(ended) == len(batch.rows) else ", leaving out errors and unfinished rows."
    if not short:
        return Finding("good", "Yes.", reason)
    shortfalls = _shortfalls(batch, filter(None, map(best_round, short)))
    for name, times in (+Counter({name: sum(fails) for name, fails in shortfalls.items()})).most_common(1):
        reason += f" The most common shortfall is {listing([name])}, in {times:,} of the {len(short):,} that did not."
    if not reached:
        return Finding("bad", "No sign of it.", reason)
    return Finding("good", "For most rows.", reason) if reached > len(short) else Finding("mixed", "For some.", reason)


def _shortfalls(batch: BatchResult, rounds: Iterable[Round]) -> dict[str, list[bool]]:
    """For each check and criterion, whether each draft that was put to it fell short."""
    found, grade = defaultdict(list), weak_below(batch)
    for round in rounds:
        failed = {check.name for check in round.checks if not check.passed}
        for name in dict.fromkeys(check.name for check in round.checks):
            found[name].append(name in failed)
        for name, verdict in zip(batch.criteria, round.verdicts, strict=False):
            found[name].append(points(verdict) < (grade if verdict.grade else 1))
    return found
