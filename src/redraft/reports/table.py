"""The rows of a batch or race, as the JSON that rows.js shows a page at a time."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from redraft.core.drafts import clip
from redraft.reports.diff import readable
from redraft.reports.words import number

TABLE_CHARACTERS = 20_000_000
"""Divided by the number of rows, this is the longest text that a row shows."""


class Cell(NamedTuple):
    text: str
    order: float | None = None
    """What a figure sorts by."""
    tone: str = ""
    note: str = ""
    """In small print under the text."""


class RoundLine(NamedTuple):
    round: int
    text: str
    fate: str
    note: str


class Row(NamedTuple):
    cells: list[Cell | str]
    details: list[tuple[str, Any]]
    """The labelled texts that the row opens to."""
    runs: Sequence[tuple[str, str]] = ()
    """Labelled IDs. Where pages are served, each is a link."""
    tags: Sequence[str] = ()
    """A filter that equals one of these shows exactly the rows that have it."""
    rounds: Sequence[RoundLine] = ()


def figure(value: float | None, text: str | None = None) -> Cell | str:
    return "" if value is None else Cell(text or number(value), value)


def table(columns: Sequence[tuple[str, str]], rows: Sequence[Row]) -> dict[str, Any]:
    """Each column is a label and a CSS class."""
    room = max(500, TABLE_CHARACTERS // max(1, len(rows)))
    return {
        "columns": columns,
        "rows": [
            (
                [clip(cell, 120) if isinstance(cell, str) else cell for cell in row.cells],
                [(label, clip(readable(value), room)) for label, value in row.details if value not in (None, "")],
                row.runs,
                list(filter(None, row.tags)),
                row.rounds,
            )
            for row in rows
        ],
    }
