"""Telling whether a job's code has changed."""

import sys
from collections.abc import Iterable
from pathlib import Path
from types import CodeType
from typing import Any

from redraft.core.drafts import digest
from redraft.inputs.modules import file_digest


def files_digest(paths: Iterable[Path]) -> str:
    """Of these files' text, and of the Python files in these folders."""
    files = sorted(file for path in dict.fromkeys(paths) for file in _files_in(path))
    return digest([file_digest(file) for file in files])


def function_digests(name: str, target: Any) -> dict[str, str]:
    """For a function that was passed as an object. Bytecode differs between Pythons, so the key names this one."""
    code = getattr(target, "__code__", None)
    return {f"{name}@{sys.implementation.cache_tag}": digest(_outline(code))} if code else {}


def _files_in(path: Path) -> list[Path]:
    return [path] if path.is_file() else [file for file in path.rglob("*.py") if file.is_file()]


def _outline(value: Any) -> Any:
    """What the code does, without where it stands in its file."""
    if isinstance(value, CodeType):
        return [value.co_code.hex(), value.co_names, [_outline(constant) for constant in value.co_consts]]
    return sorted(map(repr, value)) if isinstance(value, frozenset) else repr(value)
