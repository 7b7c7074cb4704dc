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
from redraft.core.errors import InputError, RedraftError
from redraft.core.result import Result
from redraft.inputs.rows.formulas import as_cell
from redraft.inputs.rows.table import cell_text, fold, unused_name
from redraft.system.files import reason
from redraft.system.written import ChangedFileError, check_replaceable, holds, write_file

SEPARATORS = {".csv": ",", ".tsv": "\t", ".jsonl": None, ".ndjson": None}
BYTE_ORDER_MARK = "\ufeff"
"""Without it, Excel takes the file to be in the computer's legacy encoding."""

Earlier = Callable[[], BatchResult | None]
"""Gives the batch as it was stored before this command. It is called only for a file that we have no record of."""

_FIRST_FORM_GUARDED = re.compile(
    r"(?! *[+-][\d.,]+(?:[eE][+-]?\d+)?%? *\Z)(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20].)", re.DOTALL
)


def check_output(out: Path, inputs: Iterable[Path | None], force: bool = False, earlier: Earlier | None = None) -> None:
    """Find out now, and not after paying, whether the file can and may be written."""
    if out.suffix.lower() not in SEPARATORS:
        raise InputError(f"the output {out.name} should end in .csv, .tsv or .jsonl")
    if out.exists() and any(file and out.samefile(file) for file in inputs):
        raise InputError(f"the output {out.name} is also an input: choose another name")
    if out.is_dir():
        raise InputError(f"the output {out} is a folder")
    try:
        tempfile.TemporaryFile(dir=out.resolve().parent).close()
    except OSError as error:
        raise InputError(f"cannot write in {out.parent}: {reason(error)}") from None
    check_replaceable(out, force, partial(_is_export, earlier))


def write_output(batch: BatchResult, out: Path, force: bool = False) -> None:
    """All of the file or none of it."""
    kept = "The rows are kept, and cost nothing again"
    try:
        write_file(out, _export(batch, SEPARATORS[out.suffix.lower()]), force)
    except ChangedFileError as error:
        raise RedraftError(f"{error}. {kept}: repeat the command with another --out, or with --force") from None
    except OSError as error:
        raise RedraftError(f"cannot write {out}: {reason(error)}. {kept}") from None


def added_names(columns: list[str]) -> dict[str, str]:
    """The name of each column that redraft adds. The user's own columns keep theirs."""
    taken = {fold(column) for column in columns}
    added = _added(Result(id=""))
    return {name: unused_name(f"redraft_{name}", columns) if fold(name) in taken else name for name in added}


def _is_export(earlier: Earlier | None, out: Path) -> bool:
    batch = earlier() if earlier else None
    if batch is None:
        return False
    separator = SEPARATORS[out.suffix.lower()]
    if holds(out, _export(batch, separator)):
        return True
    return separator is not None and holds(out, _delimited(batch, _first_form_cell, delimiter=separator))


def _export(batch: BatchResult, separator: str | None) -> Iterable[str]:
    if separator is None:
        return (json.dumps(record, ensure_ascii=False) + "\n" for record in _records(batch))
    # Spreadsheets may split a CSV file at `;` and tabs too, for which the `csv` module would add no quotes.
    quoting = csv.QUOTE_ALL if separator == "," else csv.QUOTE_MINIMAL
    return chain([BYTE_ORDER_MARK], _delimited(batch, as_cell, delimiter=separator, quoting=quoting))


def _first_form_cell(value: Any) -> str:
    """As release 0.1.0 wrote it, in a file with no byte-order mark and the fewest quotes."""
    text = cell_text(value)
    return f"'{text}" if _FIRST_FORM_GUARDED.match(text) else text


def _delimited(batch: BatchResult, cell: Callable[[Any], str], **dialect: Any) -> Iterator[str]:
    header = [*batch.columns, *added_names(batch.columns).values()]
    rows = ([record.get(name) for name in header] for record in _records(batch))
    for values in chain[list[Any]]([header], rows):
        line = io.StringIO()
        csv.writer(line, **dialect).writerow(map(cell, values))
        yield line.getvalue()


def _records(batch: BatchResult) -> Iterator[dict[str, Any]]:
    names = added_names(batch.columns)
    for row in batch.rows:
        yield row.values | {names[name]: value for name, value in _added(row.result).items()}


def _added(result: Result[Any]) -> dict[str, Any]:
    return {
        "draft": result.draft,
        "score": result.score,
        "exit": result.exit or "unfinished",
        "rounds": len(result.rounds),
        "calls": result.usage.calls,
        "input_tokens": result.usage.input_tokens,
        "output_tokens": result.usage.output_tokens,
        "usd": result.usage.usd,
        "error": result.error,
        "run_id": result.id if result.id and (result.exit or result.rounds) else None,
    }
