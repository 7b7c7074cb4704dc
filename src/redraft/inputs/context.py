"""Reading the files that a job gives every role to read."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from redraft.core.errors import InputError
from redraft.core.job import MAX_CONTEXT_BYTES
from redraft.core.schema import as_list
from redraft.inputs.files import find_files
from redraft.system.files import read_text


def read_context(named: Any, folder: Path, changing: list[Path]) -> dict[str, str]:
    """The texts by name. What is `changing` is left out: the draft's own file, and the command's output."""
    if isinstance(named, Mapping) and all(isinstance(text, str) for text in named.values()):
        return dict(named)
    if not all(isinstance(entry, str | os.PathLike) and str(entry).strip() for entry in as_list(named)):
        raise InputError('it should name files or globs, as in context = ["glossary.md", "docs/*.md"]')
    texts: dict[str, str] = {}
    room = MAX_CONTEXT_BYTES
    for entry in as_list(named):
        found = find_files(Path(entry), folder)
        for path in (found.folder / name for name in found.names):
            name = _name_of(path, folder, texts)
            if name not in texts and not any(path.resolve().is_relative_to(other.resolve()) for other in changing):
                texts[name] = read_text(path, MAX_CONTEXT_BYTES).replace("\r\n", "\n")
                room -= len(texts[name].encode())
            if room < 0:
                raise InputError(f"with {name}, it is larger than the limit of {MAX_CONTEXT_BYTES // 1024} KB")
    return texts


def _name_of(path: Path, folder: Path, taken: Mapping[str, str]) -> str:
    """Models are shown it, so it says nothing of the folders above the job's."""
    if path.is_relative_to(folder):
        return path.relative_to(folder).as_posix()
    return f"{len(taken) + 1}/{path.name}" if path.name in taken else path.name
