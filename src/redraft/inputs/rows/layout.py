"""The columns of a batch's output."""

from collections.abc import Iterator
from itertools import chain
from typing import Any

from redraft.core.batch.result import BatchResult
from redraft.core.result import Result
from redraft.inputs.rows.table import fold, unused_name

FIRST_RELEASE = (
    *("draft", "score", "exit", "rounds", "calls"),
    *("input_tokens", "output_tokens", "usd", "error", "run_id"),
)
"""The columns that 0.1.0 added, in its order."""
FOR_REVIEWERS = ("feedback", "accept")
"""Left empty, for a person to fill."""
MAX_FIELDS = 200
"""Drafts with more keys among them are not records but maps, and get no columns."""


class Layout:
    """The user's own columns, which keep their names; then a record's fields; then the results."""

    def __init__(self, batch: BatchResult) -> None:
        self._batch = batch
        taken = list(batch.columns)

        def column_for(name: str, prefix: str) -> str:
            is_taken = fold(name) in map(fold, taken) or not name.strip()
            taken.append(unused_name(prefix + name, taken) if is_taken else name)
            return taken[-1]

        self.added = {name: column_for(name, "redraft_") for name in _results(Result(id=""))}
        """The column of each result."""
        self.fields = {name: column_for(name, "draft_") for name in _field_names(batch)}
        """The column of each top-level field of the drafts."""

    @property
    def header(self) -> list[str]:
        return [*self._batch.columns, *self.fields.values(), *self.added.values()]

    @property
    def first_release_header(self) -> list[str]:
        return [*self._batch.columns, *(self.added[name] for name in FIRST_RELEASE)]

    def records(self) -> Iterator[dict[str, Any]]:
        for row in self._batch.rows:
            draft = row.result.draft if isinstance(row.result.draft, dict) else {}
            fields = {column: draft.get(name) for name, column in self.fields.items()}
            yield row.values | fields | {self.added[name]: value for name, value in _results(row.result).items()}

    def rows(self, header: list[str]) -> Iterator[list[Any]]:
        return ([record.get(name) for name in header] for record in self.records())


def _field_names(batch: BatchResult) -> list[str]:
    drafts = (row.result.draft for row in batch.rows)
    schema = batch.job.get("output")
    declared = schema.get("properties", ()) if isinstance(schema, dict) else ()
    names = list(dict.fromkeys(chain(declared, *(draft for draft in drafts if isinstance(draft, dict)))))
    return names if len(names) <= MAX_FIELDS else []


def _author(result: Result[Any]) -> str | None:
    if result.best is None:
        return None
    if result.by_person:
        return "person"
    return "input" if result.best.action == "given" else "model"


def _results(result: Result[Any]) -> dict[str, Any]:
    return {
        "draft": result.draft,
        "score": result.score,
        "exit": result.exit or "unfinished",
        "rounds": len(result.rounds),
        "calls": result.usage.calls,
        "input_tokens": result.usage.input_tokens,
        "output_tokens": result.usage.output_tokens,
        "usd": result.usage.usd,
        "error": result.error,
        "run_id": result.id if result.id and (result.exit or result.rounds) else None,
        "unmet": "\n".join(result.unmet),
        "written_by": _author(result),
        **dict.fromkeys(FOR_REVIEWERS),
    }
