"""What opening and saving a spreadsheet does to a cell, as against what a person does to it."""

import re
import unicodedata
from contextlib import suppress
from decimal import ROUND_DOWN, ROUND_HALF_UP, Context, Decimal
from typing import Any

from redraft.core.drafts import parse_json
from redraft.inputs.rows.formulas import from_cell
from redraft.inputs.rows.table import CELL_UNITS, EXACT_DIGITS, cell_text

# A spreadsheet shows these in its own language.
TRUE = {"true", "wahr", "vrai", "verdadero", "vero", "waar"}
FALSE = {"false", "falsch", "faux", "falso", "onwaar"}

_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?")
_WITH_A_FORMAT = re.compile(r"[$\u20ac\u00a3][\d,]+|[\d,]+%|\d\d?:\d\d|\d{1,3}(,\d{3})+")
_PADDING = re.compile(r"[.:]00(?!.*[.:]\d)| [AP]M$")
_FRACTION = re.compile(r"\d\d?[/-]\d\d?")
_NAMED_MONTH = re.compile(r"\d\d?[-. ]+[^\W\d]{3}|[^\W\d]{3}[-. ]+\d\d")
_ISO_DATE = re.compile(r"(\d{4})-(\d\d)-(\d\d)")
_LOCAL_DATE = re.compile(r"(\d\d?)[./-](\d\d?)[./-](\d\d|\d{4})")


def is_same(cell: Any, value: Any) -> bool:
    """Whether the cell certainly holds the value."""
    typed, written = _even(cell), _even(value)
    if typed == written:
        return True
    if isinstance(value, bool):
        return typed.lower() in (TRUE if value else FALSE)
    if isinstance(value, dict | list):
        with suppress(ValueError):
            return bool(parse_json(typed) == value)
    if isinstance(value, int | float) and (number := _number(typed.replace(",", "."))) is not None:
        return number == Decimal(written) or (isinstance(value, float) and number == _rounded(Decimal(written)))
    return False


def may_be_rewritten(cell: Any, value: Any) -> bool:
    """Whether a spreadsheet that took the value for something other than text would save it so."""
    typed, written = _even(cell), _even(value)
    if written.lower() in ("true", "false"):
        return is_same(cell, written.lower() == "true")
    if _WITH_A_FORMAT.fullmatch(written) and written in (_PADDING.sub("", typed), _grouped(typed)):
        return True
    return _is_same_date(typed, written) or _is_shortened_number(typed, written)


def is_cut_off(cell: Any, value: Any) -> bool:
    """A spreadsheet keeps only so much of a long cell of a CSV file."""
    typed, written = _even(cell), _even(value)
    return len(written) > CELL_UNITS >= len(typed) > CELL_UNITS - 100


def _grouped(typed: str) -> str:
    return f"{int(typed):,}" if typed.isdecimal() and len(typed) <= EXACT_DIGITS else typed


def _is_same_date(typed: str, written: str) -> bool:
    if (iso := _ISO_DATE.fullmatch(written)) and (local := _LOCAL_DATE.fullmatch(typed)):
        return iso[1].endswith(local[3]) and {int(iso[2]), int(iso[3])} == {int(local[1]), int(local[2])}
    is_a_date = any(spelling.fullmatch(typed) for spelling in (_ISO_DATE, _LOCAL_DATE, _NAMED_MONTH))
    return bool(_FRACTION.fullmatch(written) and is_a_date)


def _is_shortened_number(typed: str, written: str) -> bool:
    """A spreadsheet only ever loses digits and signs."""
    shown, number = _number(typed.replace(",", ".")), _number(written)
    if shown is None or number is None:
        return False
    if "e" in typed.lower():
        return shown == _rounded(number, len(shown.as_tuple().digits))
    is_shortest = typed.replace(",", ".") == format(shown.normalize(), "f")
    kept = (_rounded(number), _rounded(number, rounding=ROUND_DOWN))  # Programs differ.
    return is_shortest and shown in kept


def has_lost_characters(cell: Any, value: Any) -> bool:
    """A file that is saved in a legacy encoding has `?` for each character that the encoding lacks."""
    typed, written = _even(cell), _even(value)
    lost = {char for char in set(written) - set(typed) if not char.encode("cp1252", "ignore")}
    return bool(lost) and typed.count("?") > written.count("?")


def _even(value: Any) -> str:
    text = unicodedata.normalize("NFC", from_cell(cell_text(value)))
    return text.replace("\r\n", "\n").replace("\r", "\n").strip()


def _number(text: str) -> Decimal | None:
    return Decimal(text) if len(text) < 100 and _NUMBER.fullmatch(text) else None


def _rounded(number: Decimal, digits: int = EXACT_DIGITS, rounding: str = ROUND_HALF_UP) -> Decimal:
    return Context(digits, rounding).create_decimal(number)
