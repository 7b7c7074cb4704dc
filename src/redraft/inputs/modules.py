"""Loading the Python files that a job names.

Each folder's files are modules of a private package, and `import helper` in one of them finds the `helper.py` beside
it. So two jobs can each have a helper of the same name, and an edited file is loaded afresh.
"""

import ast
import builtins
import hashlib
import importlib
import importlib.util
import secrets
import sys
import threading
from collections.abc import Iterator, Sequence
from functools import reduce
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from redraft.core.errors import InputError
from redraft.core.schema import suggest

_PREFIX = "_redraft_"

_packages: dict[Path, "_Package"] = {}
_lock = threading.RLock()


def load_object(name: str, folder: Path) -> Any:
    """The object that `file.py:name` names."""
    path, attribute = file_of(name, folder), name.rpartition(":")[2]
    try:
        module = _load(path)
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be loaded: {type(error).__name__}: {error}") from None
    try:
        return reduce(getattr, attribute.split("."), module)
    except AttributeError:
        public = (key for key in vars(module) if not key.startswith("_"))
        raise InputError(f"{path} has no '{attribute}'. {suggest(attribute, public)}") from None


def file_of(name: str, folder: Path) -> Path:
    file = name.rpartition(":")[0]
    if not file.endswith(".py"):
        raise InputError(f"'{name}' should name a file and something in it, as in checks.py:no_cliches")
    path = (folder / file).resolve()
    if not path.is_file():
        raise InputError(f"'{name}' cannot be loaded: there is no file {path}")
    return path


def with_helpers(path: Path) -> set[Path]:
    """The file, and those in its folder that it imports, directly or not."""
    found, unread = {path}, [path]
    while unread:
        for name in _imported_names(unread.pop()):
            new = _files_of(name, path.parent) - found
            found |= new
            unread += new
    return found


def file_digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()


def _load(path: Path) -> ModuleType:
    digests = {file: file_digest(file) for file in with_helpers(path)}
    with _lock:
        package = _packages.get(path.parent)
        if package is None or package.is_outdated(digests):
            package = _packages[path.parent] = _Package(path.parent)
        package.digests |= digests
        return package.load(path)


class _Package:
    """The modules of one folder, as their files stood when they were loaded."""

    def __init__(self, folder: Path) -> None:
        self.name = _PREFIX + secrets.token_hex(4)
        self.digests: dict[Path, str] = {}
        self._folder = folder
        self._builtins = vars(builtins) | {"__import__": self._import}
        spec = ModuleSpec(self.name, None, is_package=True)
        spec.submodule_search_locations = [str(folder)]
        sys.modules[self.name] = importlib.util.module_from_spec(spec)
        sys.meta_path.insert(0, self)
        importlib.invalidate_caches()

    def is_outdated(self, digests: dict[Path, str]) -> bool:
        return any(self.digests.get(file, digest) != digest for file, digest in digests.items())

    def load(self, path: Path) -> ModuleType:
        name = f"{self.name}.{path.stem}"
        if name not in sys.modules:
            spec = importlib.util.spec_from_file_location(name, path, loader=_Loader(name, str(path), self._builtins))
            assert spec and spec.loader
            module = sys.modules[name] = importlib.util.module_from_spec(spec)
            try:
                spec.loader.exec_module(module)
            except BaseException:
                del sys.modules[name]
                raise
        return sys.modules[name]

    def find_spec(self, name: str, path: Sequence[str] | None, target: ModuleType | None = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(f"{self.name}.") else None
        if spec and spec.origin and isinstance(spec.loader, SourceFileLoader):
            spec.loader = _Loader(name, spec.origin, self._builtins)
        return spec

    def _import(self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0) -> Any:
        top = name.partition(".")[0]
        if level or not _is_helper(top, self._folder):
            return builtins.__import__(name, globals, locals, fromlist, level)
        module = builtins.__import__(f"{self.name}.{name}", globals, locals, fromlist)
        return module if fromlist else sys.modules[f"{self.name}.{top}"]


class _Loader(SourceFileLoader):
    def __init__(self, name: str, path: str, own_builtins: dict[str, Any]) -> None:
        super().__init__(name, path)
        self._builtins = own_builtins

    def get_code(self, fullname: str) -> CodeType:
        """Never from cached bytecode, which misses an edit that keeps a file's size within a second."""
        return self.source_to_code(self.get_data(self.path), self.path)

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__builtins__"] = self._builtins
        super().exec_module(module)


def _is_helper(name: str, folder: Path) -> bool:
    """Whether the name means a module of the folder. The standard library and installed packages come first."""
    if name in sys.stdlib_module_names or not (own := PathFinder.find_spec(name, [str(folder)])):
        return False
    installed = [entry for entry in sys.path if Path(entry).name in ("site-packages", "dist-packages")]
    if PathFinder.find_spec(name, installed):
        return False
    is_plain_folder = own.origin is None
    return not (is_plain_folder and importlib.util.find_spec(name))


def _files_of(name: str, folder: Path) -> set[Path]:
    if not _is_helper(name, folder):
        return set()
    candidates = [folder / f"{name}.py", *(folder / name).rglob("*.py")]
    return {file for file in candidates if file.is_file()}


def _imported_names(path: Path) -> Iterator[str]:
    """The top-level names that the file imports anywhere, inside its functions too."""
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # Loading the file will say so.
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            yield from (alias.name.partition(".")[0] for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node.module:
            yield node.module.partition(".")[0]
