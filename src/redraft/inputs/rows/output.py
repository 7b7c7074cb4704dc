"""Writing a batch's rows with their results."""

import csv
import io
import json
import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from redraft.core.batch.result import BatchResult
from redraft.core.batch.table import BatchTable
from redraft.core.errors import InputError, RedraftError
from redraft.inputs.files import means_many_files
from redraft.inputs.rows.folders import check_apart, check_folder, write_folder
from redraft.inputs.rows.formulas import as_cell
from redraft.inputs.rows.layout import Layout
from redraft.inputs.rows.table import cell_text
from redraft.system.files import reason
from redraft.system.written import ChangedFileError, Content, check_replaceable, holds, write_file

SEPARATORS = {".csv": ",", ".tsv": "\t"}
SUFFIXES = (*SEPARATORS, ".jsonl", ".ndjson", ".xlsx")
BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel takes the file to be in the computer's legacy encoding."""

Earlier = Callable[[], BatchResult | None]
"""Gives the batch as it was stored before this command. It is called only for a file that we have no record of."""

_FIRST_FORM_GUARDED = re.compile(
    r"(?! *[+-][\d.,]+(?:[eE][+-]?\d+)?%? *\Z)(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20].)", re.DOTALL
)


def check_output(out: Path, table: BatchTable, inputs: Iterable[Path | None], force: bool, earlier: Earlier) -> None:
    """Find out now, and not after paying, whether the output can and may be written."""
    for source in filter(None, inputs):
        if means_many_files(source):
            check_apart(out, source)
        elif out.exists() and out.samefile(source):
            raise InputError(f"the output {out.name} is also an input: choose another name")
    if _is_folder(out, table.about):
        return check_folder(out, table.about, (row.cells["name"] for row in table.rows), force, earlier)
    if out.is_dir():
        raise InputError(f"the output {out} is a folder, and only a batch over a folder writes one")
    if out.suffix.lower() not in SUFFIXES:
        or_folder = ". If it is to be a folder, create it first" if table.about.is_folder else ""
        raise InputError(f"the output {out.name} should end in .csv, .tsv, .jsonl or .xlsx{or_folder}")
    try:
        tempfile.TemporaryFile(dir=out.resolve().parent).close()
    except OSError as error:
        raise InputError(f"cannot write in {out.parent}: {reason(error)}") from None
    try:
        return check_replaceable(out, force, partial(_is_export, earlier))
    except InputError as error:
        raise InputError(f"{error}. If it holds a person's review: redraft review {out.name}") from None


def write_output(batch: BatchResult, out: Path, force: bool = False) -> None:
    """All of a file or none of it."""
    kept = "The rows are kept, and cost nothing again"
    try:
        if _is_folder(out, batch):
            write_folder(batch, out, force)
        else:
            write_file(out, exported(batch, out.suffix.lower()), force)
    except ChangedFileError as error:
        raise RedraftError(f"{error}. {kept}: repeat the command with another --out, or with --force") from None
    except OSError as error:
        raise RedraftError(f"cannot write {out}: {reason(error)}. {kept}") from None


def exported(batch: BatchResult, suffix: str) -> Content:
    layout = Layout(batch)
    if suffix == ".xlsx":
        from redraft.inputs.rows.sheets import workbook

        return [workbook(layout.header, layout.rows(layout.header), batch.started)]
    if suffix not in SEPARATORS:
        return _json_lines(layout.records())
    # Spreadsheets may split a CSV file at `;` and tabs too, for which the `csv` module would add no quotes.
    quoting = csv.QUOTE_ALL if suffix == ".csv" else csv.QUOTE_MINIMAL
    lines = _delimited(layout, layout.header, as_cell, delimiter=SEPARATORS[suffix], quoting=quoting)
    return chain([BYTE_ORDER_MARK], lines)


def _is_folder(out: Path, batch: BatchResult) -> bool:
    return batch.is_folder and (out.is_dir() or not out.suffix)


def _is_export(earlier: Earlier, out: Path) -> bool:
    batch, suffix = earlier(), out.suffix.lower()
    return batch is not None and (holds(out, exported(batch, suffix)) or holds(out, _first_form(batch, suffix)))


def _first_form(batch: BatchResult, suffix: str) -> Content:
    """As release 0.1.0 wrote it: with fewer columns, no byte-order mark and the fewest quotes."""

    def cell(value: Any) -> str:
        text = cell_text(value)
        return f"'{text}" if _FIRST_FORM_GUARDED.match(text) else text

    layout = Layout(batch)
    header = layout.first_release_header
    if suffix in SEPARATORS:
        return _delimited(layout, header, cell, delimiter=SEPARATORS[suffix])
    return _json_lines({name: record[name] for name in record if name in header} for record in layout.records())


def _json_lines(records: Iterable[dict[str, Any]]) -> Iterator[str]:
    return (json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def _delimited(layout: Layout, header: list[str], cell: Callable[[Any], str], **dialect: Any) -> Iterator[str]:
    for values in chain[list[Any]]([header], layout.rows(header)):
        line = io.StringIO()
        csv.writer(line, **dialect).writerow(map(cell, values))
        yield line.getvalue()
