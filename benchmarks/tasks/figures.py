"""Figures and their 95% intervals, from a paired bootstrap."""

import random
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import Any, TypeVar

from benchmarks.tables import print_table
from benchmarks.tasks.ours import SYSTEMS as OURS
from benchmarks.tasks.sampling import BEST_OF_N
from benchmarks.tasks.work import Attempt, Attempts, Task

RESAMPLES = 2000

Row = TypeVar("Row")
Columns = Mapping[str, tuple[Callable[[list[Row]], float], str]]
"""For each heading, a figure of one system's rows, and its format."""


@dataclass(frozen=True)
class Outcome:
    passed: bool
    faults: int
    tokens: float


History = list[Outcome]
"""What a system would have returned for one task, had it stopped after each attempt."""


def estimate(figure: Callable[..., float], style: str, *systems: Sequence[Any]) -> str:
    """`figure` takes each system's rows. The tasks are resampled, the same ones for every system."""
    size, rng = len(systems[0]), random.Random(0)
    draws = (rng.choices(range(size), k=size) for _ in range(RESAMPLES))
    values = sorted(figure(*([rows[i] for i in draw] for rows in systems)) for draw in draws)
    tail = RESAMPLES // 40
    return f"{figure(*systems):{style}} ({values[tail]:{style}} to {values[-tail - 1]:{style}})"


def print_systems(title: str, results: Mapping[str, list[Row]], columns: Columns[Row]) -> None:
    table = [[name, *(estimate(*column, rows) for column in columns.values())] for name, rows in results.items()]
    print_table(title, ["System", *columns], table)


def print_comparisons(
    results: Mapping[str, list[Row]], peers: Sequence[str], figures: Mapping[str, tuple[Callable[..., float], str]]
) -> None:
    """Each figure takes redraft's rows and then each peer's, so it waits until all have been measured."""
    ours = [name for name in results if name in OURS]
    if ours and all(peer in results for peer in peers):
        theirs = [results[peer] for peer in peers]
        table = [[name, *(estimate(*figure, results[name], *theirs) for figure in figures.values())] for name in ours]
        print_table(f"Against {' and '.join(peers)}", ["System", *figures], table)


def histories(
    tasks: list[Task],
    results: dict[str, Attempts],
    faults: Callable[[Any, Any], list[Any]],
    passes: Callable[[Any, Any], bool] | None = None,
) -> dict[str, list[History]]:
    """A system returns its earliest draft with the fewest faults. `passes` is a test that it never saw."""

    def outcome(task: Task, drafts: list[Any], tokens: float) -> Outcome:
        best = min(drafts, key=lambda draft: len(faults(draft, task.rules)))
        left = len(faults(best, task.rules))
        return Outcome(passes(best, task.rules) if passes else not left, left, tokens)

    def history(task: Task, attempts: list[Attempt]) -> History:
        beginnings = [attempts[: n + 1] for n in range(len(attempts))]
        return [outcome(task, [a.draft for a in made], sum(a.tokens for a in made)) for made in beginnings]

    return {name: list(map(history, tasks, attempts)) for name, attempts in results.items()}


def pass_rate(rows: list[History]) -> float:
    return fmean(row[-1].passed for row in rows)


def spend(rows: list[History]) -> float:
    return fmean(row[-1].tokens for row in rows)


def per_pass(rows: list[History]) -> float:
    return spend(rows) / pass_rate(rows) if pass_rate(rows) else float("inf")


PASSES: Columns[History] = {
    "Passed": (pass_rate, ".0%"),
    "Weighted tokens a task": (spend, ",.0f"),
    "Weighted tokens a pass": (per_pass, ",.0f"),
}


def rate_at(budget: float, rows: list[History]) -> float:
    """Best-of-n's pass rate at a mean spend of `budget`, between the two nearest n."""
    cost = rate = slope = 0.0
    for n in range(1, max(map(len, rows)) + 1):
        stopped = [row[:n] for row in rows]
        slope = (pass_rate(stopped) - rate) / (spend(stopped) - cost)
        if spend(stopped) >= budget:
            return rate + slope * (budget - cost)
        cost, rate = spend(stopped), pass_rate(stopped)
    # A resample can outspend the attempts that were made. The tasks still open then go on passing at the last pace.
    still_open = fmean(row[-1].faults > 0 for row in rows)
    return rate + min(still_open, max(0, slope) * (budget - cost))


def print_at_equal_spend(title: str, results: dict[str, list[History]]) -> None:
    def their_rate(ours: list[History], theirs: list[History]) -> float:
        return rate_at(spend(ours), theirs)

    def lead(ours: list[History], theirs: list[History]) -> float:
        return 100 * (pass_rate(ours) - their_rate(ours, theirs))

    print_systems(title, results, PASSES)
    if _is_short_of_attempts(results):
        print(f"\n{BEST_OF_N} has not reached redraft's spend. Run it once more, and it will.")
    else:
        figures = {"The peer passes, at equal spend": (their_rate, ".0%"), "Lead, in points": (lead, "+.0f")}
        print_comparisons(results, [BEST_OF_N], figures)


def _is_short_of_attempts(results: dict[str, list[History]]) -> bool:
    theirs = results.get(BEST_OF_N, [])
    has_open_tasks = any(row[-1].faults for row in theirs)
    return has_open_tasks and any(spend(rows) > spend(theirs) for rows in results.values())
