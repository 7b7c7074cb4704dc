"""Filling `{{ variables }}` into text, once, as plain text."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from redraft.core.errors import InputError

_VARIABLE = re.compile(r"(\\?)\{\{ *(\w[^{}\n]{0,100}?) *\}\}")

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


def lookup_in(values: Mapping[str, str]) -> Lookup:
    def lookup(name: str) -> str:
        if name not in values:
            given = f" Given: {', '.join(values)}." if values else ""
            raise InputError(
                f"the variable '{name}' has no value.{given} Add --var {name}=..., or in Python variables="
            )
        return values[name]

    return lookup
