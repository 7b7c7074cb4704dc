"""Row files as people save them."""

import csv
import io
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft import InputError
from redraft.inputs.rows import read_rows
from redraft.inputs.rows.grids import read_delimited
from redraft.inputs.rows.objects import from_dicts

WANTED = ["sku", "product_name"]
EXPECTED = [{"sku": "007", "product_name": "café, crème\nbrûlée"}, {"sku": "008", "product_name": "thé"}]
CLEAN = 'sku,product_name\n007,"café, crème\nbrûlée"\n008,thé\n'
OBJECTS = ['{"sku": "007", "product_name": "café, crème\\nbrûlée"}', '{"SKU": "008", "Product Name": "thé"}']


@pytest.fixture
def read(tmp_path):
    def read(content, name="rows.csv", wanted=WANTED, **options):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_rows(tmp_path / name, wanted, **options)

    return read


@pytest.mark.parametrize(
    ("name", "content"),
    [
        *(("rows.csv", CLEAN.encode(encoding)) for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252")),
        *(("ROWS.CSV", CLEAN.replace("\n", end)) for end in ("\r\n", "\r")),
        ("rows.csv", 'sep=;\nsku;product_name\n007;"café, crème\nbrûlée"\n008;thé'),
        ("rows.csv", 'Stock, in May;;\n;;\n;SKU;Product Name\n;007;"café, crème\nbrûlée"\n;;\n;008;thé;;\n\n'),
        ("rows.csv", 'sku, product_name\n007, "café, crème\nbrûlée"\n008, thé'),
        ("rows.txt", CLEAN.replace(",", "\t").replace("\t ", ", ")),
        ("rows.jsonl", "\r\n\r\n".join(OBJECTS)),
        ("rows.csv", f"```csv\n{CLEAN}```\n"),
        ("rows.jsonl", "# Stock\n" + ",\n".join(OBJECTS)),
        ("rows.json", f"[{','.join(OBJECTS)}]"),
        ("rows.json", f"// Stock\n[{','.join(OBJECTS)}]"),
    ],
)
def test_every_form_gives_the_same_rows(read, name, content):
    table = read(content, name)
    assert [table.variables(row, WANTED) for row in table.rows] == EXPECTED and len(table.columns) == 2


@given(
    st.lists(st.lists(st.text('ab ,;"\t\n=0é', min_size=1).filter(str.strip), min_size=2, max_size=2), min_size=1),
    st.sampled_from(",;\t|"),
)
def test_cells_come_back_as_written(cells, separator):
    csv.writer(text := io.StringIO(), delimiter=separator).writerows([WANTED, *cells])
    assert [list(row.values()) for row in read_delimited("rows.csv", text.getvalue(), WANTED).rows] == cells


def test_one_column_keeps_its_commas_and_quotes(read):
    table = read('product\nmug, large\n"Best" lamp\n12" rule', wanted=["product"])
    assert [row["product"] for row in table.rows] == ["mug, large", '"Best" lamp', '12" rule']


def test_a_title_is_passed_over_without_wanted_names(read):
    assert read("Stock\n\na;b\n1;2\n3;4", wanted=[]).lines == [4, 5]


@pytest.mark.parametrize(
    ("encoding", "text"),
    [
        ("Windows-1250", "Żółta łódź"),
        ("Windows-1252", "Café crème"),
        ("Windows-1252", "£5"),
        ("Big5", "這是一個很好的產品"),
        ("Windows-1251", "чашка синяя"),
        ("Windows-1253", "Καλημέρα"),
        ("Windows-1255", "שלום עולם"),
        ("CP932", "こんにちは"),
    ],
)
def test_a_legacy_encoding_is_read_and_named(read, caplog, encoding, text):
    assert read(f"sku,product_name\n1,{text}\n".encode(encoding)).rows[0]["product_name"] == text
    assert f"read as {encoding}. If '{text}' is wrong" in caplog.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_needs_no_warning(read, caplog, encoding):
    assert read(CLEAN.encode(encoding)).rows == EXPECTED and not caplog.text


def test_json_as_python_writes_it(read):
    row = {"sku": 1, "price": float("nan"), "sizes": [float("-inf")]}
    expected = [{"sku": 1, "price": None, "sizes": ["-Infinity"]}]
    assert read(json.dumps(row), "rows.jsonl").rows == read(json.dumps([row]), "rows.json").rows == expected
    assert from_dicts([row]).rows == expected


def test_columns_get_names_of_their_own(read):
    table = read("sku,a,a,a_2,,column_5\n1,2,3,4,5,6")
    assert table.columns == ["sku", "a", "a_3", "a_2", "column_5_2", "column_5"]


def test_bad_rows_can_be_kept(read):
    table = read('{"sku": 1}\n{oops\n[1]\n{"sku": 2}', "rows.jsonl", keep_bad=True)
    assert (len(table.rows), [table.lines[index] for index in table.problems]) == (4, [2, 3])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("rows.csv", "", "has no rows"),
        ("rows.csv", "sku,product_name\n", "no rows below its header"),
        ("rows.csv", "sku,product_name\n1,a\n2,b,c", "line 3: it has 3 cells"),
        ("rows.csv", 'sku,product_name\n1,"a\n2,b', "line 2: .* does not close"),
        ("rows.csv", "sku,product_name,sku\n1,a,2", "more than one column named 'sku'"),
        ("rows.csv", "sku,produkt name\n1,a", "Did you mean 'produkt name'"),
        ("rows.xlsx", "sku\n1", "not a readable workbook"),
        ("rows.xls", "", "save it as .xlsx"),
    ],
)
def test_what_cannot_be_read_is_named(read, name, content, message):
    with pytest.raises(InputError, match=message):
        (table := read(content, name)).variables(table.rows[0], WANTED)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr("redraft.inputs.rows.table.MAX_ROWS", 3)
    with pytest.raises(InputError, match="more rows than the limit"):
        from_dicts({"n": n} for n in range(10**9))


def test_a_data_frame_s_empty_cell_is_empty():
    table = from_dicts([{"sku": 1, "product_name": float("nan")}])
    assert table.variables(table.rows[0], WANTED) == {"sku": "1", "product_name": ""}
