"""A sheet stores 007, 15%, $1,200 and dates as plain numbers with a format. This gives what it shows."""

import re
from datetime import datetime, time
from functools import lru_cache

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel, from_ISO8601, to_excel
from xlfmt import format_value  # type: ignore[import-untyped]

from redraft.inputs.rows.table import FormattedNumber

ISO = "yyyy-mm-dd h:mm:ss"
"""Stands for ISO 8601, with the time only if there is one. It is also what openpyxl gives every date."""

# What these built-in formats show depends on the reader's computer, so the file does not say.
_REGIONAL_DATES = {14, 22, *range(27, 37), *range(50, 59), *range(71, 82)}
_OTHER_LANGUAGE = re.compile(r"\[\$-(?![0-9a-f]{0,2}09\]|en\b)", re.IGNORECASE)
_NAMES_OR_ERAS = re.compile(r"mmm|ddd|aaa|[bge]", re.IGNORECASE)
_LITERALS = re.compile(r'"[^"]*"|\[[^\]]*\]|\\.')
_SEPARATING_DOT = re.compile(rf"({_LITERALS.pattern})|\.(?!0)")


def format_code(id: int) -> str:
    """The code of a built-in format."""
    if id in _REGIONAL_DATES:
        return ISO
    return BUILTIN_FORMATS.get(id, "General").replace(")_(", ");_(")  # openpyxl's accounting format lacks its `;`.


def shown_number(stored: str, code: str, from_1904: bool) -> str | int | float:
    """A number that shows as itself stays a number."""
    number = _number(stored)
    if code in ("General", "@"):
        return number
    code = _supported(code)
    try:
        if code == ISO:
            moment = from_excel(float(stored), MAC_EPOCH if from_1904 else WINDOWS_EPOCH)
            if isinstance(moment, datetime) and moment.time() == time():
                return FormattedNumber(moment.date())
            return FormattedNumber(moment)
        text = str(format_value(number, code, date1904=from_1904)).strip()
    except (ValueError, ArithmeticError):  # Such as a date after the year 9999, which Excel shows as ####.
        return number
    return number if text == str(number) else FormattedNumber(text)


def shown_date(stored: str, code: str) -> str | int | float:
    """For the few programs that store a date as text."""
    serial = to_excel(from_ISO8601(stored))  # type: ignore[no-untyped-call]
    return shown_number(str(serial), code if is_date_format(code) else ISO, from_1904=False)


def _number(stored: str) -> int | float:
    if stored.lstrip("-").isdigit():
        return int(stored)
    number = float(f"{float(stored):.15g}")  # Spreadsheets show 15 digits, which hides the binary rounding.
    return int(number) if number.is_integer() and abs(number) < 1e15 else number


@lru_cache(maxsize=1024)
def _supported(code: str) -> str:
    """The format as `xlfmt` can show it: it knows only English dates, and drops the dots in `dd.mm.yyyy`."""
    if not is_date_format(code):
        return code
    if _OTHER_LANGUAGE.search(code) and _NAMES_OR_ERAS.search(_LITERALS.sub("", code)):
        return ISO
    return _SEPARATING_DOT.sub(lambda found: found[1] or r"\.", code)
