"""What a colleague did to one row of a batch's output."""

import unicodedata
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from redraft.core.corrections import corrected, with_fields
from redraft.core.drafts import Draft, clip, parse_json
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.inputs.rows import Table
from redraft.inputs.rows.formulas import from_cell
from redraft.inputs.rows.layout import Layout
from redraft.inputs.rows.table import cell_text, fold

# A spreadsheet shows TRUE in its own language.
YES = {
    "yes",
    "y",
    "x",
    "true",
    "1",
    "ok",
    "accept",
    "accepted",
    "\u2713",
    "\u2714",
    "\u2705",
    "ja",
    "wahr",
    "oui",
    "vrai",
}
NO = {"", "no", "n", "false", "0", "-", "nein", "falsch", "non", "faux"}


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
                    rounds=int(number) if (number := _number(rounds)) is not None else None,
                    draft=draft,
                    fields={name: cells.get(column) for name, column in fields.items()},
                    feedback=_joined(cells, feedback),
                    accept=_joined(cells, accept),
                    own_cells=cells,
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
        if self.draft is not None and not is_same(self.draft, seen):
            if not cell_text(self.draft).strip():
                raise InputError("its draft has been emptied: put it back, and give feedback instead")
            draft = corrected(job, seen, cell_text(self.draft))
        before = seen if isinstance(seen, dict) else {}
        typed = {name: cell_text(cell) for name, cell in self.fields.items() if not is_same(cell, before.get(name))}
        draft = with_fields(job, draft, typed) if typed else draft
        return None if draft == seen else draft


def is_same(cell: Any, value: Any) -> bool:
    """Whether they differ only as opening and saving a spreadsheet makes them."""
    typed, written = _even(cell), _even(value)
    if typed == written or (isinstance(value, bool) and typed.lower() == written):
        return True
    if isinstance(value, dict | list):
        with suppress(ValueError):
            return bool(parse_json(typed) == value)
    number = _number(typed.replace(",", ".") if isinstance(value, float) else typed)
    return number is not None and number == _number(written)


def _even(value: Any) -> str:
    text = unicodedata.normalize("NFC", from_cell(cell_text(value)))
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _number(value: Any) -> float | None:
    """To the 15 digits that a spreadsheet keeps."""
    with suppress(ValueError):
        number = float(f"{float(cell_text(value)):.15g}")
        return number if abs(number) < float("inf") else None
    return None


def _columns_named(table: Table, name: str) -> list[str]:
    """Somebody may add such a column beside ours, and the reader numbers a repeated title."""
    return [column for column in table.columns if fold(column) in (fold(name), fold(f"{name}_2"))]


def _joined(cells: Mapping[str, Any], columns: list[str]) -> str:
    return "\n".join(filter(None, (cell_text(cells.get(column)).strip() for column in columns)))
