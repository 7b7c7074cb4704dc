"""The page of a comparison."""

from typing import Any

from redraft.core.compare.result import Change, CompareResult, RowSide, WorseRow
from redraft.core.drafts import as_text
from redraft.reports.charts import Axis
from redraft.reports.compare_findings import answer, criterion_lines, measure_lines, outcome
from redraft.reports.diff import readable
from redraft.reports.page import render
from redraft.reports.table import Cell, Row, figure, table


def compare_page(result: CompareResult) -> str:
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
        table=table(columns, [_row(row) for row in result.worse_rows]),
    )


def _axis_for(change: Change) -> Axis:
    """With no change in the middle."""
    reach = max(map(abs, change.interval)) or 1
    return Axis(-reach, reach, [])


def _setting_text(value: Any) -> str:
    if value is None:
        return "—"
    return "\n".join(map(as_text, value)) if isinstance(value, list) else readable(value)


def _row(row: WorseRow) -> Row:
    cells: list[Cell | str] = [
        figure(row.after.line),
        ", ".join(list(row.values.values())[:2]),
        _outcome_cell(row.before),
        _outcome_cell(row.after),
        "; ".join(row.after.unmet),
    ]
    sides = {"before": row.before, "after": row.after}
    details: list[tuple[str, Any]] = [*row.values.items()]
    for name, side in sides.items():
        details += [(f"Draft {name}", side.draft), (f"Unmet {name}", "\n".join(side.unmet))]
    return Row(cells, details + [(f"Run {name}", side.run) for name, side in sides.items()])


def _outcome_cell(side: RowSide) -> Cell:
    tone = "good" if side.pass_rate == 1 else "bad" if side.score is None else "mixed"
    return Cell(outcome(side), side.score or 0, tone)
