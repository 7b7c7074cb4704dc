"""Filling `{{ variables }}` into a job, once, as plain text."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from redraft.core.errors import InputError

_VARIABLE = re.compile(r"(\\?)\{\{ *(\w[^{}\n]{0,100}?) *\}\}")
_FILLED = ("task", "start", "musts", "qualities", "instructions")
_FILLED_CHECKS = ("min_words", "max_words", "min_chars", "max_chars", "contains", "excludes", "json_schema")

Lookup = Callable[[str], str]


def fill(value: Any, lookup: Lookup) -> Any:
    """Fill every string within `value`. A backslash keeps the braces after it as they are."""
    if isinstance(value, str):
        return _VARIABLE.sub(lambda found: found[0][1:] if found[1] else lookup(found[2]), value)
    if isinstance(value, list | tuple):
        return [fill(item, lookup) for item in value]
    if isinstance(value, dict):
        return {key: fill(item, lookup) for key, item in value.items()}
    return value


def fill_job(fields: Mapping[str, Any], lookup: Lookup) -> dict[str, Any]:
    """Fill the keys that hold prose or data, and never those that name code."""
    job = {key: fill(value, lookup) if key in _FILLED else value for key, value in fields.items()}
    if isinstance(checks := job.get("checks"), dict):
        job["checks"] = {key: fill(value, lookup) if key in _FILLED_CHECKS else value for key, value in checks.items()}
        if "matches" in checks:
            job["checks"]["matches"] = fill(checks["matches"], lambda name: re.escape(lookup(name)))
    return job


def variables_in(fields: Mapping[str, Any]) -> list[str]:
    names: dict[str, str] = {}
    fill_job(fields, lambda name: names.setdefault(name, ""))
    return list(names)


def lookup_in(values: Mapping[str, str]) -> Lookup:
    def lookup(name: str) -> str:
        if name not in values:
            given = f" Given: {', '.join(values)}." if values else ""
            raise InputError(
                f"the variable '{name}' has no value.{given} Add --var {name}=..., or in Python variables="
            )
        return values[name]

    return lookup
