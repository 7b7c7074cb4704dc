"""The table in a workbook."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from operator import itemgetter
from pathlib import Path
from zipfile import ZipFile

from redraft.core.drafts import clip
from redraft.core.errors import InputError
from redraft.inputs.rows.grids import Line, fill_table, find_header, sample_of
from redraft.inputs.rows.table import MAX_FILE_BYTES, Table, fold
from redraft.inputs.rows.xlsx import Sheet, Uncalculated, Workbook
from redraft.system.files import reason

MAX_CELLS = 20_000_000
"""Of the rows and columns that hold something."""


def read_workbook(path: Path, wanted: Sequence[str]) -> Table:
    """The first visible sheet that has most of the wanted columns."""
    try:
        with ZipFile(path) as archive:
            if sum(part.file_size for part in archive.infolist()) > 2 * MAX_FILE_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {2 * MAX_FILE_BYTES // 1024**2} MB")
            sheet = _best_sheet(Workbook(archive), wanted)
            columns = _columns(sheet)
            if len(sheet.rows) * len(columns) > MAX_CELLS:
                raise InputError(f"{path} has more cells than the limit of {MAX_CELLS:,}: split it")
            _fill_merged(sheet, wanted)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"cannot read {path}: {reason(error)}") from None
    except Exception as error:  # A damaged file can fail anywhere in the zip, XML and workbook readers.
        raise InputError(f"{path} is not a readable workbook, or has a password: {error}") from None
    table = fill_table(Table(path.name, unit="row"), _lines(sheet), wanted, columns)
    _find_uncalculated(table, wanted)
    return table


def _best_sheet(book: Workbook, wanted: Sequence[str]) -> Sheet:
    best, best_fit = Sheet(), (-1, False)
    perfect_fit = (len(set(map(fold, wanted))), True)
    for sheet in book.visible_sheets():
        sample = sample_of(_lines(sheet))
        fit = (find_header(sample, wanted)[0], len(sample) > 1)
        if fit == perfect_fit:
            return sheet
        if fit > best_fit:
            best, best_fit = sheet, fit
    return best


def _columns(sheet: Sheet) -> list[int]:
    """Those that hold something."""
    return sorted({column for cells in sheet.rows.values() for column in cells})


def _lines(sheet: Sheet) -> Iterator[Line]:
    columns = _columns(sheet)
    for number, cells in sheet.rows.items():
        used = columns[: bisect_right(columns, max(cells))]
        yield Line(number, [cells.get(column, "") for column in used])


def _fill_merged(sheet: Sheet, wanted: Sequence[str]) -> None:
    """A merged cell counts in each row and column that it covers. A title or a heading counts in one column."""
    if not sheet.merged:
        return
    rows, columns = sorted(sheet.rows), _columns(sheet)
    header = find_header(sample_of(_lines(sheet)), wanted)[1]
    covered = 0
    for left, top, right, bottom in sorted(sheet.merged, key=itemgetter(1)):  # From the top down.
        first_row = sheet.rows.get(top, {})
        if left not in first_row:
            continue
        is_heading = top <= header.number or len(first_row) == 1
        across = [left] if is_heading else _between(columns, left, right)
        down = _between(rows, top, bottom)
        covered += len(across) * len(down)
        if covered > len(rows) * len(columns):
            raise ValueError("its merged cells overlap")
        for row in down:
            sheet.rows[row].update(dict.fromkeys(across, first_row[left]))


def _between(numbers: list[int], first: int, last: int) -> list[int]:
    return numbers[bisect_left(numbers, first) : bisect_right(numbers, last)]


def _find_uncalculated(table: Table, wanted: Sequence[str]) -> None:
    """A formula without a value makes its row bad if the job uses it. Elsewhere it stays, as the formula."""
    used = set(map(fold, wanted or table.columns))
    for index, row in enumerate(table.rows):
        for name, cell in row.items():
            if not isinstance(cell, Uncalculated):
                continue
            row[name] = str(cell)
            if fold(name) in used:
                table.problems[index] = (
                    f"the formula {clip(cell, 40)} in '{name}' has no saved value: "
                    "open the file in a spreadsheet, recalculate it and save it"
                )
