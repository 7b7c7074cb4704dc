"""Rows under a header: delimited text and workbooks."""

import csv
import io
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime, time, timedelta
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple
from zipfile import ZipFile

from redraft.core.errors import InputError
from redraft.inputs.rows.table import MAX_FILE_BYTES, Table, cell_text, fold, unused_name
from redraft.system.files import reason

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
        sample = _sample(_split(text[:SAMPLE_CHARS], separator))
        found, header = _find_header(sample, wanted)
        width = len(header.cells)
        alike = sum(len(line.cells) == width and not line.problem for line in sample)
        return found, width > 1 and (found > 0 or alike > len(sample) / 2), alike, width

    separator = declared[1] if declared else max(SEPARATORS, key=fit)
    header = _find_header(_sample(_split(text[:SAMPLE_CHARS], separator)), wanted)[1]
    is_spaced = len(header.cells) > 1 and all(cell.startswith(" ") for cell in header.cells[1:])
    return _table(Table(name), _split(text, separator, is_spaced), wanted)


def read_workbook(path: Path, wanted: Sequence[str]) -> Table:
    """The first visible sheet that has most of the wanted columns."""
    import openpyxl

    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # It warns of styles that it drops.
            if sum(part.file_size for part in ZipFile(file).infolist()) > 2 * MAX_FILE_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {2 * MAX_FILE_BYTES // 1024**2} MB")
            book = openpyxl.load_workbook(file, read_only=True, data_only=True)

            def fit(sheet: Any) -> tuple[int, bool]:
                sample = _sample(_sheet_lines(sheet))
                return _find_header(sample, wanted)[0], len(sample) > 1

            sheet = max((sheet for sheet in book.worksheets if sheet.sheet_state == "visible"), key=fit)
            return _table(Table(path.name, unit="row"), _sheet_lines(sheet), wanted)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {reason(error)}") from None
    except Exception as error:  # A damaged file can fail anywhere in the zip, XML and workbook readers.
        raise InputError(f"{path} is not a readable workbook, or has a password: {error}") from None


def _table(table: Table, lines: Iterator[Line], wanted: Sequence[str]) -> Table:
    sample = _sample(lines)
    header = _find_header(sample, wanted)[1]
    body = chain((line for line in sample if line.number > header.number), lines)
    names: list[str] = []
    unnamed = set()
    for number, cell in enumerate(header.cells, 1):
        if (name := cell_text(cell).strip()) in names:
            table.repeated.add(name)
        name = name or f"column_{number}"
        names.append(unused_name(name, names) if name in names else name)
        if not cell_text(cell).strip():
            unnamed.add(names[-1])
    for line in body:
        if line.problem:
            raise InputError(f"{table.name}, line {line.number}: {line.problem}")
        if not (width := line.width) or (width > 1 and line.cells == header.cells):  # As after joining files.
            continue
        problem = None
        if width > len(names) and table.unit == "line":
            problem = (
                f'it has {width} cells and the header has {len(names)}: put "quotes" around a cell with a separator'
            )
        while width > len(names) and not problem:  # In a sheet, a note beside the table shifts nothing.
            names.append(unused_name(f"column_{len(names) + 1}", names))
            unnamed.add(names[-1])
        table.add(line.number, dict(zip(names, line.cells + [""] * len(names), strict=False)), problem)
    empty = {name for name in unnamed if not any(cell_text(row.get(name)).strip() for row in table.rows)}
    table.columns = [name for name in names if name not in empty]
    if unnamed:
        table.rows = [{name: row.get(name, "") for name in table.columns} for row in table.rows]
    return table


def _sample(lines: Iterable[Line]) -> list[Line]:
    return list(islice((line for line in lines if line.width), SAMPLE_ROWS))


def _find_header(sample: list[Line], wanted: Sequence[str]) -> tuple[int, Line]:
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


def _sheet_lines(sheet: Any) -> Iterator[Line]:
    sheet.reset_dimensions()  # Some programs record the wrong size.
    for number, cells in enumerate(sheet.iter_rows(), 1):
        line = Line(number, [_as_typed(cell) for cell in cells])
        yield Line(number, line.cells[: line.width])


def _as_typed(cell: Any) -> Any:
    """A sheet stores 007, 15% and dates as plain numbers with a format."""
    value = cell.value
    if isinstance(value, datetime):
        return str(value.date() if value.time() == time() else value)
    if isinstance(value, date | time | timedelta):
        return str(value)
    if isinstance(value, bool) or not isinstance(value, int | float):
        return "" if value is None else value
    if cell.number_format.endswith("%"):
        return f"{value * 100:.15g}%"
    if (padded := re.fullmatch(r"(0+)(?:\.(0+))?", cell.number_format)) and cell.number_format != "0":
        places = len(padded[2] or "")
        if round(value, places) == value:
            return f"{value:0{len(cell.number_format)}.{places}f}"
    return value if isinstance(value, int) else int(value) if value.is_integer() else float(f"{value:.15g}")
