"""The base for everything that users write, and errors about it in plain words."""

import difflib
from collections.abc import Iterable
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    GetJsonSchemaHandler,
    StringConstraints,
    ValidationError,
    model_validator,
)
from pydantic_core import CoreSchema

from redraft.core.errors import InputError

T = TypeVar("T")


class _OrOneItem:
    """Tells editors, through the JSON Schema, what `Many` allows."""

    @staticmethod
    def __get_pydantic_json_schema__(core: CoreSchema, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        many = handler(core)
        return {"anyOf": [many, many["items"]]}


def as_list(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value]


Many = Annotated[list[T], BeforeValidator(as_list), _OrOneItem]
"""A list that may be written as its one item."""
Text = Annotated[str, StringConstraints(pattern=r"\S")]


class Record(BaseModel):
    """Data that redraft writes itself."""

    # Not `defer_build`: a late build reads its caller's locals, which can crash Python 3.13.0.


class Input(Record):
    """Data that a user writes: an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, data: Any) -> Self:
        """Validate `data`, raising an `InputError` that names each mistake."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            raise InputError(explain(error)) from None

    @classmethod
    def hint_for(cls, key: str) -> str:
        return suggest(key, cls.model_fields)

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, dict) and (unknown := data.keys() - cls.model_fields.keys()):
            key = min(map(str, unknown))
            raise ValueError(f"unknown key '{key}'. {cls.hint_for(key)}")
        return data


def suggest(name: str, known: Iterable[str]) -> str:
    """A sentence that points from a wrong name to the right one."""
    folded = {option.casefold(): option for option in known}
    if nearest := difflib.get_close_matches(name.casefold(), folded, n=1):
        return f"Did you mean '{folded[nearest[0]]}'?"
    return f"Known: {', '.join(folded.values()) or 'none'}."


def explain(error: ValidationError) -> str:
    """The first few mistakes on one line, without echoing the input, which may be large or secret."""
    problems = []
    for detail in error.errors(include_input=False)[:3]:
        place = ".".join(str(part) for part in detail["loc"])
        message = detail["msg"].removeprefix("Value error, ").replace(r"String should match pattern '\S'", "is blank")
        problems.append(f"{place}: {message}" if place else message)
    return "; ".join(problems)
