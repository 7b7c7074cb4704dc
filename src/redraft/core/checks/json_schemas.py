"""JSON Schema, as its specification means it, with `format` enforced."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from redraft.core.drafts import Draft, clip, size
from redraft.core.errors import InputError, RedraftError
from redraft.core.faults import Fault
from redraft.core.nesting import depth, tables_in
from redraft.core.places import path_of

# Imported where it is used, because most jobs have no schema and every command pays for imports.
if TYPE_CHECKING:
    from jsonschema_rs import ValidationError, Validator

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

FILL_IT_IN = "Fill it in: it is required."
# By keyword. None repeats the value, so that faults of one kind read the same.
_ORDERS = {
    "type": "Make it of the type {}.",
    "enum": "Make it one of {}.",
    "const": "Make it {}.",
    "format": "Make it a valid {}.",
    "pattern": "Make it match the regular expression `{}`.",
    "minLength": "Lengthen it to at least {} characters.",
    "maxLength": "Shorten it to at most {} characters.",
    "minimum": "Make it at least {}.",
    "maximum": "Make it at most {}.",
    "exclusiveMinimum": "Make it more than {}.",
    "exclusiveMaximum": "Make it less than {}.",
    "multipleOf": "Make it a multiple of {}.",
    "minItems": "Give it at least {} items.",
    "maxItems": "Cut it to at most {} items.",
    "uniqueItems": "Make all its items different.",
}
_FITS_NO_CHOICE = "Change the part of it that fits none of the alternatives that the schema gives."


def validate_schema(schema: dict[str, Any], key: str) -> None:
    """Raise an `InputError` unless the schema is valid and all its references lead somewhere."""
    from jsonschema_rs import ValidationError

    try:
        _validator(schema, MAX_BACKTRACKS)
    except ValueError as error:
        problem = _problem(error) if isinstance(error, ValidationError) else str(error)
        raise InputError(f"{key} is not a JSON Schema: {problem}") from None


def schema_faults(schema: dict[str, Any], value: Draft) -> Iterator[Fault]:
    backtracks = min(MAX_BACKTRACKS, MAX_BYTES_READ // (size(value) + 1))
    validator = _validator(schema, backtracks, mask="it")
    if _widest_choice(schema) ** depth(value) <= MAX_EXPLAINED_CHOICES:
        yield from _faults(validator, value)
    elif not validator.is_valid(value):
        without_choices = _validator(schema, backtracks, mask="it", ignored=_CHOICES)
        yield from list(_faults(without_choices, value)) or [Fault(fix=_FITS_NO_CHOICE)]


def remove_key(key: str | int) -> str:
    """The fix for the object that holds the key, since no other value under that key would do."""
    return f'Remove the key "{key}".'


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


def _faults(validator: "Validator", value: Draft) -> Iterator[Fault]:
    for error in validator.iter_errors(value):
        yield from _faults_of(error)


def _faults_of(error: "ValidationError") -> Iterator[Fault]:
    from jsonschema_rs import ValidationErrorKind as Kind

    path = path_of(error.instance_path)
    match error.kind:
        case Kind.BacktrackLimitExceeded():
            raise RedraftError(f"the schema's pattern for {_place(error)} takes too long: make it simpler")
        case Kind.Required(key):
            yield Fault(fix=FILL_IT_IN, path=path_of([*error.instance_path, key]))
        case Kind.AdditionalProperties(keys) | Kind.UnevaluatedProperties(keys):
            yield from (Fault(fix=remove_key(key), path=path) for key in keys)
        case Kind.AnyOf(choices) | Kind.OneOfNotValid(choices) if meant := _only_choice_of_its_type(error, choices):
            yield from (fault for cause in meant for fault in _faults_of(cause))
        case _:
            yield Fault(fix=_order(error), path=path)


def _only_choice_of_its_type(
    error: "ValidationError", choices: list[list["ValidationError"]]
) -> list["ValidationError"]:
    """Its errors, if there is just one. An optional record is then repaired by field, like any other."""

    def is_other_type(cause: "ValidationError") -> bool:
        return cause.kind.name == "type" and cause.instance_path == error.instance_path

    of_its_type = [causes for causes in choices if not any(map(is_other_type, causes))]
    return of_its_type[0] if len(of_its_type) == 1 else []


def _order(error: "ValidationError") -> str:
    keyword, setting = error.kind.name, next(iter(error.kind.as_dict().values()), None)
    if keyword not in _ORDERS:
        return f"Fix this: {error.message.strip()}"
    if keyword == "type":
        setting = " or ".join(setting or ())
    is_json = keyword in ("enum", "const")
    return _ORDERS[keyword].format(json.dumps(setting, ensure_ascii=False, default=str) if is_json else setting)


def _validator(
    schema: dict[str, Any], backtracks: int, mask: str | None = None, ignored: tuple[str, ...] = ()
) -> "Validator":
    """In its messages, `mask` stands for the value."""
    from jsonschema_rs import Draft202012Validator, FancyRegexOptions, validator_for

    formats = {name: Draft202012Validator({"format": name}, validate_formats=True).is_valid for name in _NEWER_FORMATS}
    return validator_for(
        schema,
        validate_formats=True,
        mask=mask,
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
