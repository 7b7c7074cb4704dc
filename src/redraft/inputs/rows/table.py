"""Rows as they were typed, and as the variables that they fill."""

import json
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import count, takewhile
from typing import Any

from redraft.core.errors import InputError
from redraft.core.schema import suggest

MAX_ROWS = 100_000
MAX_FILE_BYTES = 200 * 1024 * 1024
CELL_UNITS = 32_767
"""What a spreadsheet's cell holds, in UTF-16, in which an emoji is two. A longer text goes on in further columns."""
EXACT_DIGITS = 15
"""Of a number in a spreadsheet."""


class FormattedNumber(str):
    """What a workbook's number or date looks like, as against a cell of text."""


@dataclass
class Table:
    name: str
    columns: list[str] = field(default_factory=list)
    rows: list[dict[str, Any]] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    """Where each row starts: its line, its row in the sheet, or its place in a list."""
    problems: dict[int, str] = field(default_factory=dict)
    """Why a row cannot be used, by its index."""
    unit: str = "line"
    repeated: set[str] = field(default_factory=set)
    """Names that head more than one column."""
    is_folder: bool = False
    """Each row is a file."""

    def add(self, line: int, row: dict[str, Any], problem: str | None = None) -> None:
        if len(self.rows) == MAX_ROWS:
            raise InputError(f"{self.name} has more rows than the limit of {MAX_ROWS:,}: split it")
        if problem:
            self.problems[len(self.rows)] = problem
        self.rows.append(row)
        self.lines.append(line)

    def join_continued(self) -> None:
        """Put together the texts that were too long for one cell of our workbook, in whatever form it was saved."""
        for name in list(self.columns):
            parts = list(takewhile(self.columns.__contains__, (continuation(name, part) for part in count(1))))
            for part in parts:
                self.columns.remove(part)
                for row in self.rows:
                    if rest := cell_text(row.pop(part, None)):
                        row[name] = cell_text(row.get(name)) + rest

    def place(self, index: int) -> str:
        if self.is_folder:
            return str(self.rows[index]["name"])
        return f"{self.name}, {self.unit} {self.lines[index]}"

    def find(self, name: str) -> str | None:
        """The column with this name, whatever its letter case, spaces and underscores."""
        found = [name] if name in self.columns else [column for column in self.columns if fold(column) == fold(name)]
        if len(found) > 1 or self.repeated.intersection(found):
            raise InputError(f"{self.name} has more than one column named '{name}': rename one")
        return found[0] if found else None

    def column(self, name: str) -> str:
        """As `find`, but a missing column is an error that names the nearest."""
        if (column := self.find(name)) is None:
            raise InputError(f"{self.name} has no column '{name}'. {suggest(name, self.columns)}")
        return column

    def variables(self, row: Mapping[str, Any], names: Iterable[str]) -> dict[str, str]:
        """The text of the row's cells in these columns, under the names as given."""
        texts = {name: cell_text(row.get(self.column(name))) for name in names}
        return texts if self.is_folder else {name: _tidy(text) for name, text in texts.items()}


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    return re.sub(r"[\s_\-\u200b\ufeff]+", "", unicodedata.normalize("NFKC", name)).casefold()


def cell_text(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def unused_name(name: str, taken: Iterable[str]) -> str:
    """The name, with a number after it if need be."""
    folded, unused, number = {fold(other) for other in taken}, name, 1
    while fold(unused) in folded:
        unused = f"{name}_{(number := number + 1)}"
    return unused


def continuation(name: str, part: int) -> str:
    """The column of a workbook that holds this part of a long text, from 0."""
    return f"{name} (continued {part})" if part else name


def _tidy(text: str) -> str:
    """Without what saving a file adds. Text of several lines may be code, so it keeps its indentation."""
    text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if "\n" in text.strip() else text.strip()
