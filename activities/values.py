"""Drafts that are not text: between users' types, plain JSON and what a model is asked for."""

import copy
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any

from pydantic import PydanticUserError, TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_jsonable_python

from redraft.activities.code import Code
from redraft.activities.records import (
    Writer,
    adapter_for,
    holds_record,
    holds_secret,
    in_order,
    is_record,
    json_key,
    json_text,
    parts,
)
from redraft.activities.round_trip import load, revise, store, survives
from redraft.activities.wrapping import wrapped
from redraft.core.checks.json_schemas import schema_faults
from redraft.core.checks.results import MAX_COUNTED, summary
from redraft.core.checks.type_errors import type_faults
from redraft.core.drafts import Draft, parse_json
from redraft.core.errors import InputError, UnusableReplyError
from redraft.core.faults import Fault
from redraft.core.job import Job
from redraft.core.nesting import is_too_deep
from redraft.core.schema import as_list, explain

_JSON_TYPES = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


@dataclass(frozen=True)
class Shape:
    """The kind of value that a job's drafts are. With no schema, that is text, or whatever its functions return."""

    schema: dict[str, Any] | None = None
    adapter: TypeAdapter[Any] | None = None
    previous: Draft = None
    """The stored draft that is being edited."""
    is_repairable: bool = False
    """A record with invalid fields is still a draft. It is stored as it came, and fails the check `output`."""

    @classmethod
    def of(cls, job: Job, code: Code, sample: Draft = None) -> "Shape":
        # The user's own editor expects the type, so it is never left with an invalid first draft.
        is_repairable = job.output is not None and (sample is not None or not job.functions.editor)
        if isinstance(job.output, str):
            return replace(_shape_of_type(code.objects[job.output]), previous=sample, is_repairable=is_repairable)
        kind = _JSON_TYPES.get(type(job.start if sample is None else sample))
        schema = job.output or ({"type": kind} if kind and not job.functions.editor else None)
        return cls(schema, is_repairable=is_repairable)

    def typed(self, draft: Draft) -> Any:
        """The draft as users' code gets it: a copy, in their own type. One that does not fit stays plain JSON."""
        if self.adapter and draft is not None:
            with suppress(ValidationError):
                return load(self.adapter, draft)
        return copy.deepcopy(draft)

    def faults(self, draft: Draft) -> list[Fault]:
        """Where the draft does not fit."""
        if self.adapter is None:
            return list(islice(schema_faults(self.schema, draft), MAX_COUNTED)) if self.schema else []
        try:
            load(self.adapter, draft)
        except ValidationError as error:
            return type_faults(error, draft)
        return []

    def is_right_kind(self, draft: Draft, faults: list[Fault]) -> bool:
        """Whether a draft with these faults is an object or array as it should be, and wrong only within."""
        if not isinstance(draft, dict | list):
            return False
        root = self.schema or {}
        root = root.get("$defs", {}).get(root.get("$ref", "").removeprefix("#/$defs/"), root)  # A recursive type's.
        is_declared = isinstance(root, dict) and _JSON_TYPES[type(draft)] in as_list(root.get("type"))
        return is_declared or any(fault.path for fault in faults)

    def checked(self, draft: Draft) -> Draft:
        """A draft that may have been stored before, as its type's validators leave it."""
        return replace(self, previous=draft).stored(draft)

    def from_function(self, value: Any) -> Draft:
        """What a user's function returned, as it is stored. A record has been validated, and plain data has not."""
        if self.adapter is None or not holds_record(value):
            return self.stored(plain(value))
        if (draft := store(self.adapter, value, reveal=False)) is not None:
            return draft
        if not holds_secret(value):
            with suppress(ValueError, TypeError):
                # Assignment and `model_copy` skip validation, so it may still have something to refuse or to change.
                written = Writer().write(value)
                draft = self.checked(written)
                if self.faults(draft) or _was_changed(written, draft) or _has_wrong_types(self.adapter, value):
                    return draft
        raise _cannot_store(value)

    @property
    def is_wrapped(self) -> bool:
        """Providers take only an object at the root of a schema, so any other value is asked for inside one."""
        return self.schema is not None and self.schema.get("type") != "object"

    def reply_schema(self) -> dict[str, Any] | None:
        if self.schema is None or not self.is_wrapped:
            return self.schema
        return wrapped(self.schema)

    def from_reply(self, data: Any) -> Draft:
        has_wrapper = self.is_wrapped and isinstance(data, dict) and "value" in data
        if has_wrapper and (len(data) == 1 or self.faults(data)):  # Else `value` is one of the draft's own keys.
            data = data["value"]
        return self.stored(data)

    def stored(self, draft: Draft) -> Draft:
        """New plain data as it is stored. Validators run on all that it does not share with a valid `previous`."""
        if draft is None:
            raise UnusableReplyError("there was no draft, only null")
        if faults := self.faults(draft):
            if self.is_repairable and self.is_right_kind(draft, faults) and not is_too_deep(draft):
                return draft
            raise UnusableReplyError(f"the draft was not of the right type: {summary(faults, len(faults))}")
        if self.adapter is None:
            return draft
        was_validated = self.previous is not None and not self.faults(self.previous)
        value = revise(self.adapter, draft, self.previous if was_validated else None)
        if (stored := store(self.adapter, value)) is not None:
            return stored
        if survives(value, lambda: self.typed(draft)):  # Its validators take only the form that it came in.
            return draft
        raise _cannot_store(value)


def plain(value: Any) -> Draft:
    """Any value as plain JSON. A record in it is written so that its type reads it back equal, or is refused."""
    try:
        return parse_json(json_text(_plain(value)))
    except InputError:
        raise
    except (ValueError, PydanticUserError, RecursionError) as error:
        raise InputError(f"a draft must be a JSON value or a Pydantic model: {error}") from None


def _plain(value: Any) -> Draft:
    if is_record(value):
        if (draft := store(adapter_for(value), value, reveal=False)) is None:
            raise _cannot_store(value)
        return draft
    if isinstance(value, Mapping):
        written = {json_key(value, key): _plain(item) for key, item in value.items()}
        if len(written) < len(value):
            raise ValueError("two of its keys are the same as text")
        return written
    if items := parts(value):
        return in_order(value, [_plain(item) for item in items.values()])
    if holds_secret(value):
        raise _cannot_store(value)
    return to_jsonable_python(value)


def _was_changed(written: Draft, validated: Draft) -> bool:
    """Whether validation gave some part another value. To drop a part, as of a subclass, is to lose it."""
    if isinstance(written, dict | list) and type(written) is type(validated):
        before, after = parts(written), parts(validated)
        if isinstance(written, dict) or len(before) == len(after):
            return any(_was_changed(before[key], after[key]) for key in before.keys() & after.keys())
    return bool(written != validated)


def _has_wrong_types(adapter: TypeAdapter[Any], value: Any) -> bool:
    try:
        adapter.dump_python(value, mode="json", warnings="error")
    except PydanticSerializationError:
        return True
    return False


def _cannot_store(value: Any) -> InputError:
    name = type(value).__name__
    if holds_secret(value):
        return InputError(
            f"this {name} holds a secret, and drafts are stored in history and shown to models: "
            "leave it out, or give its field a serializer that reveals it"
        )
    return InputError(
        f"this {name} would not come back equal from JSON{_differing_field(value)}. Give each field an exact type, a "
        "union a discriminator and binary data `val_json_bytes`, and have validators accept their own results"
    )


def _differing_field(value: Any) -> str:
    """Words that name where a record's round trip fails, if that can be told."""
    try:
        again = parts(load(adapter_for(value), Writer().write(value)))
        names = [name for name, part in parts(value).items() if again.get(name) != part]
    except ValidationError as error:
        return f" ({explain(error)})"
    except Exception as error:  # From the user's validators, or a field that has no JSON form.
        return f" ({error})"
    return f" (see {', '.join(map(repr, names))})" if names else ""


@lru_cache(maxsize=256)
def _shape_of_type(kind: Any) -> Shape:
    adapter = TypeAdapter(kind)
    return Shape(None if kind is str else adapter.json_schema(), adapter)
