"""The page of a batch."""

from redraft.core.batch.result import BatchResult, BatchRow
from redraft.core.drafts import as_text
from redraft.core.result import EXIT_MEANINGS
from redraft.reports import batch_findings as figures
from redraft.reports.charts import Axis, histogram
from redraft.reports.findings import best_round, exit_tone
from redraft.reports.page import Render, render
from redraft.reports.table import Cell, Row, figure, table
from redraft.reports.words import evidence, mark, number

SHOWN_COLUMNS = 2
"""Of the user's own. A row opens to all of them."""


def batch_page(batch: BatchResult, render: Render = render) -> str:
    results = [row.result for row in batch.rows]
    scores = [result.score for result in results if result.score is not None]
    ends = [batch.bar or 0, *scores] if figures.has_function_judge(batch) else [0, batch.scale]
    across, bins = histogram(scores, Axis.over(ends))
    steps, faults = figures.steps(batch), figures.faults(batch)
    own = batch.columns[:SHOWN_COLUMNS]
    columns = [("Line", "figure"), *((name, "words" if name == own[0] else "words extra") for name in own)]
    columns += [("Exit", ""), ("Score", "figure"), ("Edits", "figure extra"), ("Tokens", "figure extra")]
    columns += [("Best draft", "words long extra")]
    return render(
        "batch",
        id=batch.id,
        title=batch.title,
        batch=batch,
        usage=batch.usage,
        passed=sum(result.passed for result in results),
        exits=batch.exits.most_common(),
        meanings=EXIT_MEANINGS,
        scores=scores,
        across=across,
        up=Axis.over([0, *bins.values()], whole=True),
        bins=bins,
        steps=steps,
        faults=faults,
        weak_below=figures.weak_below(batch),
        worth=figures.rounds_worth(batch, steps),
        reach=figures.bar_in_reach(batch),
        table=table(columns, [_row(row, own) for row in batch.rows]),
    )


def _row(row: BatchRow, own: list[str]) -> Row:
    result, best = row.result, best_round(row.result)
    cells: list[Cell | str] = [
        figure(row.line),
        *("" if (value := row.values.get(name)) is None else as_text(value) for name in own),
        Cell(result.exit or "unfinished", tone=exit_tone(result.exit)),
        figure(result.score),
        figure(len(result.rounds) - 1 if result.rounds else None),
        figure(result.usage.budget_tokens or None),
        "" if result.draft is None else as_text(result.draft),
    ]
    details = [("Error", result.error), ("Best draft", result.draft), *row.values.items()]
    if best:
        details.append(("Score by round", " → ".join(number(round.score) for round in result.rounds)))
        details += [(f"Failed {check.name}", check.reason) for check in best.checks if not check.passed]
        details += [(verdict.criterion, f"{mark(verdict)}: {evidence(verdict)}") for verdict in best.verdicts]
        details.append(("Feedback", best.feedback))
    return Row(cells, [*details, ("Spent", str(result.usage) if result.usage.calls else None), ("Run", result.id)])
