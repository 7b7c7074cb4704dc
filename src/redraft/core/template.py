"""From a job with `{{ variables }}` to the job for one row."""

from collections.abc import Mapping
from typing import Any

from redraft.core.checks import fill_checks
from redraft.core.variables import Lookup, fill, lookup_in

__all__ = ["fill", "lookup_in"]
_FILLED = ("task", "start", "musts", "qualities", "instructions")


def fill_job(fields: Mapping[str, Any], lookup: Lookup) -> dict[str, Any]:
    """Fill the keys that hold prose or data, and never those that name code."""
    job = {key: fill(value, lookup) if key in _FILLED else value for key, value in fields.items()}
    if isinstance(checks := job.get("checks"), dict):
        job["checks"] = fill_checks(checks, lookup)
    return job


def variables_in(fields: Mapping[str, Any]) -> list[str]:
    names: dict[str, str] = {}
    fill_job(fields, lambda name: names.setdefault(name, ""))
    return list(names)
