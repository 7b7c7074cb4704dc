"""Rows that are objects: JSON Lines, a JSON array, or dicts from Python."""

import io
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from jiter import from_json
from pydantic_core import to_jsonable_python

from redraft.core.errors import InputError
from redraft.inputs.rows.table import Table, cell_text, fold

_COMMENT_LINE = re.compile(r"(?<![^\r\n])[ \t]*+(?:#|//)[^\r\n]*")


def read_json(name: str, text: str) -> Table:
    text = _COMMENT_LINE.sub("", text)  # No JSON string spans lines, so this touches no value.
    if not text.lstrip().startswith("["):
        return _table(Table(name), _parsed_lines(text))
    try:
        items = _parse(text)
    except ValueError as error:
        raise InputError(f"{name} is not valid JSON: {error}") from None
    return _table(Table(name, unit="item"), enumerate(items, 1))


def from_dicts(rows: Iterable[Mapping[str, Any]]) -> Table:
    plain = (_finite(to_jsonable_python(row, fallback=_plain)) for row in rows)
    return _table(Table("the input", unit="row"), enumerate(plain, 1))


def _table(table: Table, items: Iterable[tuple[int, Any]]) -> Table:
    columns: dict[str, str] = {}  # Each key's first spelling.
    for line, item in items:
        if isinstance(item, ValueError):
            table.add(line, {}, f"it is not valid JSON: {str(item).replace(' at line 1 ', ' at ')}")
        elif not isinstance(item, dict):
            table.add(line, {}, 'it should be an object, such as {"name": "value"}')
        elif any(cell_text(value).strip() for value in item.values()):
            row = {}
            for key, value in item.items():
                column = columns.setdefault(fold(key), key)
                row[key if column in item else column] = value
            table.add(line, row)
    table.columns = list(dict.fromkeys(column for row in table.rows for column in row))
    return table


def _parsed_lines(text: str) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        if not line.strip():
            continue
        try:
            yield number, _parse(line.rstrip().removesuffix(","))
        except ValueError as error:
            yield number, error


def _parse(text: str) -> Any:
    return _finite(from_json(text.encode(), allow_inf_nan=True, catch_duplicate_keys=True))


def _finite(value: Any) -> Any:
    """JSON has neither NaN, which is a data frame's empty cell, nor Infinity, which becomes text."""
    if isinstance(value, dict):
        return {key: _finite(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_finite(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else json.dumps(value)
    return value


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else str(value)
