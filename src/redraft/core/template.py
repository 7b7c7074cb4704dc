"""From a job with `{{ variables }}` to the job for one run, row, reading or race input."""

from collections.abc import Mapping
from typing import Any, Self

from redraft.core.checks.running import fill_checks
from redraft.core.drafts import Draft, digest
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.schema import Record
from redraft.core.variables import Lookup, fill, lookup_in

_FILLED = ("task", "start", "musts", "qualities", "instructions")


class JobTemplate(Record):
    fields: dict[str, Any]
    """The job as plain data. Its `variables` are default values."""
    start: Draft = None
    """A starting draft that is data, and so is never filled in."""

    @classmethod
    def of(cls, job: Any) -> Self:
        """From a `Job`, or the same as plain data."""
        fields = job.model_dump(exclude_unset=True) if isinstance(job, Job) else job
        if not isinstance(fields, Mapping):
            raise InputError(f"a job should be a dictionary of keys and values, and not {type(job).__name__}")
        return cls(fields=dict(fields))

    def for_rows(self) -> Self:
        """With a digest in place of the context, so that no row carries it."""
        fields = dict(self.fields)
        if context := fields.pop("context", None):
            fields["stored_context"] = digest(list(context.items()))
        return self.model_copy(update={"fields": fields})

    @property
    def names(self) -> list[str]:
        """The variables that the job uses."""
        names: dict[str, str] = {}
        _fill_fields(self.fields, lambda name: names.setdefault(name, ""))
        return list(names)

    @property
    def defaults(self) -> dict[str, str]:
        table = self.fields.get("variables") or {}
        if not isinstance(table, Mapping):
            raise InputError("variables should be a table of keys and values, under [variables]")
        return {name: str(value) for name, value in table.items()}

    def fill(self, values: Mapping[str, str] | None = None, start: Draft = None) -> dict[str, Any]:
        """The job as plain data. With neither `values` nor defaults, braces in it are only text."""
        texts = self.defaults | dict(values or {})
        is_template = values is not None or bool(texts)
        fields = _fill_fields(self.fields, lookup_in(texts)) if is_template else dict(self.fields)
        fields["variables"] = texts if self._names_python_code else {}
        if start is not None:
            fields["start"] = start
        elif self.start is not None:
            fields["start"] = self.start
        return fields

    def job(self, values: Mapping[str, str] | None = None, start: Draft = None) -> Job:
        return Job.parse(self.fill(values, start))

    def stored_job(self, values: Mapping[str, str], start: Draft = None) -> Job:
        """For values that were found to make a valid job when they were stored."""
        return Job.load(self.fill(values, start))

    @property
    def _names_python_code(self) -> bool:
        """Only functions can read the variables, so other jobs do not carry them."""
        checks = self.fields.get("checks")
        functions = self.fields.get("functions")
        has_check = isinstance(checks, Mapping) and bool(checks.get("python"))
        has_role = isinstance(functions, Mapping) and any(functions.values())
        return has_check or has_role or isinstance(self.fields.get("output"), str)


def _fill_fields(fields: Mapping[str, Any], lookup: Lookup) -> dict[str, Any]:
    """Fill the keys that hold prose or data, and never those that name code."""
    job = {key: fill(value, lookup) if key in _FILLED else value for key, value in fields.items()}
    if isinstance(checks := job.get("checks"), dict):
        job["checks"] = fill_checks(checks, lookup)
    return job
