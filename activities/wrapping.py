"""A JSON Schema inside an object's, with its references still pointing where they did."""

from typing import Any
from urllib.parse import unquote

from redraft.core.replies import object_schema

_DEFINITIONS = ("$defs", "definitions")
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
_NAMED_SCHEMAS = (*_DEFINITIONS, "properties", "patternProperties", "dependentSchemas", "dependencies")
_DATA = ("const", "enum", "default", "examples")


def wrapped(schema: dict[str, Any]) -> dict[str, Any]:
    """The schema of `{"value": ...}`. Definitions move to its root, which is where providers look for them."""
    dialect = schema.get("$schema", "")
    inner = dict(_repointed(schema, dialect))
    moved = ("$schema",) if _has_own_base(schema, dialect) else ("$schema", *_DEFINITIONS)
    return {key: inner.pop(key) for key in moved if key in inner} | object_schema(value=inner)


def _repointed(schema: Any, dialect: str) -> Any:
    if isinstance(schema, list):
        return [_repointed(item, dialect) for item in schema]
    if not isinstance(schema, dict) or _has_own_base(schema, dialect):
        return schema
    result: dict[str, Any] = {}
    for key, value in schema.items():
        if key in _REFERENCES and isinstance(value, str):
            # `$recursiveRef` can name only the root, which is now the wrapper.
            result["$ref" if key == "$recursiveRef" else key] = _target(value)
        elif key in _NAMED_SCHEMAS and isinstance(value, dict):
            result[key] = {name: _repointed(part, dialect) for name, part in value.items()}
        else:
            result[key] = value if key in _DATA else _repointed(value, dialect)
    return result


def _target(reference: str) -> str:
    address, _, fragment = reference.partition("#")
    anchor, *path = unquote(fragment).split("/")
    is_definition = bool(path) and path[0] in _DEFINITIONS
    return reference if address or anchor or is_definition else f"#/properties/value{fragment}"


def _has_own_base(schema: dict[str, Any], dialect: str) -> bool:
    """The references in a schema with an ID start from that schema, wherever it is put."""
    is_early_draft = "/draft-0" in dialect
    if is_early_draft and "$ref" in schema:  # Up to draft 7, a reference hides the keywords beside it.
        return False
    id = schema.get("id" if "/draft-04" in dialect else "$id")
    return isinstance(id, str) and bool(id.partition("#")[0])
