"""A limit on how deeply users' data is nested, since parsers and validators recurse."""

from collections.abc import Iterator
from typing import Any

MAX_DEPTH = 100
TOO_DEEP = f"is nested more than {MAX_DEPTH} levels deep"


def within_depth(value: Any) -> Any:
    """Return `value`, or raise a `ValueError` if it is nested too deeply."""
    if is_too_deep(value):
        raise ValueError(TOO_DEEP)
    return value


def is_too_deep(value: Any) -> bool:
    return depth(value) > MAX_DEPTH


def depth(value: Any) -> int:
    """How many lists and tables lie within each other, counted only until there are too many."""
    count, level = 0, _children(value)
    while level and count <= MAX_DEPTH:
        count += 1
        level = [child for parent in level for child in _children(parent)]
    return count


def tables_in(value: Any) -> Iterator[dict[str, Any]]:
    if isinstance(value, dict):
        yield value
    for child in _children(value):
        yield from tables_in(child)


def _children(value: Any) -> list[Any]:
    if isinstance(value, dict):
        return list(value.values())
    return value if isinstance(value, list) else []
