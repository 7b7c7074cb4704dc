"""What a sandboxed command may read: the system's programs, the user's installed tools, and the files that it names."""

import os
import site
import sys
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path

from redraft.system import folders
from redraft.system.sandbox import installs

_SYSTEM_PREFIXES = ("/usr", "/usr/local", "/opt/homebrew")
_SYSTEM = (
    *("bin", "sbin", "lib", "lib32", "lib64", "nix/store", "gnu/store", "sys/devices/system/cpu"),
    *("etc/ld.so.*", "etc/ld-musl-*", "etc/alternatives", "etc/os-release", "etc/passwd", "etc/group", "etc/hosts"),
    *("etc/nsswitch.conf", "etc/localtime", "etc/timezone", "etc/locale.alias", "etc/mime.types", "etc/fonts"),
    *("etc/ssl/certs", "etc/ssl/openssl.cnf", "etc/python3*", "etc/perl", "etc/java*", "etc/R", "etc/texmf"),
    *("System/Library", "System/Cryptexes", "System/Volumes/Preboot/Cryptexes", "Library/Apple", "Library/Developer"),
    *("Applications/Xcode.app", "private/var/db/dyld", "private/var/db/timezone", "private/var/select"),
)


@dataclass
class View:
    readable: set[Path]
    listable: set[Path] = field(default_factory=set)
    """Folders of which only some entries are readable. Python lists a folder to import from it."""
    private: set[Path] = field(default_factory=set)
    """What stays closed when a folder around it is added."""

    @property
    def outermost(self) -> set[Path]:
        """The readable paths, by their real names too, less those that lie within another."""
        paths = self.readable | {path.resolve() for path in self.readable}
        return {path for path in paths if paths.isdisjoint(path.parents)}

    def add(self, path: Path) -> None:
        """Add all of `path` but the private folders."""
        real = path.resolve()
        if self._holds_private(real):
            self.listable.add(path)
            for entry in _entries(path):
                self.add(entry)
        elif real not in self.private:
            self.readable.add(path)

    def add_visible(self, path: Path) -> None:
        """Also leave out hidden files at any depth, such as `.env`."""
        if not (_holds_hidden(path) or self._holds_private(path.resolve())):
            self.add(path)
            return
        self.listable.add(path)
        for entry in _entries(path):
            is_open = not installs.is_hidden(entry.name) and entry.resolve() not in self.private
            if is_open and not entry.is_symlink():
                self.add_visible(entry)

    def _holds_private(self, real: Path) -> bool:
        return any(real in path.parents for path in self.private)


def system_paths() -> set[Path]:
    parts = [part for prefix in _SYSTEM_PREFIXES for part in installs.parts_of(Path(prefix))]
    return {*parts, *installs.matching(Path("/"), _SYSTEM)}


def view_for(
    program: Path, search_path: str, named: Iterable[Path], job_folder: Path, replaced: Collection[Path] = ()
) -> View:
    """What `program` needs, with the programs on `search_path` that it may start, and the `named` files.

    The files that a draft has `replaced` stay closed, so that nothing tests them in its place.
    """
    system = system_paths()
    private = (Path.home(), Path.cwd(), job_folder, *own_folders(), *replaced)
    view = View(set(), private={folder.resolve() for folder in private} - system)
    chain = installs.launch_chain(program, search_path)
    tools = system | _tools(chain, search_path, system)
    for path in (*chain, *tools):
        view.add(path)
    wanted = [path for path in named if not _is_shared(path)]
    for lib in {path.resolve() for path in tools if path.name == "lib"}:
        for folder, code in installs.editable_code(lib):
            view.listable.add(folder)
            wanted += code
    view.private -= {path.resolve() for path in wanted if path.is_dir()}  # A job may lie in the package that it tests.
    for path in wanted:
        view.add_visible(path)
    return view


def own_folders() -> list[Path]:
    """Where redraft keeps its runs."""
    try:
        return [folders.home()]
    except OSError:  # A standing worker needs none, and its disk may be read-only.
        return []


def _is_shared(path: Path) -> bool:
    """As in `cut -d /`, `-o /dev/null` or `--cache=/tmp`, which ask for nobody's files."""
    return path in (Path("/"), Path("/tmp")) or path.is_relative_to("/dev") or path.is_relative_to("/proc")


def _tools(chain: list[Path], search_path: str, system: set[Path]) -> set[Path]:
    searched = {folder for folder in map(Path, search_path.split(os.pathsep)) if folder.is_absolute()}
    # Installers such as pipx and uv put only a link on the PATH.
    links = [entry for folder in searched - system if folder.name == "bin" for entry in _entries(folder)]
    homes = searched | {path.parent for link in links for path in installs.links_from(link)}
    homes |= {path.parent for path in (*chain, *installs.links_from(Path(sys.executable)))}
    tools = {part for folder in homes for part in installs.beside(folder)}
    tools.update(installs.parts_of(Path(sys.base_prefix)))
    if site.ENABLE_USER_SITE:
        tools.update(installs.matching(Path(site.getuserbase()), ("lib",)))
    return tools


def _entries(folder: Path) -> list[Path]:
    try:
        return list(folder.iterdir())
    except OSError:
        return []


def _holds_hidden(folder: Path) -> bool:
    return any(installs.is_hidden(name) for _, inner, files in os.walk(folder) for name in inner + files)
