"""Reading TOML files, and the Python files that they name."""

import hashlib
import importlib.util
import re
import sys
import tomllib
from contextlib import suppress
from functools import cache, reduce
from pathlib import Path
from types import ModuleType
from typing import Any

from redraft.core.drafts import parse_json
from redraft.core.errors import InputError
from redraft.core.schema import suggest
from redraft.files import read_text, unfenced

MAX_FILE_BYTES = 4 * 1024 * 1024
_DATA_KEYS = ("start", "output", "json_schema", "variables")  # Their keys are the user's own.
_KEY_OR_INDENT = re.compile(r"^[ \t\xa0]*(?:[\w.-]+[ \xa0]*=[ \xa0]*)?", re.MULTILINE)


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables, with keys in any letter case."""
    text = "\n".join(unfenced(read_text(path, MAX_FILE_BYTES)).replace("\r\n", "\n").split("\r"))
    with suppress(tomllib.TOMLDecodeError):
        return dict(_fold_keys(tomllib.loads(text), path))
    text = _KEY_OR_INDENT.sub(lambda found: found[0].replace("\xa0", " "), text)  # As pasted from a web page.
    try:
        return dict(_fold_keys(tomllib.loads(text), path))
    except tomllib.TOMLDecodeError as error:
        hint = '. Values need straight "quotes"' if "\u201c" in text and "Invalid value" in str(error) else ""
        raise InputError(f"{path} is not valid TOML: {error}{hint}") from None


def read_schema(source: str, folder: Path) -> Any:
    """A JSON Schema, written out or in a file."""
    try:
        return parse_json(source if source.lstrip().startswith("{") else read_text(folder / source, MAX_FILE_BYTES))
    except InputError:
        raise
    except ValueError as error:
        raise InputError(f"the schema {source[:60]} is not valid JSON: {error}") from None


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


def _fold_keys(value: Any, path: Path) -> Any:
    if isinstance(value, list):
        return [_fold_keys(item, path) for item in value]
    if not isinstance(value, dict):
        return value
    folded: dict[str, Any] = {}
    for key, item in value.items():
        if (name := key.lower().replace("-", "_")) in folded:
            raise InputError(f"{path} sets '{name}' twice, in different spellings")
        folded[name] = item if name in _DATA_KEYS else _fold_keys(item, path)
    return folded
