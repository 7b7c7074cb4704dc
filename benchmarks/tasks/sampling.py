"""Best-of-n with redraft's own first prompt: it stops paying at the first draft that passes the checker."""

from statistics import fmean

import click

from benchmarks.meter import Call, tag_of
from benchmarks.systems.common import ROUNDS, side_by_side
from benchmarks.tasks.work import Attempt, Attempts, Task, Trial, Work
from redraft.core.errors import UnusableReplyError
from redraft.core.replies import read_json, read_text

BEST_OF_N = "best-of-n"
HEAD_START = 3  # attempts to make while redraft's spend is unknown


def at_equal_attempts(trial: Trial) -> Attempts:
    return _best_of_n(trial, most=ROUNDS + 1)


def at_equal_spend(trial: Trial) -> Attempts:
    return _best_of_n(trial, budget=trial.budget) if trial.budget else _best_of_n(trial, most=HEAD_START)


def _best_of_n(trial: Trial, most: float = float("inf"), budget: float = float("inf")) -> Attempts:
    """Every open task gets one more attempt, until there have been `most` or the mean spend reaches `budget`."""
    attempts: dict[str, list[Attempt]] = {task.name: [] for task in trial.tasks}

    def passes(task: Task) -> bool:
        attempt = read(trial.work, trial.meter.ask(trial.first_drafts[task.text].request))
        attempts[task.name].append(attempt)
        return not trial.work.faults(attempt.draft, task.rules)

    failing, n = trial.tasks, 0
    while failing and n < most and mean_spend(list(attempts.values())) < budget:
        failing = [task for task, passed in zip(failing, side_by_side(passes, failing), strict=True) if not passed]
        n += 1
        click.echo(f"{BEST_OF_N}: {len(failing)} of {len(trial.tasks)} fail after attempt {n}", err=True)
    return list(attempts.values())


def read(work: Work, call: Call) -> Attempt:
    """With redraft's own readers, so that no peer loses a draft to its wrapping."""
    file = work.job.get("checks", {}).get("draft_file", "")
    try:
        if "output" in work.job:
            return Attempt(read_json(call.reply), call.tokens)
        return Attempt(read_text(call.reply, tag_of(call.request), file=file), call.tokens)
    except UnusableReplyError:
        return Attempt("", call.tokens)


def mean_spend(attempts: Attempts) -> float:
    return fmean(sum(attempt.tokens for attempt in made) for made in attempts)
