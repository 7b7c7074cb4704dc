"""Reading rows from the files that people keep them in."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from redraft.core.errors import InputError
from redraft.inputs.files import means_many_files
from redraft.inputs.rows.folders import read_folder
from redraft.inputs.rows.grids import read_delimited
from redraft.inputs.rows.objects import from_dicts, read_json
from redraft.inputs.rows.table import MAX_FILE_BYTES, Table
from redraft.system.files import read_text, unfenced

__all__ = ["Rows", "Table", "read_rows", "table_of"]

Rows = str | os.PathLike[str] | Iterable[Mapping[str, Any]]
"""The path of a file of rows, a folder or a glob of files, or the rows themselves."""


def table_of(rows: Rows, wanted: Sequence[str], *, keep_bad: bool = False) -> Table:
    return read_rows(Path(rows), wanted, keep_bad=keep_bad) if isinstance(rows, str | os.PathLike) else from_dicts(rows)


def read_rows(path: Path, wanted: Sequence[str] = (), *, keep_bad: bool = False) -> Table:
    """The rows of a CSV, TSV, JSON Lines, JSON or xlsx file, without the empty ones.

    Args:
        wanted: Columns that help to find the header, the separator and the sheet. They need not all be there.
        keep_bad: List the rows that cannot be read in the table's `problems`, instead of refusing the file.
    """
    if means_many_files(path):
        return read_folder(path)
    kind = path.suffix.lower()
    if kind in (".xls", ".xlsb", ".ods", ".numbers"):
        raise InputError(f"{path} is in a format that redraft does not read: save it as .xlsx or .csv")
    if kind in (".xlsx", ".xlsm"):
        from redraft.inputs.rows.workbooks import read_workbook  # openpyxl is slow to load.

        table = read_workbook(path, wanted)
    elif kind in (".json", ".jsonl", ".ndjson"):
        table = read_json(path.name, unfenced(read_text(path, MAX_FILE_BYTES)))
    else:
        table = read_delimited(path.name, unfenced(read_text(path, MAX_FILE_BYTES)), wanted)
    table.join_continued()
    if table.problems and (not keep_bad or len(table.problems) == len(table.rows)):
        index, problem = next(iter(table.problems.items()))
        raise InputError(f"{table.place(index)}: {problem}")
    if not table.rows:
        raise InputError(f"{path} has no rows below its header" if table.columns else f"{path} has no rows")
    return table
