"""The page of one run."""

from collections.abc import Sequence
from typing import Any

from redraft.core.job import Job
from redraft.core.result import EXIT_MEANINGS, Result, Round
from redraft.reports import diff, findings, rounds
from redraft.reports.charts import Axis
from redraft.reports.page import Render, render
from redraft.workflows.display import title

SHOWN_ROUNDS = 40
SHOWN_CHARACTERS = 20_000
"""Of each round's diff. The best draft is always there in full."""


def run_page(job: Job, result: Result[Any], render: Render = render) -> str:
    shown, bases = rounds.telling(result.rounds, SHOWN_ROUNDS), diff.bases(result.rounds)
    scores = [round.score for round in result.rounds if round.score is not None]
    scores += [] if result.bar is None else [result.bar]
    graded = job.is_graded
    return render(
        "run",
        id=result.id,
        title=title(job),
        job=job,
        result=result,
        graded=graded,
        meaning=_meaning(result, graded),
        draft=None if result.draft is None else diff.readable(result.draft),
        worth=findings.rounds_worth(result, graded),
        reach=findings.bar_in_reach(job, result),
        across=Axis.of_slots(len(result.rounds)),
        up=Axis.over(scores if job.functions.judge and scores else [0, job.scale]),
        best_so_far=rounds.best_so_far(result.rounds),
        shown=shown,
        bases=bases,
        checks=_checks_by_round(shown),
        texts={round.round: _text(round, bases.get(round.round)) for round in shown},
    )


def _meaning(result: Result[Any], graded: bool) -> str | None:
    if result.exit == "cleared_bar" and not graded:
        return "the best draft passed every check"
    if result.exit == "max_rounds" and result.best and result.best.held:
        return "a person\u2019s correction is held, so no model edits it"
    if result.exit == "accepted" and result.unmet:
        return "a person accepted the draft, though it does not pass"
    return result.exit and EXIT_MEANINGS[result.exit]


def _checks_by_round(shown: Sequence[Round]) -> dict[str, dict[int, bool]]:
    table: dict[str, dict[int, bool]] = {}
    for round in shown:
        for check in round.checks:
            row = table.setdefault(check.name, {})
            row[round.round] = row.get(round.round, True) and check.passed
    return table


def _text(round: Round, base: Round | None) -> list[diff.Piece]:
    if round.draft is None:
        return []
    pieces = (
        diff.fold(diff.compare(base.draft, round.draft)) if base else [diff.Piece("same", diff.readable(round.draft))]
    )
    return list(diff.shorten(pieces, SHOWN_CHARACTERS))
