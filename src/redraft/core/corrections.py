"""From what a person typed, in a page or a spreadsheet, to a draft."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from redraft.core.drafts import Draft, parse_json
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.schema import as_list


def corrected(job: Job, draft: Draft, text: str) -> Draft:
    """A whole draft, typed over `draft`."""
    if not job.drafts_are_values:
        return _with_line_ends_of(draft or "", text)
    try:
        return parse_json(text)
    except ValueError as error:
        if isinstance(draft, str):
            return text
        raise InputError(f"this job's drafts are JSON values, and the correction is not JSON: {error}") from None


def with_fields(job: Job, record: Draft, texts: Mapping[str, str]) -> dict[str, Any]:
    """The record with these top-level fields typed over. One that was emptied is removed."""
    fields = dict(record) if isinstance(record, dict) else {}
    for name, text in texts.items():
        if text.strip():
            fields[name] = _field(text, fields.get(name), _declared_types(job, name))
        else:
            fields.pop(name, None)
    return fields


def _field(text: str, old: Any, declared: list[str]) -> Any:
    """Text stays text unless the field is of another kind. What is not JSON stays text too, for the checks to name."""
    # A type's validators read "12.5" as a number where they want one, but would not read 12.5 as text.
    looks_like_text = isinstance(old, str | None) and not text.lstrip().startswith(("[", "{"))
    if not ("string" in declared if declared else looks_like_text):
        with suppress(ValueError):
            return parse_json(text.lower() if text.strip() in ("TRUE", "FALSE") else text)
    return _with_line_ends_of(old if isinstance(old, str) else "", text)


def _declared_types(job: Job, name: str) -> list[str]:
    properties = job.output.get("properties") if isinstance(job.output, dict) else None
    schema = properties.get(name) if isinstance(properties, dict) else None
    return list(_types_in(schema))


def _types_in(schema: Any) -> Iterator[str]:
    if isinstance(schema, dict):
        yield from as_list(schema.get("type", []))
        for choice in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
            yield from _types_in(choice)


def _with_line_ends_of(old: str, text: str) -> str:
    """Browsers and spreadsheets use their own."""
    text = text.replace("\r\n", "\n")
    return text.replace("\n", "\r\n") if "\r\n" in old else text
