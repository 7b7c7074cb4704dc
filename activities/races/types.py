"""A thinker's inputs and outputs travel as JSON. Their types travel as names, which only the worker's code resolves."""

import datetime
import inspect
import operator
import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import reduce
from itertools import chain, repeat
from typing import Any, get_args
from uuid import UUID

from pydantic import TypeAdapter

from redraft.activities.code import Code
from redraft.activities.records import json_key, json_text
from redraft.activities.round_trip import load, survives
from redraft.activities.values import plain
from redraft.core.errors import InputError, RedraftError

_PLAIN = (str, int, float, bool, type(None))
_CONTAINERS: dict[str, Any] = {kind.__name__: kind for kind in (list, set, frozenset, tuple, dict)}
_EXACT = "exact"
_COMMON = (*_PLAIN, bytes, Decimal, UUID, datetime.date, datetime.datetime, datetime.time, datetime.timedelta)


class UnknownTypeError(RedraftError):
    """This process has not come across the type."""


def kind_of(value: Any, code: Code) -> Any:
    """The value's type as JSON: None for plain data, a class's name, or a container's name and its parts' kinds."""
    data = plain(value)

    def fits(kind: Any) -> bool:
        return survives(value, lambda: with_type(data, kind, code))

    if fits(kind := _general_kind(value, code)):
        return kind
    if type(value) in _CONTAINERS.values() and fits(kind := _exact_kind(value, code)):
        return kind
    if fits(None):  # Such as a subclass of `str`.
        return None
    raise InputError(f"this {type(value).__name__} would not come back equal from JSON: use a Pydantic model")


def with_type(value: Any, kind: Any, code: Code, hints: Iterable[Any] = ()) -> Any:
    """Plain JSON as the value that it was."""
    if kind is None or value is None:
        return value
    return _typed(value, kind, dict(_classes(code, hints)))


def _general_kind(value: Any, code: Code) -> Any:
    """It names the kinds that a container holds, but not which item has which."""
    kind = type(value)
    if kind in _PLAIN:
        return None
    if kind not in _CONTAINERS.values():
        code.objects[_name(kind)] = kind
        return _name(kind)
    if kind is tuple:
        return ["tuple", *([_general_kind(item, code)] for item in value)]
    items = _distinct(_general_kind(item, code) for item in (value.values() if kind is dict else value))
    if kind is dict:
        return ["dict", _distinct(_key_kind(key, code) for key in value), items]
    return [kind.__name__, items]


def _exact_kind(value: Any, code: Code) -> Any:
    """It has each item's own kind, for where JSON cannot tell them apart: a date beside text, or two like models."""
    if type(value) is dict:
        kinds = {json_key(value, key): [_key_kind(key, code), kind_of(item, code)] for key, item in value.items()}
        return [_EXACT, "dict", kinds]
    is_set = isinstance(value, set | frozenset)
    items = sorted(value, key=lambda item: json_text(plain(item))) if is_set else value
    return [_EXACT, type(value).__name__, [kind_of(item, code) for item in items]]


def _key_kind(key: Any, code: Code) -> Any:
    return _name(type(key)) if type(key) in (int, float, bool) else _general_kind(key, code)


def _typed(value: Any, kind: Any, classes: dict[str, Any]) -> Any:
    if not (isinstance(kind, list) and kind[0] == _EXACT):
        return None if value is None else load(TypeAdapter(_type(kind, classes)), value)
    _, container, kinds = kind
    # An expected answer is read with the kind of the output that it is compared with, and may have other items.
    if container != "dict":
        items = TypeAdapter(list[Any]).validate_python(value)
        padded = chain(kinds, repeat(None))
        return _CONTAINERS[container](_typed(item, of, classes) for item, of in zip(items, padded, strict=False))
    typed = {}
    for key, item in TypeAdapter(dict[str, Any]).validate_python(value).items():
        key_kind, item_kind = kinds.get(key, (None, None))
        (typed_key,) = _typed({key: None}, ["dict", [key_kind], [None]], classes)
        typed[typed_key] = _typed(item, item_kind, classes)
    return typed


def _name(kind: type) -> str:
    """Less the hash in the name of a loaded file's module, so that editing the file does not rename its types."""
    return re.sub(r"^_redraft_[0-9a-f]{8}\.|^builtins\.", "", f"{kind.__module__}.{kind.__qualname__}")


def _distinct(kinds: Iterable[Any]) -> list[Any]:
    return list({repr(kind): kind for kind in kinds}.values())


def _type(kind: Any, classes: dict[str, Any]) -> Any:
    if kind is None:
        return Any
    if isinstance(kind, str):
        if kind not in classes:
            raise UnknownTypeError(f"the type {kind} is unknown here: import it at the top of the scorer's file")
        return classes[kind]
    container, *parts = kind
    return _CONTAINERS[container][tuple(_union([_type(option, classes) for option in part]) for part in parts)]


def _union(options: list[Any]) -> Any:
    typed = [option for option in options if option is not Any]
    if not typed:
        return Any
    # Any would win every value, so plain data beside typed values is spelled out.
    return reduce(operator.or_, typed if typed == options else [*typed, *_PLAIN])


def _classes(code: Code, hints: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """The classes in the files of the code, and then those that it has been seen to use."""
    scopes = [getattr(target, "__globals__", {}) for target in list(code.objects.values())]
    for found in (*_COMMON, *(value for scope in scopes for value in list(scope.values())), *_within(hints)):
        if inspect.isclass(found):
            yield _name(found), found
    yield from list(code.objects.items())


def _within(hints: Iterable[Any]) -> Iterator[Any]:
    for hint in hints:
        yield hint
        yield from _within(hint if isinstance(hint, list | tuple) else get_args(hint))
