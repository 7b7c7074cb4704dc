"""From a file, a folder or a glob to the files that it means."""

import glob
import os
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import NamedTuple

from redraft.core.drafts import MAX_BYTES
from redraft.core.errors import InputError
from redraft.system.files import read_text

MAX_FILES = 100_000


class Files(NamedTuple):
    folder: Path
    """The folder itself, or the part of a glob before its first wildcard."""
    names: list[str]
    """Within the folder, sorted, with `/` on every system."""
    were_found: bool = False
    """In a folder or by a glob, and not named one by one."""

    def read(self, name: str) -> str:
        try:
            return read_text(self.folder / name, MAX_BYTES)
        except InputError as error:
            hint = f". Choose the files with a glob, as in '{self.folder}/**/*.md'" if self.were_found else ""
            raise InputError(f"{error}{hint}") from None


def is_glob(path: Path) -> bool:
    """A file that is really called `[id].md` means itself."""
    return glob.escape(str(path)) != str(path) and not os.path.exists(path)  # noqa: PTH110 (never raises)


def means_many_files(path: Path) -> bool:
    return is_glob(path) or os.path.isdir(path)  # noqa: PTH112


def find_files(path: Path, start: Path = Path()) -> Files:
    """A folder or a wildcard leaves out hidden files, such as `.env`, and Python's caches."""
    if not means_many_files(start / path):
        return Files((start / path).parent, [path.name])
    plain = list(takewhile(lambda part: glob.escape(part) == part, path.parts))
    if (start / path).is_dir():
        folder, pattern = start / path, "**"
    else:
        folder, pattern = start.joinpath(*plain), "/".join(path.parts[len(plain) :]) or path.name
    names = sorted(islice(_matching(folder, pattern), MAX_FILES + 1))
    if not names:
        raise InputError(f"there is no file in {path}" if pattern == "**" else f"no file matches {path}")
    if len(names) > MAX_FILES:
        raise InputError(f"{path} has more files than the limit of {MAX_FILES:,}")
    return Files(folder, names, were_found=True)


def _matching(folder: Path, pattern: str) -> Iterator[str]:
    for name in map(Path, glob.iglob(pattern, root_dir=folder, recursive=True)):  # noqa: PTH207 (skips hidden files)
        if "__pycache__" not in name.parts and (folder / name).is_file():
            yield name.as_posix()
