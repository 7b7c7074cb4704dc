"""Writing a batch's rows with their results."""

import csv
import json
import re
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from redraft.core.batch.result import BatchResult
from redraft.core.errors import InputError, RedraftError
from redraft.core.result import Result
from redraft.inputs.rows.table import cell_text, fold, unused_name
from redraft.system.files import reason, replacing

SEPARATORS = {".csv": ",", ".tsv": "\t", ".jsonl": None, ".ndjson": None}
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20].", re.DOTALL)
_NUMBER = re.compile(r" *[+-][\d.,]+(?:[eE][+-]?\d+)?%? *")


def check_output(out: Path, inputs: Iterable[Path | None]) -> None:
    """Find out now, and not after paying, whether the file can be written."""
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


def write_output(batch: BatchResult, out: Path) -> None:
    """All of the file or none of it."""
    separator, names = SEPARATORS[out.suffix.lower()], added_names(batch.columns)
    try:
        with replacing(out) as file:
            if separator:
                header = [*batch.columns, *names.values()]
                writer = csv.writer(file, delimiter=separator)
                writer.writerow(map(as_cell, header))
                writer.writerows([as_cell(row.get(name)) for name in header] for row in _records(batch, names))
            else:
                file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in _records(batch, names))
    except OSError as error:
        raise RedraftError(f"cannot write {out}: {reason(error)}. The rows are kept, and cost nothing again") from None


def added_names(columns: list[str]) -> dict[str, str]:
    """The name of each column that redraft adds. The user's own columns keep theirs."""
    taken = {fold(column) for column in columns}
    added = _added(Result(id=""))
    return {name: unused_name(f"redraft_{name}", columns) if fold(name) in taken else name for name in added}


def as_cell(value: Any) -> str:
    """Text that a spreadsheet will not run: an apostrophe goes before what looks like a formula."""
    text = cell_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _records(batch: BatchResult, names: dict[str, str]) -> Iterator[dict[str, Any]]:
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
