"""Rows under a header, as delimited text and sheets have them."""

import csv
import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, count, islice
from typing import Any, NamedTuple

from redraft.core.errors import InputError
from redraft.inputs.rows.formulas import from_cell
from redraft.inputs.rows.table import MAX_FILE_BYTES, Table, cell_text, fold

SEPARATORS = ",\t;|"
SAMPLE_ROWS = 40
SAMPLE_CHARS = 2 * 1024 * 1024


class Line(NamedTuple):
    number: int
    cells: list[Any]
    problem: str | None = None

    @property
    def width(self) -> int:
        """Up to the last cell that holds something."""
        return next((n for n in range(len(self.cells), 0, -1) if cell_text(self.cells[n - 1]).strip()), 0)


def read_delimited(name: str, text: str, wanted: Sequence[str]) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_FILE_BYTES))
    declared = re.match(r'"?sep=(.)"?(?=[\r\n])', text, re.IGNORECASE)  # Excel's own hint.
    text = text[declared.end() :] if declared else text

    def fit(separator: str) -> tuple[int, bool, int, int]:
        sample = sample_of(_split(text[:SAMPLE_CHARS], separator))
        found, header = find_header(sample, wanted)
        width = len(header.cells)
        alike = sum(len(line.cells) == width and not line.problem for line in sample)
        return found, width > 1 and (found > 0 or alike > len(sample) / 2), alike, width

    separator = declared[1] if declared else max(SEPARATORS, key=fit)
    header = find_header(sample_of(_split(text[:SAMPLE_CHARS], separator)), wanted)[1]
    is_spaced = len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    return fill_table(Table(name), _split(text, separator, is_spaced), wanted)


def fill_table(table: Table, lines: Iterator[Line], wanted: Sequence[str], numbers: Sequence[int] = ()) -> Table:
    """`numbers` are the columns' places in their sheet, if `lines` leave empty columns out."""
    sample = sample_of(lines)
    header = find_header(sample, wanted)[1]
    body: Iterable[Line] = chain((line for line in sample if line.number > header.number), lines)
    if _is_our_output(header):
        header, body = _unguarded(header), map(_unguarded, body)
    titles = [cell_text(cell).strip() for cell in header.cells]
    titles += [""] * (len(numbers) - len(titles))  # In a sheet, a note beside the table shifts nothing.
    names = _column_names(titles, numbers or count(1))
    table.repeated = {title for title, times in Counter(titles).items() if title and times > 1}
    for line in body:
        if line.problem:
            raise InputError(f"{table.name}, line {line.number}: {line.problem}")
        width = line.width
        repeats_header = width > 1 and line.cells == header.cells  # As after joining files.
        if not width or repeats_header:
            continue
        problem = None
        if width > len(names):
            problem = (
                f'it has {width} cells and the header has {len(names)}: put "quotes" around a cell with a separator'
            )
        table.add(line.number, dict(zip(names, line.cells + [""] * len(names), strict=False)), problem)
    for name, title in zip(names, titles, strict=True):
        if title or any(cell_text(row[name]).strip() for row in table.rows):
            table.columns.append(name)
    if table.columns != names:
        table.rows = [{name: row[name] for name in table.columns} for row in table.rows]
    return table


def _column_names(titles: list[str], numbers: Iterable[int]) -> list[str]:
    """An untitled column is named by its place, and a repeated title gets a number after it."""
    names, seen, taken = [], set(), set(map(fold, titles))
    suffixes = defaultdict[str, Iterator[int]](lambda: count(2))
    for title, number in zip(titles, numbers, strict=False):
        name = stem = title or f"column_{number}"
        keeps_title = title and title not in seen
        while not keeps_title and fold(name) in taken:
            name = f"{stem}_{next(suffixes[stem])}"
        seen.add(title)
        taken.add(fold(name))
        names.append(name)
    return names


def _is_our_output(header: Line) -> bool:
    """Two of our columns are enough, since people delete those that they do not need."""
    names = {cell_text(cell).removeprefix("redraft_") for cell in header.cells}
    return len(names & {"draft", "exit", "run_id"}) >= 2


def _unguarded(line: Line) -> Line:
    return line._replace(cells=[from_cell(cell) for cell in line.cells])


def sample_of(lines: Iterable[Line]) -> list[Line]:
    return list(islice((line for line in lines if line.width), SAMPLE_ROWS))


def find_header(sample: list[Line], wanted: Sequence[str]) -> tuple[int, Line]:
    """The first line with most of the wanted names, and how many it has. A title is narrower than the table."""
    names = {fold(name) for name in wanted}
    usual = Counter(line.width for line in sample).most_common(1)[0][0] if sample else 0

    def fit(line: Line) -> tuple[int, bool]:
        found = len(names.intersection(fold(cell[:200]) for cell in line.cells if isinstance(cell, str)))
        return found, line.width >= usual or (found > 0 and line.width > 1)

    header = max(sample, key=fit, default=Line(0, []))
    return fit(header)[0], header


def _split(text: str, separator: str, is_spaced: bool = False) -> Iterator[Line]:
    source, last = io.StringIO(text, newline=""), 0
    reader = csv.reader(source, delimiter=separator, skipinitialspace=is_spaced, strict=True)
    while True:
        offset, first = source.tell(), last + 1
        try:
            line = Line(first, next(reader))
        except StopIteration:
            return
        except csv.Error:
            typed = text[offset : source.tell()].rstrip("\r\n")
            if reader.line_num > first or typed.count('"') % 2:
                yield Line(first, [typed], 'a "quote" opens a cell and does not close it')
                return
            line = Line(first, typed.split(separator))  # As in: "Best" mug. Such quotes are part of the text.
        last = reader.line_num
        yield line
