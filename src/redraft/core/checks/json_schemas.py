"""JSON Schema, as its specification means it, with `format` enforced."""

from itertools import islice
from typing import TYPE_CHECKING, Any

from redraft.core.drafts import Draft, clip, size
from redraft.core.errors import InputError, RedraftError
from redraft.core.nesting import depth, tables_in

# Imported where it is used, because most jobs have no schema and every command pays for imports.
if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

MAX_PROBLEMS = 10
# Patterns run in linear time, unless they look around or refer back. Those backtrack, and each try may read the whole
# value, so a larger value gets fewer tries. That ends a runaway within seconds; the validator cannot be interrupted.
MAX_BACKTRACKS = 1_000_000
MAX_BYTES_READ = 1_000_000_000
# A verdict is quick, but saying why each alternative failed, at each level of a tree, takes exponential time.
MAX_EXPLAINED_CHOICES = 1000
_CHOICES = ("anyOf", "oneOf")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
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
    backtracks = min(MAX_BACKTRACKS, MAX_BYTES_READ // (size(value) + 1))
    validator = _validator(schema, backtracks)
    if _widest_choice(schema) ** depth(value) <= MAX_EXPLAINED_CHOICES:
        return _problems(validator, value)
    if validator.is_valid(value):
        return []
    without_choices = _validator(schema, backtracks, ignored=_CHOICES)
    return _problems(without_choices, value) or ["$: a part of it fits none of the alternatives that the schema gives"]


def _widest_choice(schema: dict[str, Any]) -> int:
    """The most alternatives in one choice that refer to another schema, and so may lead to that choice again."""
    choices = [table[key] for table in tables_in(schema) for key in _CHOICES if isinstance(table.get(key), list)]
    return max((sum(map(_has_reference, choice)) for choice in choices), default=0)


def _has_reference(schema: Any) -> bool:
    return any(key in table for table in tables_in(schema) for key in _REFERENCES)


class _Ignored:
    """A keyword that any value fits."""

    def __init__(self, parent_schema: Any, value: Any, schema_path: Any) -> None: ...

    def validate(self, instance: Any) -> None: ...


def _problems(validator: "Validator", value: Draft) -> list[str]:
    from jsonschema_rs import ValidationErrorKind

    errors = list(islice(validator.iter_errors(value), MAX_PROBLEMS))
    for error in errors:
        if isinstance(error.kind, ValidationErrorKind.BacktrackLimitExceeded):
            raise RedraftError(f"the schema's pattern for {_place(error)} takes too long: make it simpler")
    return [_problem(error) for error in errors]


def _validator(schema: dict[str, Any], backtracks: int, ignored: tuple[str, ...] = ()) -> "Validator":
    from jsonschema_rs import Draft202012Validator, FancyRegexOptions, validator_for

    formats = {name: Draft202012Validator({"format": name}, validate_formats=True).is_valid for name in _NEWER_FORMATS}
    return validator_for(
        schema,
        validate_formats=True,
        formats=dict(formats),
        keywords=dict.fromkeys(ignored, _Ignored),
        pattern_options=FancyRegexOptions(backtrack_limit=backtracks),
        offline=True,  # A schema is a workflow's input, so its references must not reach the worker's files or network.
    )


def _problem(error: "ValidationError") -> str:
    message = error.message.strip()
    if len(message) > 300:  # It opens with the value, and ends with what is wrong.
        message = clip(message, 120) + message[-180:]
    return f"{_place(error)}: {message}"


def _place(error: "ValidationError") -> str:
    return "$" + "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in error.instance_path)
