"""Loading the Python files that a job names."""

import hashlib
import importlib.util
import sys
from functools import cache, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from redraft.core.errors import InputError
from redraft.core.schema import suggest


def load_object(name: str, folder: Path) -> tuple[Any, Path]:
    """The object that `file.py:name` names, and its file."""
    file, _, attribute = name.rpartition(":")
    if not file.endswith(".py"):
        raise InputError(f"'{name}' should name a file and something in it, as in checks.py:no_cliches")
    path = (folder / file).resolve()
    if not path.is_file():
        raise InputError(f"'{name}' cannot be loaded: there is no file {path}")
    module = _load_module(path, path.read_bytes())
    try:
        return reduce(getattr, attribute.split("."), module), path
    except AttributeError:
        public = (key for key in vars(module) if not key.startswith("_"))
        raise InputError(f"{path} has no '{attribute}'. {suggest(attribute, public)}") from None


@cache
def _load_module(path: Path, source: bytes) -> ModuleType:
    # Under a name of its own, so that two folders can each have a checks.py, and an edited file loads afresh.
    name = f"_redraft_{hashlib.sha256(bytes(path) + source).hexdigest()[:8]}_{path.stem}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))  # So that it can import its neighbours.
    try:
        exec(compile(source, path, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} cannot be loaded: {type(error).__name__}: {error}") from None
    return module
