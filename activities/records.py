"""Users' records as JSON that their own type reads back as the same record.

Pydantic's dump is meant for other readers: it renames, computes, excludes and masks. So a record is taken apart field
by field, under the keys that its type reads, and every result is checked by reading it back.
"""

import dataclasses
from collections import deque
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import product
from typing import Any

from pydantic import AliasChoices, BaseModel, RootModel, Secret, SecretBytes, SecretStr, TypeAdapter
from pydantic.fields import FieldInfo
from pydantic_core import to_jsonable_python

from redraft.core.drafts import Draft, as_text

_SECRETS = (Secret, SecretStr, SecretBytes)
_SEQUENCES = (list, tuple, deque)
_SETS = (set, frozenset)


def adapter_for(value: Any) -> TypeAdapter[Any]:
    kind: Any = type(value)
    return _adapter_of(kind)


@lru_cache(maxsize=256)
def _adapter_of(kind: Any) -> TypeAdapter[Any]:
    return TypeAdapter(kind)


def is_record(value: Any) -> bool:
    return isinstance(value, BaseModel) or (dataclasses.is_dataclass(value) and not isinstance(value, type))


def validated(adapter: TypeAdapter[Any], draft: Draft) -> Any:
    # By name too, or a field that is given under its own name would silently get its default.
    return adapter.validate_json(json_text(draft), by_alias=True, by_name=True)


def json_text(draft: Draft) -> str:
    return as_text([draft])[1:-1]  # In a list, text is quoted too.


def forms(adapter: TypeAdapter[Any], value: Any, *, reveal: bool = True) -> Iterator[Draft]:
    """Ways to write the value, the plainest first. Without `reveal`, only its own serializers may show a secret."""
    for skip_defaults, serializers in product((False, True), repeat=2):
        with suppress(ValueError, TypeError):
            yield Writer(serializers, skip_defaults, reveal).write(value)
    for by_alias in (True, False):
        with suppress(ValueError, TypeError):
            yield adapter.dump_python(value, mode="json", by_alias=by_alias, round_trip=True, warnings=False)


def holds_secret(value: Any) -> bool:
    return isinstance(value, _SECRETS) or any(map(holds_secret, parts(value).values()))


def holds_record(value: Any) -> bool:
    return is_record(value) or any(map(holds_record, parts(value).values()))


def parts(value: Any) -> dict[Any, Any]:
    """What a record or a container holds, by field name, key or index."""
    if is_record(value):
        extra = getattr(value, "__pydantic_extra__", None) or {}
        return {name: getattr(value, name) for name in _fields(value) if hasattr(value, name)} | extra
    if isinstance(value, Mapping):
        return dict(value)
    return dict(enumerate(value)) if isinstance(value, _SEQUENCES + _SETS) else {}


def json_key(holder: Any, name: Any) -> str:
    """The key of one of the `parts` of a record or a mapping. A field's is the one in its type's JSON Schema."""
    if not is_record(holder):
        return name if type(name) is str else str(next(iter(to_jsonable_python({name: None}))))
    field = _fields(holder).get(name)
    alias = field.validation_alias if field and _config(holder).get("validate_by_alias", True) else None
    for choice in alias.choices if isinstance(alias, AliasChoices) else [alias]:
        path = getattr(choice, "path", [choice])
        if len(path) == 1 and isinstance(path[0], str):
            return path[0]
    return str(name)


@dataclasses.dataclass(frozen=True)
class Writer:
    serializers: bool = False
    """Write fields as their own serializers do, which types such as `Json[...]` and `Base64Bytes` need."""
    skip_defaults: bool = False
    """Leave out the defaults that nobody set. They were never validated, and may not be valid."""
    reveal: bool = True

    def write(self, value: Any, bytes_mode: Any = "utf8") -> Draft:
        if isinstance(value, RootModel):
            return self.write(value.root, bytes_mode)
        if is_record(value):
            return self._write_record(value)
        if isinstance(value, _SECRETS) and self.reveal:
            return self.write(value.get_secret_value(), bytes_mode)
        if isinstance(value, Mapping):
            return {json_key(value, key): self.write(item, bytes_mode) for key, item in value.items()}
        if isinstance(value, _SEQUENCES + _SETS):
            return in_order(value, [self.write(item, bytes_mode) for item in value])
        return to_jsonable_python(value, bytes_mode=bytes_mode)

    def _write_record(self, record: Any) -> dict[str, Draft]:
        bytes_mode = _config(record).get("val_json_bytes", "utf8")
        written = {}
        for name, value in parts(record).items():
            if not (self.skip_defaults and _is_unset_default(record, name)):
                written[json_key(record, name)] = self._write_field(record, name, value, bytes_mode)
        return written

    def _write_field(self, record: Any, name: str, value: Any, bytes_mode: Any) -> Draft:
        if self.serializers and not (self.reveal and holds_secret(value)):
            options: dict[str, Any] = {"mode": "json", "by_alias": False, "round_trip": True, "warnings": False}
            dump = adapter_for(record).dump_python(record, include={name}, **options)
            is_dumped = isinstance(dump, dict) and name in dump
            # The dump of a record within would have the faults of any dump, unless it is `Json[...]` text.
            if is_dumped and (isinstance(dump[name], str) or not holds_record(value)):
                return dump[name]
        return self.write(value, bytes_mode)


def in_order(container: Any, items: list[Draft]) -> list[Draft]:
    """A set's items are sorted, since their order changes from one process to the next."""
    return sorted(items, key=json_text) if isinstance(container, _SETS) else items


def _fields(record: Any) -> Mapping[str, FieldInfo | None]:
    fields = getattr(type(record), "__pydantic_fields__", None)
    return dict.fromkeys(field.name for field in dataclasses.fields(record)) if fields is None else fields


def _config(record: Any) -> Mapping[str, Any]:
    return record.model_config if isinstance(record, BaseModel) else getattr(record, "__pydantic_config__", {})


def _is_unset_default(record: Any, name: str) -> bool:
    field = _fields(record).get(name)
    if field is None or name in getattr(record, "model_fields_set", ()):
        return False
    return bool(getattr(record, name) == field.default)
