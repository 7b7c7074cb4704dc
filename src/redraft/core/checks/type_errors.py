"""Pydantic's errors as faults."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from redraft.core.checks.json_schemas import FILL_IT_IN, remove_key
from redraft.core.drafts import Draft
from redraft.core.faults import Fault
from redraft.core.places import Steps, path_of

MAX_READINGS = 100
_DEMAND = re.compile(r"\w+(?: input)? should (?:be )?(.+?)(?: after validation, not \d+)?")


def type_faults(error: ValidationError, draft: Draft) -> list[Fault]:
    """One for each field. A union reports once for each of its members, and to satisfy any one would do."""
    fixes: dict[Steps, list[str]] = defaultdict(list)
    extras = []
    for detail in error.errors(include_url=False):
        steps = _steps(detail, draft)
        if detail["type"] in ("extra_forbidden", "unexpected_keyword_argument") and steps:
            extras.append(Fault(fix=remove_key(steps[-1]), path=path_of(steps[:-1])))
        elif (fix := _fix(detail)) not in fixes[steps]:
            fixes[steps].append(fix)
    return [Fault(fix=" Or: ".join(options), path=path_of(steps)) for steps, options in fixes.items()] + extras


def _is_missing(detail: ErrorDetails) -> bool:
    return detail["type"].startswith("missing") and bool(detail["loc"])


def _fix(detail: ErrorDetails) -> str:
    if _is_missing(detail):
        return FILL_IT_IN
    if detail["type"] not in ("value_error", "assertion_error") and (demand := _DEMAND.fullmatch(detail["msg"])):
        return f"Make it {demand[1]}."
    return "Fix this: " + detail["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")


def _steps(detail: ErrorDetails, draft: Draft) -> Steps:
    """An error's location also names union members and tags, which may look like keys. Its input tells them apart."""
    location = detail["loc"]
    holder, missing = (location[:-1], location[-1:]) if _is_missing(detail) else (location, ())
    readings = list(islice(_readings(draft, holder), MAX_READINGS))
    steps = next((steps for steps, value in readings if value == detail["input"]), readings[0][0])
    return steps + missing


def _readings(value: Draft, location: Steps) -> Iterator[tuple[Steps, Draft]]:
    """Each way to follow some of the location's parts into the value, and what it leads to."""
    if not location:
        yield (), value
        return
    step, rest = location[0], location[1:]
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ()
    if step in keys:
        yield from (((step, *steps), found) for steps, found in _readings(value[step], rest))
    yield from _readings(value, rest)
