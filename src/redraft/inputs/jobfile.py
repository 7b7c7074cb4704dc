"""Reading TOML files, and the schemas that they name."""

import os
import posixpath
import re
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from redraft.core.drafts import parse_json
from redraft.core.errors import InputError
from redraft.core.nesting import TOO_DEEP, is_too_deep, tables_in
from redraft.system.files import read_text, unfenced

MAX_FILE_BYTES = 4 * 1024 * 1024
_DATA_KEYS = ("start", "output", "json_schema", "variables", "context")  # Their keys are the user's own.
_KEY_OR_INDENT = re.compile(r"^[ \t\xa0]*(?:[\w.-]+[ \xa0]*=[ \xa0]*)?", re.MULTILINE)
# The parser's memory grows with the square of the number of parts in a dotted key.
_ENDLESS_KEY = re.compile(r"""^[ \t\[]*+(?:[\w"'-]++[ \t]*+\.[ \t]*+){1000,}+[\w"'-]++[ \t]*+[=\]]""", re.MULTILINE)


def read_toml(path: Path) -> dict[str, Any]:
    """The file's tables, with keys in any letter case."""
    text = "\n".join(unfenced(read_text(path, MAX_FILE_BYTES)).replace("\r\n", "\n").split("\r"))
    with suppress(tomllib.TOMLDecodeError):
        return _parse_toml(text, path)
    text = _KEY_OR_INDENT.sub(lambda found: found[0].replace("\xa0", " "), text)  # As pasted from a web page.
    try:
        return _parse_toml(text, path)
    except tomllib.TOMLDecodeError as error:
        hint = '. Values need straight "quotes"' if "\u201c" in text and "Invalid value" in str(error) else ""
        raise InputError(f"{path} is not valid TOML: {error}{hint}") from None


def read_schema(source: str, folder: Path) -> Any:
    """A JSON Schema, written out or in a file, together with the files that it refers to."""
    if source.lstrip().startswith("{"):
        return with_referenced_files(_parse_schema(source, source), folder)
    path = folder / source
    return with_referenced_files(_parse_schema(read_text(path, MAX_FILE_BYTES), source), path.parent)


def with_referenced_files(schema: Any, folder: Path) -> Any:
    """The schema with a copy of each file that a `$ref` names, since a worker follows no reference out of a schema."""
    if is_too_deep(schema):
        raise InputError(f"the schema {TOO_DEEP}")
    files: dict[str, Any] = {}
    unread = list(_references(schema, base=""))
    while unread:
        name = unread.pop()
        path = folder / unquote(name)
        if name not in files and os.path.isfile(path):  # noqa: PTH113 (never raises)
            files[name] = _parse_schema(read_text(path, MAX_FILE_BYTES), name)
            unread += _references(files[name], base=posixpath.dirname(name))
    if not files:
        return schema
    # Under `$id`, a copy answers to its file's name, so the references stay as they were written.
    copies = {name: content | {"$id": name} for name, content in files.items()}
    key = "definitions" if "/draft-0" in str(schema.get("$schema")) else "$defs"
    return schema | {key: schema.get(key, {}) | copies}


def _references(schema: Any, base: str) -> Iterator[str]:
    """The relative paths that the schema's references name."""
    for table in tables_in(schema):
        path = str(table.get("$ref", "")).partition("#")[0]
        if path and ":" not in path:
            yield posixpath.normpath(posixpath.join(base, path))


def _parse_schema(text: str, name: str) -> dict[str, Any]:
    try:
        schema = parse_json(text)
    except ValueError as error:
        raise InputError(f"the schema {name[:60]} is not valid JSON: {error}") from None
    if not isinstance(schema, dict):
        raise InputError(f"the schema {name[:60]} is not a JSON object")
    return schema


def _parse_toml(text: str, path: Path) -> dict[str, Any]:
    too_deep = InputError(f"{path} {TOO_DEEP}")
    if _ENDLESS_KEY.search(text):
        raise too_deep
    try:
        tables = tomllib.loads(text)
    except RecursionError:
        raise too_deep from None
    if is_too_deep(tables):
        raise too_deep
    return dict(_fold_keys(tables, path))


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
