"""JSON Schema, as its specification means it, with `format` enforced."""

import json
from itertools import islice
from typing import TYPE_CHECKING, Any

from redraft.core.drafts import Draft, clip, size
from redraft.core.errors import InputError, RedraftError

# Imported where it is used, because most jobs have no schema and every command pays for imports.
if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

MAX_PROBLEMS = 10
# Patterns run in linear time, unless they look around or refer back. Those backtrack, and each try may read the whole
# value, so a larger value gets fewer tries. That ends a runaway within seconds; the validator cannot be interrupted.
MAX_BACKTRACKS = 1_000_000
MAX_BYTES_READ = 1_000_000_000
# A schema that names an old version of the specification still means these by their names.
_NEWER_FORMATS = ("date", "time", "duration", "uuid", "uri-reference", "iri", "idn-email", "idn-hostname")


def validate_schema(schema: dict[str, Any], key: str) -> None:
    """Raise an `InputError` unless the schema is valid and all its references lead somewhere."""
    from jsonschema_rs import ValidationError

    try:
        _validator(schema, MAX_BACKTRACKS)
    except ValueError as error:
        problem = _problem(error) if isinstance(error, ValidationError) else str(error)
        raise InputError(f"{key} is not a JSON Schema: {problem}") from None


def schema_problems(schema: dict[str, Any], value: Draft) -> list[str]:
    from jsonschema_rs import ValidationErrorKind

    backtracks = min(MAX_BACKTRACKS, MAX_BYTES_READ // (size(value) + 1))
    errors = list(islice(_validator(schema, backtracks).iter_errors(value), MAX_PROBLEMS))
    for error in errors:
        if isinstance(error.kind, ValidationErrorKind.BacktrackLimitExceeded):
            raise RedraftError(f"the schema's pattern for {_place(error)} takes too long: make it simpler")
    return [_problem(error) for error in errors]


def _validator(schema: dict[str, Any], backtracks: int) -> "Validator":
    from jsonschema_rs import Draft202012Validator, FancyRegexOptions, validator_for

    formats = {name: Draft202012Validator({"format": name}, validate_formats=True).is_valid for name in _NEWER_FORMATS}
    return validator_for(
        schema,
        validate_formats=True,
        formats=dict(formats),
        pattern_options=FancyRegexOptions(backtrack_limit=backtracks),
        offline=True,  # A schema is a workflow's input, so its references must not reach the worker's files or network.
    )


def _problem(error: "ValidationError") -> str:
    # The message opens with the value, which would push what is wrong with it past the limit.
    value = json.dumps(error.instance, ensure_ascii=False, separators=(",", ":"))
    message = error.message.replace(value, clip(value, 80), 1).strip()
    return f"{_place(error)}: {clip(message, 300)}"


def _place(error: "ValidationError") -> str:
    return "$" + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
