"""The files that we write: safe in a spreadsheet, readable again, and never in place of somebody's work."""

import csv
import io
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redraft.core.batch.result import BatchResult, BatchRow
from redraft.core.batch.table import BatchTable
from redraft.core.errors import InputError, RedraftError
from redraft.core.result import Result
from redraft.inputs.rows import output as outputs
from redraft.inputs.rows import read_rows
from redraft.inputs.rows.formulas import as_cell, from_cell
from redraft.inputs.rows.layout import Layout
from redraft.inputs.rows.output import write_output
from redraft.system.written import check_replaceable, is_sealed, sealed, write_file

EVERY_FORMAT = pytest.mark.parametrize("out", ["out.csv", "out.tsv", "out.jsonl"], indirect=True)


@pytest.fixture
def out(request, tmp_path):
    return tmp_path / getattr(request, "param", "out.csv")


def check_output(out, inputs, force=False, earlier=lambda: None):
    outputs.check_output(out, BatchTable(about=batch_of()), inputs, force, earlier)


def batch_of(*texts):
    rows = [
        BatchRow(line=2, values={"name": text}, result=Result(id="run", exit="cleared_bar", draft=text))
        for text in texts
    ]
    facts = {"id": "b", "title": "", "started": datetime.now(UTC), "job": {}, "bar": 8, "scale": 10, "criteria": []}
    return BatchResult(**facts, columns=["name"], rows=rows)


def names_in(out):
    return [row["name"] for row in read_rows(out, ["name"]).rows]


def append_to(out):
    out.write_bytes(edited := out.read_bytes() + b"a colleague's note\n")
    return edited


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "- a bullet", "'=1"])
def test_a_formula_stays_text(text):
    assert as_cell(text) == f"'{text}"


@pytest.mark.parametrize(
    "text", ["-5", "-1,5", "+4420", "-1e-3", "-15%", "-", "007", "a=b", "", "'tis", "a; b", "A\n===\n- b (c)\n---"]
)
def test_other_cells_stay_as_typed(text):
    assert as_cell(text) == text


@given(st.text("=+-@';\"\n\r\t 1a(|", max_size=12))
def test_the_guard_can_be_taken_off(text):
    assert from_cell(as_cell(text)) == text


def test_added_columns_never_take_a_name_in_use():
    names = Layout(batch_of().model_copy(update={"columns": ["Draft", "redraft_draft", "Run ID"]})).added
    assert (names["draft"], names["run_id"], names["score"]) == ("redraft_draft_2", "redraft_run_id", "score")


@pytest.mark.parametrize("separator", ",;")
def test_no_cell_is_a_formula_whichever_separator_a_spreadsheet_expects(out, separator):
    write_output(batch_of("Nice;=1+1;x", "Crème\n=1+1", "a\n@SUM(A1)", 'a;"=1+1";b', "a; +A1"), out)
    assert out.read_bytes().startswith(b"\xef\xbb\xbf")
    rows = csv.reader(io.StringIO(out.read_text("utf-8-sig")), delimiter=separator)
    assert not [cell for row in rows for cell in row if cell.strip().startswith(tuple("=+-@"))]


@EVERY_FORMAT
def test_our_output_is_the_next_input(out):
    texts = ["=1+1", "- crème\n- brûlée", "'=1", "'tis", "Nice;=1+1;x", "-5"]
    write_output(batch_of(*texts), out)
    assert names_in(out) == [row["draft"] for row in read_rows(out, ["draft"]).rows] == texts


def test_another_file_keeps_its_apostrophes(out):
    out.write_text("name,draft\n'=1+1,a\n")
    assert names_in(out) == ["'=1+1"]


@EVERY_FORMAT
def test_we_replace_our_own_file_until_somebody_changes_it(out):
    for text in ("first", "second"):
        check_output(out, [])
        write_output(batch_of(text), out)
    assert names_in(out) == ["second"]
    append_to(out)
    with pytest.raises(InputError, match="--force"):
        check_output(out, [], earlier=lambda: batch_of("second"))


def test_a_stranger_s_file_is_replaced_only_by_force_and_an_input_never(out):
    out.write_text("name\nAda\n")
    with pytest.raises(InputError, match="not written by redraft"):
        check_output(out, [], earlier=lambda: None)
    with pytest.raises(InputError, match="also an input"):
        check_output(out, [out], force=True)
    check_output(out, [], force=True)
    write_output(batch_of("new"), out, force=True)
    assert names_in(out) == ["new"]


def test_an_empty_file_may_be_replaced(out):
    out.touch()
    check_output(out, [])
    write_output(batch_of("new"), out)
    assert names_in(out) == ["new"]


@pytest.mark.parametrize("force", [False, True])
@pytest.mark.parametrize("existed", [False, True])
def test_a_file_that_changes_while_the_batch_runs_is_left_alone(out, force, existed):
    if existed:
        write_output(batch_of("first"), out)
    check_output(out, [], force)
    out.write_text("mine")
    with pytest.raises(RedraftError, match=r"changed in the meantime.*rows are kept"):
        write_output(batch_of("second"), out, force)
    assert {file.name: file.read_text() for file in out.parent.iterdir()} == {out.name: "mine"}


@EVERY_FORMAT
def test_an_export_is_ours_without_any_record(out, tmp_path, monkeypatch):
    write_output(batch_of("=é"), out)
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "new home"))
    with pytest.raises(InputError):
        check_output(out, [], earlier=lambda: batch_of("another batch"))
    check_output(out, [], earlier=lambda: batch_of("=é"))
    write_output(batch_of("second"), out)
    assert names_in(out) == ["second"]


def test_an_export_of_the_first_release_is_ours(out):
    out.write_bytes(
        "name,draft,score,exit,rounds,calls,input_tokens,output_tokens,usd,error,run_id\r\n"
        "'=é;=1,'=é;=1,,cleared_bar,0,0,0,0,0,,run\r\n"
        "-5,-5,,cleared_bar,0,0,0,0,0,,run\r\n".encode()
    )
    check_output(out, [], earlier=lambda: batch_of("=é;=1", "-5"))
    write_output(batch_of("second"), out)
    assert names_in(out) == ["second"]


def test_a_page_is_ours_by_its_seal(tmp_path, monkeypatch):
    page = tmp_path / "page.html"
    write_file(page, sealed("<html>é</html>\n"), recognise=is_sealed)
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "new home"))
    check_replaceable(page, recognise=is_sealed)
    original = page.read_bytes()
    for edited in (original.replace("é".encode(), b"e"), append_to(page), b"<html></html>"):
        page.write_bytes(edited)
        with pytest.raises(InputError, match="--force"):
            check_replaceable(page, recognise=is_sealed)
