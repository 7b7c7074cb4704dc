"""Writing a workbook. Text is stored as text, so no cell is ever run as a formula."""

import io
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from xlsxwriter import Workbook  # type: ignore[import-untyped]

from redraft.inputs.rows.table import CELL_UNITS, EXACT_DIGITS, cell_text, continuation

WIDTHS = (10, 60)
ROW_POINTS = 15
MOST_SHOWN_LINES = 8


def workbook(header: list[str], rows: Iterable[list[Any]], created: datetime) -> bytes:
    """The same rows give the same bytes, which is how an unchanged output is recognised."""
    table = [[_cells(value) for value in row] for row in rows]
    lengths = [max((len(str(row[n][0])) for row in table), default=0) for n in range(len(header))]
    spans = [max((len(row[n]) for row in table), default=1) for n in range(len(header))]
    file = io.BytesIO()
    with Workbook(file, {"constant_memory": True}) as book:
        book.set_properties({"created": created.replace(tzinfo=None)})
        sheet, bold = book.add_worksheet("Results"), book.add_format({"bold": True})
        # The format `@` keeps a reviewer's "1/2" or "007" as it is typed.
        words = book.add_format({"text_wrap": True, "valign": "top", "num_format": "@"})
        figures = book.add_format({"valign": "top"})
        names = [(continuation(header[n], part), lengths[n]) for n in range(len(header)) for part in range(spans[n])]
        for column, (name, length) in enumerate(names):
            sheet.set_column(column, column, min(max(length + 2, len(name) + 4, WIDTHS[0]), WIDTHS[1]), words)
            sheet.write_string(0, column, name, bold)
        for number, row in enumerate(table, 1):
            sheet.set_row(number, ROW_POINTS * min(max(_lines(cells[0]) for cells in row), MOST_SHOWN_LINES))
            for column, value in enumerate(_spread(row, spans)):
                if isinstance(value, str):
                    sheet.write_string(number, column, value, words)
                elif value is not None:
                    sheet.write(number, column, value, figures)
        sheet.freeze_panes(1, 0)
        sheet.autofilter(0, 0, len(table), len(names) - 1)
    return file.getvalue()


def _cells(value: Any) -> list[Any]:
    """Usually one. A number that a spreadsheet would round, such as a long ID, is text."""
    if isinstance(value, float) or (isinstance(value, int) and abs(value) < 10**EXACT_DIGITS):
        return [value]
    text = cell_text(value)
    has_pairs = len(text.encode("utf-16-le", "replace")) > 2 * len(text)
    room = CELL_UNITS // 2 if has_pairs else CELL_UNITS
    return [text[start : start + room] for start in range(0, len(text), room)] or [None]


def _spread(row: list[list[Any]], spans: list[int]) -> Iterator[Any]:
    for cells, span in zip(row, spans, strict=True):
        yield from cells + [None] * (span - len(cells))


def _lines(value: Any) -> int:
    return sum(len(line) // WIDTHS[1] + 1 for line in str(value)[: MOST_SHOWN_LINES * WIDTHS[1]].split("\n"))
