"""What a colleague did to one row of a batch's output."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from redraft.core.corrections import corrected, with_fields
from redraft.core.drafts import Draft, clip
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.inputs.rows import Table
from redraft.inputs.rows.layout import Layout
from redraft.inputs.rows.table import FormattedNumber, cell_text, fold
from redraft.reviews.saving import FALSE, TRUE, has_lost_characters, is_cut_off, is_same, may_be_rewritten

YES = {"yes", "y", "x", "1", "ok", "accept", "accepted", "\u2713", "\u2714", "\u2705", "ja", "oui", *TRUE}
NO = {"", "no", "n", "0", "-", "nein", "non", *FALSE}


@dataclass(frozen=True)
class ReturnedRow:
    """Each cell is None if its column has been deleted."""

    place: str
    run: str
    rounds: int | None
    """How many the run had when the file was written."""
    draft: Any
    fields: dict[str, Any]
    feedback: str
    accept: str
    own_cells: Mapping[str, Any]
    is_from_workbook: bool
    """There a cell of text is exactly what was typed."""
    doubts: set[str] = field(default_factory=set)
    """The differences that were put down to the spreadsheet."""

    @classmethod
    def all_in(cls, table: Table, layout: Layout) -> list["ReturnedRow"]:
        added = {name: table.find(layout.added[name]) for name in ("run_id", "rounds", "draft")}
        fields = {name: column for name, ours in layout.fields.items() if (column := table.find(ours))}
        feedback, accept = (_columns_named(table, layout.added[name]) for name in ("feedback", "accept"))
        rows = []
        for index, cells in enumerate(table.rows):
            run, rounds, draft = (cells.get(column) if column else None for column in added.values())
            rows.append(
                cls(
                    place=table.place(index),
                    run=cell_text(run).strip(),
                    rounds=int(number) if (number := cell_text(rounds).strip()).isdecimal() else None,
                    draft=draft,
                    fields={name: cells.get(column) for name, column in fields.items()},
                    feedback=_joined(cells, feedback),
                    accept=_joined(cells, accept),
                    own_cells=cells,
                    is_from_workbook=table.unit == "row",
                )
            )
        return rows

    @property
    def is_accepted(self) -> bool:
        word = self.accept.casefold().strip(" .!\ufe0f")
        if word not in YES | NO:
            raise InputError(f"`accept` should be yes, no or empty, and not '{clip(self.accept, 40)}'")
        return word in YES

    def correction(self, job: Job, seen: Draft) -> Draft:
        """The draft that the row holds, if that is not the one that was `seen`."""
        draft = seen
        if self.draft is not None and self._is_changed(self.draft, seen):
            if not cell_text(self.draft).strip():
                raise InputError("its draft has been emptied: put it back, and give feedback instead")
            draft = corrected(job, seen, cell_text(self.draft))
        before = seen if isinstance(seen, dict) else {}
        typed = {
            name: cell_text(cell) for name, cell in self.fields.items() if self._is_changed(cell, before.get(name))
        }
        draft = with_fields(job, draft, typed) if typed else draft
        return None if draft == seen else draft

    def _is_changed(self, cell: Any, value: Any) -> bool:
        if is_same(cell, value):
            return False
        if is_cut_off(cell, value):
            raise InputError("its text has been cut to the size of a cell: edit the xlsx output, which holds all of it")
        if self.is_from_workbook and isinstance(cell, str) and not isinstance(cell, FormattedNumber):
            return True
        if has_lost_characters(cell, value):
            raise InputError("characters have become `?`, as when a file is not saved as UTF-8")
        if is_rewritten := may_be_rewritten(cell, value):
            self.doubts.add(f"{self.place}: {cell_text(cell)} is read as {cell_text(value)}")
        return not is_rewritten


def _columns_named(table: Table, name: str) -> list[str]:
    """Somebody may add such a column beside ours, and the reader numbers a repeated title."""
    return [column for column in table.columns if fold(column) in (fold(name), fold(f"{name}_2"))]


def _joined(cells: Mapping[str, Any], columns: list[str]) -> str:
    return "\n".join(filter(None, (cell_text(cells.get(column)).strip() for column in columns)))
