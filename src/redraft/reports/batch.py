"""The page of a batch."""

from collections import Counter

from redraft.core.batch.result import BatchResult
from redraft.core.compare.pairing import job_of
from redraft.core.result import EXIT_MEANINGS
from redraft.reports import batch_findings as figures
from redraft.reports import batch_rows, rounds
from redraft.reports.charts import Axis, histogram
from redraft.reports.page import Render, render


def batch_page(batch: BatchResult, render: Render = render) -> str:
    job, results = job_of(batch), [row.result for row in batch.rows]
    graded = job.is_graded
    scored = [(result.score, result.would_pass(batch.bar)) for result in results if result.score is not None]
    scores = [score for score, _ in scored]
    span = Axis.over([batch.bar or 0, *scores] if job.functions.judge else [0, batch.scale])
    across, bins = histogram(scores, span)
    _, passing_bins = histogram((score for score, passes in scored if passes), span)
    steps = figures.steps(batch)
    return render(
        "batch",
        id=batch.id,
        title=batch.title,
        batch=batch,
        graded=graded,
        usage=batch.usage,
        passed=sum(result.passed and not batch.needs_person(result) for result in results),
        failing_a_check=sum(map(rounds.fails_a_check, filter(None, (result.best for result in results)))),
        exits=[(exit, times, batch_rows.tone_of(batch, exit)) for exit, times in batch.exits.most_common()],
        labels=Counter(label for result in results for label in batch_rows.labels(batch, result)),
        errors=Counter(batch_rows.cause(result) for result in results if result.error).most_common(),
        meanings=EXIT_MEANINGS,
        scores=scores,
        across=across,
        up=Axis.over([0, *bins.values()], whole=True),
        bins=bins,
        passing_bins=passing_bins,
        steps=steps,
        faults=figures.faults(batch),
        weak_below=figures.weak_below(batch),
        worth=figures.rounds_worth(batch, steps, graded),
        reach=figures.bar_in_reach(batch, graded),
        table=batch_rows.rows_table(batch, graded),
    )
