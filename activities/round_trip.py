"""Storing a value, and reading it back equal, whatever its type's validators do."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from pydantic import RootModel, TypeAdapter

from redraft.activities.records import Writer, adapter_for, forms, is_record, json_key, json_text, parts, validated
from redraft.core.drafts import Draft, parse_json

# Users' validators and `__eq__` may raise anything when they meet a form that they were not written for. That only
# rules the form out, which is why `Exception` is suppressed here.


def store(adapter: TypeAdapter[Any], value: Any, *, reveal: bool = True) -> Draft:
    """JSON from which `load` gives an equal value, or None if there is none."""
    for read in (validated, load):
        if (draft := _form_that_survives(adapter, value, read, reveal)) is not None:
            return draft
    return None


def load(adapter: TypeAdapter[Any], draft: Draft) -> Any:
    """A stored draft in its type."""
    return revise(adapter, draft, previous=draft)


def revise(adapter: TypeAdapter[Any], draft: Draft, previous: Draft) -> Any:
    """Validate a draft, but apply no validator a second time to what it shares with the stored draft `previous`.

    That matters for a validator that is not idempotent, such as one that adds a prefix.
    """
    once = validated(adapter, draft)
    with suppress(Exception):
        written = Writer().write(once)
        if previous is None or written == draft or _form_that_survives(adapter, once, validated) is not None:
            return once
        return _undone(validated(adapter, draft), validated(adapter, written), draft, previous)
    return once


def survives(value: Any, read: Callable[[], Any]) -> bool:
    """Whether `read` gives the value back."""
    with suppress(Exception):
        again = read()
        if _equal(again, value):
            return True
        has_equality = _equal(again, read())  # Not so with `eq=False`, or a private attribute such as a lock.
        return not has_equality and type(again) is type(value) and Writer().write(again) == Writer().write(value)
    return False


def _equal(first: Any, second: Any) -> bool:
    with suppress(Exception):
        return bool(first == second)
    return False


def _form_that_survives(
    adapter: TypeAdapter[Any], value: Any, read: Callable[[TypeAdapter[Any], Draft], Any], reveal: bool = True
) -> Draft:
    for form in forms(adapter, value, reveal=reveal):
        with suppress(ValueError):  # As for NaN, which JSON lacks.
            draft = parse_json(json_text(form))
            if survives(value, partial(read, adapter, draft)):
                return draft
    return None


def _undone(once: Any, twice: Any, draft: Draft, previous: Draft) -> Any:
    """`once`, but as `previous` has it wherever the draft is the same and validating `twice` changed it again."""
    if Writer().write(once) == Writer().write(twice):
        return once
    if isinstance(once, RootModel):
        object.__setattr__(once, "root", _undone(once.root, twice.root, draft, previous))
        return once
    first, second = parts(once), parts(twice)
    has_keys = is_record(once) or isinstance(once, Mapping)
    is_aligned = first.keys() == second.keys() and (has_keys or isinstance(once, list | tuple))
    if not is_aligned:
        return validated(adapter_for(once), draft) if draft == previous else once
    given, stored = parts(draft), parts(previous)
    for name, part in first.items():
        key = json_key(once, name) if has_keys else name
        if key in given:
            # An edit may move the items of a list.
            has_moved = not has_keys and given[key] in stored.values()
            first[name] = _undone(part, second[name], given[key], given[key] if has_moved else stored.get(key))
    return _with_parts(once, first)


def _with_parts(value: Any, changed: dict[Any, Any]) -> Any:
    if not is_record(value):
        return type(value)(changed if isinstance(value, Mapping) else changed.values())
    for name in changed.keys() - (getattr(value, "__pydantic_extra__", None) or {}).keys():
        object.__setattr__(value, name, changed[name])  # Past validation on assignment, and `frozen`.
    return value
