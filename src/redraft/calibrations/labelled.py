"""Reading drafts that a user has labelled: pass or fail, or the better of two."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from redraft.core.drafts import clip
from redraft.core.errors import InputError
from redraft.inputs.rows.table import Table

_PASS = ("pass", "passed", "good", "ok", "yes", "y", "true", "1", "accept", "accepted", "approved", "✓", "✔", "✅")
_FAIL = ("fail", "failed", "bad", "no", "n", "false", "0", "reject", "rejected", "✗", "✘", "❌")


class Layout(NamedTuple):
    drafts: tuple[str, ...]
    label: str
    meanings: Mapping[str, bool]
    """For each spelling of a label, whether the first draft is the good one."""
    expected: str

    @property
    def columns(self) -> tuple[str, ...]:
        return (*self.drafts, self.label)


def _meanings(yes: Sequence[str], no: Sequence[str]) -> dict[str, bool]:
    return dict.fromkeys(yes, True) | dict.fromkeys(no, False)


def _pair(first: str, second: str, label: str) -> Layout:
    meanings = _meanings((first, "a", "1", "first"), (second, "b", "2", "second"))
    return Layout((first, second), label, meanings, f"{first} or {second}, or else 1 or 2")


LAYOUTS = (
    Layout(("draft",), "label", _meanings(_PASS, _FAIL), "pass or fail"),
    _pair("a", "b", "better"),
    _pair("output_1", "output_2", "label"),
)
COLUMNS = list(dict.fromkeys(column for layout in LAYOUTS for column in layout.columns))


def layout_of(table: Table) -> Layout:
    fitting = [layout for layout in LAYOUTS if all(map(table.find, layout.columns))]
    if len(fitting) != 1:
        kinds = ", or ".join(" + ".join(layout.columns) for layout in fitting or LAYOUTS)
        found = clip(", ".join(table.columns), 200)
        raise InputError(f"{table.name} needs just one of these sets of columns: {kinds}. It has: {found}")
    return fitting[0]


def other_columns(table: Table, layout: Layout, used: Sequence[str]) -> list[str]:
    """Those that the job's functions may read. Never the label, which is the answer."""
    if table.column(layout.label) in map(table.column, used):
        raise InputError(f"the job has a variable '{layout.label}', which would show the judge the answer: rename it")
    taken = {*map(table.column, layout.columns), *table.repeated}
    return [column for column in table.columns if column not in taken]


def read_drafts(table: Table, index: int, layout: Layout) -> list[tuple[str, bool]]:
    """Each draft of a row, and whether it is good. A pair has its better draft first."""
    cells = table.variables(table.rows[index], layout.columns)
    if problem := table.problems.get(index):
        raise InputError(problem)
    if blank := next((name for name, text in cells.items() if not text), None):
        raise InputError(f"'{blank}' is blank: fill it in, or remove the row")
    label = cells[layout.label]
    spelling = unicodedata.normalize("NFKC", label).casefold()
    first_is_good = layout.meanings.get(re.sub(r"[.,]0*$", "", spelling))  # As in "pass." and "1.0".
    if first_is_good is None:
        raise InputError(f"'{layout.label}' is '{clip(label, 40)}', and should be {layout.expected}")
    drafts = list(zip((cells[name] for name in layout.drafts), (first_is_good, not first_is_good), strict=False))
    return sorted(drafts, key=lambda draft: not draft[1])
