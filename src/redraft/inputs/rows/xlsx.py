"""The cells that an xlsx file stores, read as a stream so that empty ones cost nothing.

openpyxl builds every cell of a row up to its last, and its streaming mode tells neither merged cells nor a formula
without a value from an empty cell.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any
from xml.parsers import expat
from zipfile import ZipFile

from openpyxl.utils.cell import column_index_from_string, range_boundaries
from openpyxl.utils.escape import unescape

from redraft.inputs.rows.formats import format_code, shown_date, shown_number

LAST_ROW, LAST_COLUMN = 1_048_576, 16_384
CHUNK_BYTES = 1024 * 1024

_EMPTY_CELLS = re.compile(rb"(?:<c(?: [^<>/]*+)?(?:/>|>(?:<v ?/>|<v></v>)?</c>))++(</row>|<c r=)?")


class Uncalculated(str):
    """A formula that was saved without its value."""


@dataclass
class Sheet:
    rows: dict[int, dict[int, Any]] = field(default_factory=dict)
    """The cells that show something, by row and column, both from 1."""
    merged: list[tuple[Any, ...]] = field(default_factory=list)
    """The left, top, right and bottom of each range."""


@dataclass(slots=True)
class _Element:
    name: str
    parent: str
    attributes: dict[str, str]
    text: str = ""


class Workbook:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        main = dict(self._links("").values())["officeDocument"]
        links = self._links(main)
        present = set(archive.namelist())
        parts = {kind: part for kind, part in links.values() if part in present}
        self._strings = list(self._read_strings(parts["sharedStrings"])) if "sharedStrings" in parts else []
        self._formats = self._read_formats(parts["styles"]) if "styles" in parts else {}
        self._sheets: list[str] = []
        self._from_1904 = self._is_stale = False
        for element in self._elements(main):
            attributes = {name.rpartition(":")[2]: value for name, value in element.attributes.items()}
            if element.name == "sheet" and attributes.get("state", "visible") == "visible":
                self._sheets.append(links[attributes["id"]][1])
            self._from_1904 |= attributes.get("date1904") in ("1", "true")
            self._is_stale |= attributes.get("fullCalcOnLoad") in ("1", "true")

    def visible_sheets(self) -> Iterator[Sheet]:
        return map(self._read_sheet, self._sheets)

    def _read_sheet(self, part: str) -> Sheet:
        sheet, row, column = Sheet(), 0, 0
        cells: dict[int, Any] = {}
        text, formula = "", None
        for element in self._elements(part):
            if element.name == "v" or _is_text(element):
                text += element.text
            elif element.name == "f":
                formula = element.text
            elif element.name == "c":
                letters = element.attributes.get("r", "").rstrip("0123456789")
                column = column_index_from_string(letters) if letters else column + 1
                if (value := self._value(element.attributes, text, formula)) != "":
                    cells[column] = value
                text, formula = "", None
            elif element.name == "skip":
                column += int(element.attributes["cells"])
            elif element.name == "row":
                row = int(element.attributes.get("r", row + 1))
                if cells:
                    sheet.rows[row] = cells
                cells, column = {}, 0
            elif element.name == "mergeCell":
                sheet.merged.append(range_boundaries(element.attributes["ref"]))
            if row > LAST_ROW or column > LAST_COLUMN:
                raise ValueError("it has more rows or columns than a sheet can have")
        return sheet

    def _value(self, attributes: dict[str, str], text: str, formula: str | None) -> Any:
        kind = attributes.get("t", "n")
        # Programs that cannot calculate save no value, or else a 0 and a request to calculate on opening.
        has_no_value = (not text and kind != "str") or (text in ("", "0") and self._is_stale)
        if formula is not None and has_no_value:
            return Uncalculated(f"={formula}")
        if not text:
            return ""
        if kind == "n":
            code = self._formats.get(attributes.get("s", "0"), "General")
            return shown_number(text, code, self._from_1904)
        if kind == "d":
            return shown_date(text, self._formats.get(attributes.get("s", "0"), "General"))
        if kind == "b":
            return "TRUE" if text in ("1", "true") else "FALSE"
        return self._strings[int(text)] if kind == "s" else _unescaped(text)

    def _read_strings(self, part: str) -> Iterator[str]:
        text = ""
        for element in self._elements(part):
            if _is_text(element):
                text += element.text
            elif element.name == "si":
                yield _unescaped(text)
                text = ""

    def _read_formats(self, part: str) -> dict[str, str]:
        """The number format of each cell style."""
        custom, ids = {}, []
        for element in self._elements(part):
            if element.parent == "numFmts":
                custom[int(element.attributes["numFmtId"])] = element.attributes["formatCode"]
            elif element.parent == "cellXfs":
                ids.append(int(element.attributes.get("numFmtId", 0)))
        return {str(style): custom.get(id) or format_code(id) for style, id in enumerate(ids) if id}

    def _links(self, part: str) -> dict[str, tuple[str, str]]:
        """The kind and the path of each part that this one refers to, by ID."""
        folder, name = posixpath.split(part)
        links = {}
        for element in self._elements(posixpath.join(folder, "_rels", f"{name}.rels")):
            if element.name == "Relationship":
                link = element.attributes
                path = posixpath.normpath(posixpath.join(folder, link["Target"])).lstrip("/")
                links[link["Id"]] = posixpath.basename(link["Type"]), path
        return links

    def _elements(self, part: str) -> Iterator[_Element]:
        """Each element as it closes, so children come before their parent. No tree is kept."""
        opened, closed = [_Element("", "", {})], list[_Element]()

        def start(name: str, attributes: dict[str, str]) -> None:
            opened.append(_Element(name.rpartition(":")[2], opened[-1].name, attributes))

        def add_text(text: str) -> None:
            if opened[-1].name in ("v", "t", "f"):  # Value, text and formula. Elsewhere there is only indentation.
                opened[-1].text += text

        def refuse_doctype(*_: object) -> None:
            raise ValueError("it declares a document type, which the format forbids")

        parser = expat.ParserCreate()
        parser.buffer_text, parser.buffer_size = True, CHUNK_BYTES
        parser.StartElementHandler, parser.CharacterDataHandler = start, add_text
        parser.EndElementHandler = lambda _: closed.append(opened.pop())
        parser.StartDoctypeDeclHandler = refuse_doctype
        with self._archive.open(part) as file:
            while chunk := file.read(CHUNK_BYTES):
                parser.Parse(_EMPTY_CELLS.sub(_shortened, chunk))
                yield from closed
                closed.clear()
        parser.Parse(b"", True)
        yield from closed


def _shortened(run: re.Match[bytes]) -> bytes:
    """A run of empty cells matters only to a cell after it that has no address, and so is placed by counting."""
    if row_end_or_address := run[1]:
        return row_end_or_address
    has_addresses = b" r=" in run[0]
    return run[0] if has_addresses else b'<skip cells="%d"/>' % run[0].count(b"<c")


def _is_text(element: _Element) -> bool:
    return element.name == "t" and element.parent != "rPh"  # That holds a guide to pronunciation.


def _unescaped(text: str) -> str:
    """A character that XML cannot hold is stored as `_x000D_`, and an emoji sometimes as two such halves."""
    return unescape(text).encode("utf-16", "surrogatepass").decode("utf-16", "replace") if "_x" in text else text
