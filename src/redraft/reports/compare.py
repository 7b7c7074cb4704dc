"""The page of a comparison."""

from typing import Any

from redraft.core.compare.result import Change, CompareResult, RowSide, WorseRow
from redraft.core.drafts import as_text
from redraft.reports.charts import Axis
from redraft.reports.compare_findings import answer, criterion_lines, measure_lines, outcome
from redraft.reports.diff import readable
from redraft.reports.page import Render, render
from redraft.reports.table import Cell, Row, figure, table


def compare_page(result: CompareResult, render: Render = render) -> str:
    columns = [("Line", "figure extra"), (", ".join(result.paired_by[:2]), "words long")]
    columns += [("Before", ""), ("After", ""), ("Unmet after", "words long extra")]
    return render(
        "compare",
        id=f"{result.before.id} → {result.after.id}",
        title=result.after.title,
        result=result,
        answer=answer(result),
        measures=measure_lines(result),
        criteria=criterion_lines(result),
        axis_for=_axis_for,
        setting_text=_setting_text,
        table=table(columns, [_row(row, has_scores=result.score is not None) for row in result.worse_rows]),
    )


def _axis_for(change: Change) -> Axis:
    """With no change in the middle."""
    reach = max(map(abs, change.interval)) or 1
    return Axis(-reach, reach, [])


def _setting_text(value: Any) -> str:
    if value is None:
        return "—"
    return "\n".join(map(as_text, value)) if isinstance(value, list) else readable(value)


def _row(row: WorseRow, has_scores: bool) -> Row:
    cells: list[Cell | str] = [
        figure(row.after.line),
        ", ".join(list(row.values.values())[:2]),
        _outcome_cell(row.before, has_scores),
        _outcome_cell(row.after, has_scores),
        "; ".join(_unmet(row.after)),
    ]
    sides = {"before": row.before, "after": row.after}
    details: list[tuple[str, Any]] = [*row.values.items()]
    for name, side in sides.items():
        draft = "Not shown: its run has the job\u2019s own best draft." if side.draft is None else side.draft
        details += [(f"Draft {name}", draft), (f"Unmet {name}", "\n".join(_unmet(side)))]
    return Row(cells, details, runs=[(f"Run {name}", side.run) for name, side in sides.items()])


def _unmet(side: RowSide) -> list[str]:
    """A draft that passes has met the standard, even with grades below the top."""
    return [] if side.pass_rate == 1 else side.unmet


def _outcome_cell(side: RowSide, has_scores: bool) -> Cell:
    tone = "good" if side.pass_rate == 1 else "bad" if side.score is None else "mixed"
    return Cell(outcome(side, has_scores), side.score or 0, tone)
