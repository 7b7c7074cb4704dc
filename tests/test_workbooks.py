"""A cell reads as its spreadsheet shows it."""

import io
import tracemalloc
from datetime import date, datetime, time, timedelta
from zipfile import ZIP_DEFLATED, ZipFile

import openpyxl
import pytest
from openpyxl.styles.numbers import BUILTIN_FORMATS
from openpyxl.utils.datetime import MAC_EPOCH

from redraft import InputError
from redraft.inputs.rows import read_rows

MAY_DAY = date(2026, 5, 1)
SHEET = "xl/worksheets/sheet1.xml"


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


@pytest.fixture
def read(tmp_path):
    def read(book, wanted=("a",), change=lambda parts: None, **options):
        """`change` edits the XML of the file's parts, to get what other programs write."""
        book.save(saved := io.BytesIO())
        with ZipFile(saved) as archive:
            parts = {name: archive.read(name).decode() for name in archive.namelist()}
        change(parts)
        with ZipFile(tmp_path / "rows.xlsx", "w", ZIP_DEFLATED) as archive:
            for name, xml in parts.items():
                archive.writestr(name, xml)
        return read_rows(tmp_path / "rows.xlsx", wanted, **options)

    return read


def replace(old, new, part=SHEET):
    def change(parts):
        assert old in parts[part]
        parts[part] = parts[part].replace(old, new)

    return change


def with_rows(xml):
    return replace("</sheetData>", f"{xml}</sheetData>")


@pytest.mark.parametrize(
    ("value", "code", "shown"),
    [
        (3, "General", 3),
        (3, "0", 3),
        (0.1 + 0.2, "General", 0.3),
        (True, "General", "TRUE"),
        ("#N/A", "General", "#N/A"),
        (7, "000", "007"),
        (2.5, "0", "3"),
        (0.1235, "0.0%", "12.4%"),
        (1234.5, "#,##0.00", "1,234.50"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (1234.5, r"#,##0.00\ [$€-407]", "1,234.50 €"),
        (-1234.5, "[$£-809]#,##0.00_);[Red]([$£-809]#,##0.00)", "(£1,234.50)"),
        (-5, BUILTIN_FORMATS[44], "$(5.00)"),
        (5551234567, "[<=9999999]###-####;(###) ###-####", "(555) 123-4567"),
        (1.5, "# ?/?", "1 1/2"),
        (3, '0 "kg"', "3 kg"),
        (MAY_DAY, "d mmmm yyyy", "1 May 2026"),
        (MAY_DAY, "[$-409]mmm-yy;@", "May-26"),
        (MAY_DAY, "dd.mm.yyyy", "01.05.2026"),
        (MAY_DAY, 'yyyy"年"m"月"d"日"', "2026年5月1日"),
        (time(14, 24), "h:mm AM/PM", "2:24 PM"),
        (timedelta(hours=36), "[h]:mm", "36:00"),
        (timedelta(seconds=90.7), "mm:ss.0", "01:30.7"),
        # These depend on the reader's computer, or on another language's calendar.
        (MAY_DAY, "mm-dd-yy", "2026-05-01"),
        (datetime(2026, 5, 1, 9, 30), "m/d/yy h:mm", "2026-05-01 09:30:00"),
        (MAY_DAY, "[$-F800]dddd, mmmm dd, yyyy", "2026-05-01"),
        (MAY_DAY, '[$-411]ggge"年"m"月"d"日"', "2026-05-01"),
        (1e12, "yyyy-mm-dd", 10**12),
    ],
)
def test_a_cell_reads_as_it_is_shown(read, value, code, shown):
    book = book_of(["a"], [value])
    book.active["A2"].number_format = code
    assert read(book).rows == [{"a": shown}]


@pytest.mark.parametrize("setting", [{"epoch": MAC_EPOCH}, {"iso_dates": True}])
def test_dates_in_other_systems(read, setting):
    book = book_of(["a", "b"], [MAY_DAY, datetime(2026, 5, 1)])
    for name, value in setting.items():
        setattr(book, name, value)
    assert read(book).rows == [{"a": "2026-05-01", "b": "2026-05-01"}]


def test_the_table_is_found_among_sheets_and_titles(read):
    book = book_of(["About this file"])
    for state, value in (("hidden", 1), ("visible", 2)):
        sheet = book.create_sheet()
        sheet.sheet_state = state
        for row in (["Stock"], [], [None, "A", "b"], [None, value, "mug"]):
            sheet.append(row)
    table = read(book)
    assert (table.rows, table.lines) == ([{"A": 2, "b": "mug"}], [4])


def test_styles_are_found_wherever_they_are(read):
    def move(parts):
        parts["looks.xml"] = parts.pop("xl/styles.xml")
        replace('"styles.xml"', '"../looks.xml"', "xl/_rels/workbook.xml.rels")(parts)

    book = book_of(["a"], [0.15])
    book.active["A2"].number_format = "0%"
    assert read(book, change=move).rows == [{"a": "15%"}]


def test_text_comes_without_its_escapes_and_reading_guides(read):
    runs = "<r><t>東</t></r>\n <r><t>京_x000A__x005F_x0041__xD83D__xDE00_</t></r><rPh><t>トウキョウ</t></rPh>"
    table = read(book_of(["a"]), change=with_rows(f'<row><c t="inlineStr"><is>{runs}</is></c></row>'))
    assert table.rows == [{"a": "東京\n_x0041_😀"}]


def test_a_merged_cell_counts_wherever_it_shows(read):
    book = book_of(["Stock"], ["a", "b", "c"], ["mugs", 1, 2], [None, "n/a"], ["Lamps"], ["desk", 3, 4])
    for cells in ("A1:C1", "A3:A4", "B4:C4", "A5:C5"):
        book.active.merge_cells(cells)
    rows = [list(row.values()) for row in read(book, wanted=()).rows]
    assert rows == [["mugs", 1, 2], ["mugs", "n/a", "n/a"], ["Lamps", "", ""], ["desk", 3, 4]]


def test_a_formula_needs_a_saved_value_only_where_it_is_used(read):
    rows = (
        '<row><c><f>1+1</f><v>2</v></c><c><f>A2*2</f><v/></c></row><row><c t="str"><f>"x"</f><v>x</v></c></row>'
        "<row><c><f>1+2</f></c></row><row><c><f>1+3</f><v>0</v></c></row>"
    )
    table = read(book_of(["a", "b"]), change=with_rows(rows), keep_bad=True)
    assert table.rows[:2] == [{"a": 2, "b": "=A2*2"}, {"a": "x", "b": ""}]
    assert list(table.problems) == [2, 3] and "=1+2 in 'a' has no saved value" in table.problems[2]


def test_a_calculated_zero_is_a_value(read):
    def as_excel_saves(parts):
        with_rows("<row><c><f>1-1</f><v>0</v></c></row>")(parts)
        replace('fullCalcOnLoad="1"', "", "xl/workbook.xml")(parts)

    assert read(book_of(["a"]), change=as_excel_saves).rows == [{"a": 0}]


def test_a_far_note_adds_one_column(read):
    book = book_of(["a"], *([n] for n in range(200)))
    book.active["XFD2"] = "note"
    table = read(book)
    assert table.columns == ["a", "column_16384"] and table.rows[0] == {"a": 0, "column_16384": "note"}


def test_empty_cells_take_no_memory(read, tmp_path):
    rows = "<row><c/><c><v>1</v></c></row>" + f"<row>{'<c/>' * 16_000}</row>" * 200
    assert read(book_of(["a", "b"]), change=with_rows(rows)).rows == [{"a": "", "b": 1}]
    tracemalloc.start()
    read_rows(tmp_path / "rows.xlsx", ["a"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 20 * 1024**2


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (with_rows(f"<row>{'<c/>' * 20_000}<c><v>1</v></c></row>"), "more rows or columns"),
        (replace("<worksheet", '<!DOCTYPE a [<!ENTITY b "c">]><worksheet'), "document type"),
        (replace("</worksheet>", ""), "not a readable workbook"),
    ],
)
def test_a_damaged_workbook_is_named(read, change, message):
    with pytest.raises(InputError, match=message):
        read(book_of(["a"], [1]), change=change)
