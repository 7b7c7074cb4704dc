"""Reading TOML files, and the schemas that they name."""

import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Any

from redraft.core.drafts import parse_json
from redraft.core.errors import InputError
from redraft.system.files import read_text, unfenced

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
