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
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)
from pydantic_core import CoreSchema

from redraft.core.errors import InputError

T = TypeVar("T")

_STORED = "stored"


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

    @classmethod
    def load(cls, data: Any) -> Self:
        """Read stored data. It met the rules of its day, so today's rules for users' input are not applied to it."""
        return cls.model_validate(data, context=_STORED)

    @classmethod
    def load_json(cls, text: str | bytes) -> Self:
        return cls.model_validate_json(text, context=_STORED)


def is_stored(info: ValidationInfo) -> bool:
    """A model validator of an `Input` must let stored data through."""
    return info.context == _STORED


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
    def _refuse_unknown_keys(cls, data: Any, info: ValidationInfo) -> Any:
        unknown = data.keys() - cls.model_fields.keys() if isinstance(data, dict) else None
        if not unknown:
            return data
        if is_stored(info):
            return {key: value for key, value in data.items() if key not in unknown}
        key = min(map(str, unknown))
        raise ValueError(f"unknown key '{key}'. {cls.hint_for(key)}")

    @field_validator("*", mode="wrap")
    @classmethod
    def _keep_stored_values(cls, value: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            return validate(value)
        except ValidationError:
            if is_stored(info):
                return value
            raise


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
