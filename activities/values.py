"""Drafts that are not text: between users' types, plain JSON and what a model is asked for."""

import copy
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import TypeAdapter, ValidationError
from pydantic_core import PydanticSerializationError, to_jsonable_python

from redraft.activities.code import Code
from redraft.core.checks import schema_problems
from redraft.core.drafts import Draft, as_text, parse_json
from redraft.core.errors import InputError, UnusableReplyError
from redraft.core.job import Job
from redraft.core.replies import object_schema
from redraft.core.schema import explain

_JSON_TYPES = {bool: "boolean", int: "number", float: "number", list: "array", dict: "object"}


@dataclass(frozen=True)
class Shape:
    """The kind of value that a job's drafts are. With no schema, that is text, or whatever its functions return."""

    schema: dict[str, Any] | None = None
    adapter: TypeAdapter[Any] | None = None

    @classmethod
    def of(cls, job: Job, code: Code, sample: Draft = None) -> "Shape":
        if isinstance(job.output, str):
            return _shape_of_type(code.objects[job.output])
        kind = _JSON_TYPES.get(type(job.start if sample is None else sample))
        return cls(job.output or ({"type": kind} if kind and not job.functions.editor else None))

    def typed(self, draft: Draft) -> Any:
        """The draft as users' code gets it: a copy, in their own type."""
        if self.adapter and draft is not None:
            return self.adapter.validate_json(self._json(draft))
        return copy.deepcopy(draft)

    def problem(self, draft: Draft) -> str | None:
        if self.adapter:
            try:
                self.typed(draft)
            except ValidationError as error:
                return explain(error)
        elif self.schema and (problems := schema_problems(self.schema, draft)):
            return "; ".join(problems)
        return None

    def checked(self, draft: Draft) -> Draft:
        if draft is None:
            raise UnusableReplyError("there was no draft, only null")
        if problem := self.problem(draft):
            raise UnusableReplyError(f"the draft was not of the right type: {problem}")
        return draft

    @property
    def is_wrapped(self) -> bool:
        """Providers take only an object at the root of a schema, so any other value is asked for inside one."""
        return self.schema is not None and self.schema.get("type") != "object"

    def reply_schema(self) -> dict[str, Any] | None:
        if self.schema is None or not self.is_wrapped:
            return self.schema
        inner = dict(self.schema)
        return ({"$defs": inner.pop("$defs")} if "$defs" in inner else {}) | object_schema(value=inner)

    def from_reply(self, data: Any) -> Draft:
        return self.checked(data["value"] if self.is_wrapped and isinstance(data, dict) and "value" in data else data)

    @staticmethod
    def _json(draft: Draft) -> str:
        return as_text([draft])[1:-1]  # In a list, text is quoted too.


def plain(value: Any) -> Draft:
    """Any value as plain JSON."""
    try:
        return parse_json(as_text([to_jsonable_python(value)]))[0]
    except (PydanticSerializationError, ValueError) as error:
        raise InputError(f"a draft must be a JSON value or a Pydantic model: {error}") from None


@lru_cache(maxsize=256)
def _shape_of_type(kind: Any) -> Shape:
    adapter = TypeAdapter(kind)
    return Shape(None if kind is str else adapter.json_schema(), adapter)
