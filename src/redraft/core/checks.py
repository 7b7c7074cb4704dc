"""The built-in checks."""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import Any

from redraft.core.drafts import Draft, as_text, clip, parse_json
from redraft.core.errors import InputError, RedraftError
from redraft.core.job import Checks
from redraft.core.result import CheckResult
from redraft.core.variables import Lookup, fill

# `regex` and `jsonschema` are imported where they are used: most jobs need neither, and every command pays for imports.

_FILLED_CHECKS = ("min_words", "max_words", "min_chars", "max_chars", "contains", "excludes", "json_schema")


def fill_checks(table: dict[str, Any], lookup: Lookup) -> dict[str, Any]:
    """Fill variables into the `[checks]` table, but never into the keys that name code."""
    filled = {key: fill(value, lookup) if key in _FILLED_CHECKS else value for key, value in table.items()}
    if "matches" in table:
        filled["matches"] = fill(table["matches"], lambda name: re.escape(lookup(name)))
    return filled


def run_checks(checks: Checks, draft: Draft) -> Iterator[CheckResult]:
    text = as_text(draft)
    for unit, noun, count in (("words", "words", len(text.split())), ("chars", "characters", len(text))):
        if (least := getattr(checks, f"min_{unit}")) is not None:
            yield found(f"min_{unit}", count >= least or count / least, f"has {count} {noun}; it needs {least} or more")
        if (most := getattr(checks, f"max_{unit}")) is not None:
            yield found(f"max_{unit}", count <= most or most / count, f"has {count} {noun}; the limit is {most}")
    if checks.contains:
        missing = [term for term in checks.contains if not _appears(term, text)]
        yield found("contains", 1 - len(missing) / len(checks.contains), f"must contain {_quoted(missing)}")
    if checks.excludes:
        present = [term for term in checks.excludes if _appears(term, text)]
        yield found("excludes", 1 - len(present) / len(checks.excludes), f"must not contain {_quoted(present)}")
    for pattern in checks.matches:
        yield found("matches", _matches(pattern, text, checks.seconds), f"must match the regular expression {pattern}")
    if checks.json_schema is not None:
        yield _fits(checks.json_schema, draft)


def describe_checks(checks: Checks) -> Iterator[str]:
    """The built-in checks as requirements for the writer and editor."""
    for unit, noun in (("words", "words"), ("chars", "characters")):
        for bound, words in (("min", "at least"), ("max", "at most")):
            if (count := getattr(checks, f"{bound}_{unit}")) is not None:
                yield f"{words} {count} {noun}"
    if checks.contains:
        yield f"contains {_quoted(checks.contains)}"
    if checks.excludes:
        yield f"does not contain {_quoted(checks.excludes)}"
    yield from (f"matches the regular expression {pattern}" for pattern in checks.matches)
    if checks.json_schema is not None:
        yield f"is JSON that fits this schema: {as_text(checks.json_schema)}"


def validate_checks(checks: Checks) -> None:
    """Raise an `InputError` for a pattern or schema that cannot be used."""
    for pattern in checks.matches:
        import regex

        try:
            regex.compile(pattern)
        except regex.error as error:
            raise InputError(f"checks.matches: '{pattern}' is not a regular expression: {error}") from None
    if checks.json_schema is not None:
        validate_schema(checks.json_schema, "checks.json_schema")


def validate_schema(schema: dict[str, Any], key: str) -> None:
    import jsonschema

    try:
        jsonschema.validators.validator_for(schema).check_schema(schema)
    except jsonschema.SchemaError as error:
        raise InputError(f"{key} is not a JSON Schema: {error.message}") from None


def schema_problems(schema: dict[str, Any], value: Any) -> list[str]:
    import jsonschema
    import referencing

    # With an empty registry, a $ref is never fetched.
    validator = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
    return [f"{error.json_path}: {clip(error.message, 200)}" for error in islice(validator.iter_errors(value), 10)]


def found(name: str, closeness: float, reason: str) -> CheckResult:
    return CheckResult(name=name, closeness=float(closeness), reason="" if closeness >= 1 else clip(reason, 2000))


def _appears(term: str, text: str) -> bool:
    term, text = unicodedata.normalize("NFC", term), unicodedata.normalize("NFC", text)
    return term in (text.lower() if term == term.lower() else text)


def _matches(pattern: str, text: str, seconds: float) -> bool:
    import regex  # Unlike `re`, it can time out and release the GIL, so a runaway pattern cannot stop heartbeats.

    try:
        return regex.search(pattern, text, timeout=seconds, concurrent=True) is not None
    except TimeoutError:
        raise RedraftError(f"the pattern '{pattern}' ran for over {seconds:g} s: make it simpler") from None


def _fits(schema: dict[str, Any], draft: Draft) -> CheckResult:
    try:
        value = parse_json(draft) if isinstance(draft, str) else draft
    except ValueError as error:
        return found("json_schema", 0, f"is not JSON: {error}")
    problems = schema_problems(schema, value)
    return found("json_schema", 1 / (1 + len(problems)), f"does not fit the schema: {'; '.join(problems)}")


def _quoted(terms: list[str]) -> str:
    return ", ".join(f'"{term}"' for term in terms)
