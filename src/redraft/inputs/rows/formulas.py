"""The apostrophe that keeps a spreadsheet from running a cell, and its removal when our output is read again."""

import re
from typing import Any

from redraft.inputs.rows.table import cell_text

_SIGN = r"[=+\-@\uff1d\uff0b\uff0d\uff20]"
_NOT_A_NUMBER = r"(?![' ]*+[+-][\d.,]++(?:[eE][+-]?\d+)?%? *+\Z)"
_PADDING = r"""['" \t]*+"""
# Where Excel expects `;` between cells it ignores our quotes, so a cell also starts after each `;` and line break.
# Each place looks past apostrophes, so that one which was there before gets another, and survives the removal.
_PLACES = (
    (r"\A", rf"{_NOT_A_NUMBER}(?:'*+[\t\r]|['\s]*+{_SIGN}.)"),
    (r"(?<=;)", rf"{_NOT_A_NUMBER}{_PADDING}{_SIGN}."),
    # Lists and rules are too common to mark, so a later line counts only if it is an equation or could call something.
    (r"(?<=[\r\n])", rf"{_PADDING}(?:=[^=]|{_SIGN}[^\r\n]*?(?:\w\(|\|))"),
)
_ANY_SIGN = re.compile(rf"{_SIGN}|[\t\r]")
_UNGUARDED = re.compile("|".join(f"{place}(?={formula})" for place, formula in _PLACES), re.DOTALL)
_GUARD = re.compile("|".join(f"{place}'(?={formula})" for place, formula in _PLACES), re.DOTALL)


def as_cell(value: Any) -> str:
    """Text that a spreadsheet will not run: an apostrophe goes before what looks like a formula."""
    text = cell_text(value)
    return _UNGUARDED.sub("'", text) if _ANY_SIGN.search(text) else text


def from_cell(cell: Any) -> Any:
    """The text that `as_cell` was given."""
    return _GUARD.sub("", cell) if isinstance(cell, str) and "'" in cell else cell
