"""What a scratch copy of a project holds."""

import os
import shutil
import subprocess
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from redraft.core.errors import InputError
from redraft.system.sandbox.installs import is_hidden

MAX_FILES = 20_000
MAX_MEGABYTES = 200

# A folder with one of these in it is a virtual environment, a conda environment or a cache.
_NOT_THE_PROJECT = {"pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"}
_DEPENDENCIES = ("node_modules", "bower_components")
_CACHES = ("__pycache__", ".cache", ".vite", ".vite-temp", ".vitest")
# A build leaves these beside the source, as `_version.py` or an extension module, and the package needs them.
_GENERATED_CODE = (".py", ".pyi", ".so", ".pyd")


class Project:
    """A survey of the folder `root`. It raises an `InputError` as soon as there is too much to copy."""

    def __init__(self, root: Path, closed: Iterable[Path]) -> None:
        if Path.home().resolve().is_relative_to(root):
            raise InputError(f"checks.draft_file: {root} holds your home folder, so it is not copied as a project")
        self.root = root
        self.folders: set[str] = set()
        self.files: dict[str, int] = {}
        """The size of each."""
        self.links: dict[str, str] = {}
        """Where each leads, which is to something else in the copy."""
        self.lent: set[str] = set()
        """What is too large to copy each time. The copy has a link to the original."""
        self._closed = set(map(str, closed))
        self._bytes = 0
        self._add_folder(str(root), _ignored_by_git(root))

    def add(self, path: Path) -> None:
        """Add what the job names, even if it is hidden, ignored or elsewhere."""
        if any(str(step) in self.lent or str(step) in self.links for step in (path, *path.parents)):
            return
        if path.is_dir():
            self._add_folder(str(path), ignored=set())
        else:
            self._add_file(str(path))

    def _add_folder(self, folder: str, ignored: set[str]) -> None:
        entries = _entries(folder)
        is_foreign = folder != str(self.root) and any(entry.name in _NOT_THE_PROJECT for entry in entries)
        if is_foreign or folder in self._closed:
            return
        self.folders.add(folder)
        self._check_limits()
        for entry in entries:
            is_ignored = entry.path in ignored and not entry.name.endswith(_GENERATED_CODE)
            if _holds_dependencies(entry):
                self._lend_entries(entry.path)
            elif is_hidden(entry.name) or entry.name in _CACHES or is_ignored:
                continue
            elif entry.is_symlink():
                self._add_link(entry.path)
            elif entry.is_dir():
                self._add_folder(entry.path, ignored)
            elif entry.is_file():
                self._add_file(entry.path)

    def _lend_entries(self, folder: str) -> None:
        """One by one, so that tools can put their caches there, and a workspace's link leads to the copy."""
        self.folders.add(folder)
        for entry in _entries(folder):
            if entry.is_symlink():
                self._add_link(entry.path)
            elif entry.name.startswith("@"):
                self._lend_entries(entry.path)
            elif entry.name not in _CACHES:
                self.lent.add(entry.path)

    def _add_link(self, link: str) -> None:
        target = os.path.realpath(link)
        if Path(target).is_relative_to(self.root):
            self.links[link] = target

    def _add_file(self, file: str) -> None:
        if file not in self.files and os.access(file, os.R_OK):
            with suppress(FileNotFoundError):  # Another program's temporary file.
                self.files[file] = os.path.getsize(file)  # noqa: PTH202 (`Path` is slow for thousands)
                self._bytes += self.files[file]
        self._check_limits()

    def _check_limits(self) -> None:
        if len(self.files) + len(self.folders) > MAX_FILES:
            excess = f"{MAX_FILES:,} files and folders"
        elif self._bytes > MAX_MEGABYTES * 1024 * 1024:
            excess = f"{MAX_MEGABYTES} MB"
        else:
            return
        raise InputError(
            f"checks.draft_file: the project {self.root} is copied for each check, and has over {excess}. "
            "Put the job file in the project's own folder, and have git ignore large data"
        )


def _holds_dependencies(entry: os.DirEntry[str]) -> bool:
    is_go_vendor = entry.name == "vendor" and Path(entry.path, "modules.txt").exists()
    return (entry.name in _DEPENDENCIES or is_go_vendor) and entry.is_dir(follow_symlinks=False)


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except OSError:
        return []


def _ignored_by_git(root: Path) -> set[str]:
    """Nothing, where there is no repository or no git."""
    if not (git := shutil.which("git")):
        return set()
    listing = [git, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"]
    names = os.fsdecode(subprocess.run(listing, cwd=root, capture_output=True, check=False).stdout)
    return {str(root / name) for name in names.split("\0")}
