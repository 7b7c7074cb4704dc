"""A folder of files as rows, and a folder for their drafts."""

import json
import os
from collections.abc import Callable, Iterable, Iterator
from functools import cache, partial
from pathlib import Path, PureWindowsPath

from redraft.core.batch.result import BatchResult
from redraft.core.drafts import Draft
from redraft.core.errors import InputError
from redraft.inputs.files import find_files, is_glob
from redraft.inputs.rows.table import MAX_FILE_BYTES, Table
from redraft.system.written import check_replaceable, holds, write_file


def read_folder(path: Path) -> Table:
    """A row for each file of a folder or a glob."""
    found, room = find_files(path), MAX_FILE_BYTES
    table = Table(str(path), columns=["name", "text"], is_folder=True)
    for number, name in enumerate(found.names, 1):
        text = found.read(name)
        if (room := room - len(text.encode())) < 0:
            raise InputError(f"the files of {path} are larger than the limit of {MAX_FILE_BYTES // 1024**2} MB")
        table.add(number, {"name": name, "text": text})
    return table


def check_apart(out: Path, source: Path) -> None:
    """Else an output could replace a source, or be read as one the next time."""
    folder, out = find_files(source).folder.resolve(), out.resolve()
    is_shallow = is_glob(source) and not is_glob(source.parent) and source.name != "**"
    if out == folder or (out.is_relative_to(folder) and not is_shallow):
        raise InputError(f"the output {out} is inside the input {folder}: choose a place beside it")
    if folder.is_relative_to(out):
        raise InputError(f"the input {folder} is inside the output {out}: choose a place beside it")


def check_folder(
    out: Path, about: BatchResult, names: Iterable[str], force: bool, earlier: Callable[[], BatchResult | None]
) -> None:
    """Find out now whether the file for each of these sources may be written."""

    @cache
    def exported() -> dict[str, str]:
        return dict(drafts_by_name(batch)) if (batch := earlier()) else {}

    def is_export(name: str, path: Path) -> bool:
        return name in exported() and holds(path, [exported()[name]])

    nearest = next(folder for folder in (out, *out.parents) if folder.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"cannot write in {out}: {nearest} is not a folder that you may write in")
    for name in (_name_for(source, about) for source in names):
        check_replaceable(out / name, force, partial(is_export, name))


def write_folder(batch: BatchResult, out: Path, force: bool) -> None:
    for name, text in drafts_by_name(batch):
        path = out / name
        if not (path.is_file() and holds(path, [text])):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_file(path, [text], force)


def drafts_by_name(batch: BatchResult) -> Iterator[tuple[str, str]]:
    for row in batch.rows:
        if row.result.draft is not None:
            yield _name_for(row.values["name"], batch), _as_file(row.result.draft)


def _name_for(source: str, batch: BatchResult) -> str:
    path = PureWindowsPath(source)  # It knows both kinds of slash. A stored batch may come from anyone.
    if path.anchor or ".." in path.parts:
        raise InputError(f"the file name '{source}' leads out of the output folder")
    needs_suffix = "output" in batch.job and path.suffix.lower() != ".json"
    return f"{source}.json" if needs_suffix else source


def _as_file(draft: Draft) -> str:
    return draft if isinstance(draft, str) else json.dumps(draft, ensure_ascii=False, indent=2) + "\n"
