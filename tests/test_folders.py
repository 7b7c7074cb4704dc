"""A batch over files, and the columns and workbooks that a batch writes."""

import json
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import redraft
from redraft.inputs.rows import read_rows
from redraft.inputs.rows.output import write_output
from tests.batches import COMMAND, batch_id, output, products
from tests.test_output import batch_of

FOLDERS = ("batch", "job.toml", "in", "--out", "out/")


@pytest.fixture
def sources(batch_job, endpoint):
    Path("job.toml").write_text('task = "Shorten {{ name }}: {{ text }}"\nmax_rounds = 0\n[checks]\nmax_words = 3')
    for name, text in {"a.md": "Alpha.", "deep/b.txt": "Beta.", ".env": "KEY=1", ".git/HEAD": "ref"}.items():
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_text(text)
    endpoint.writer = lambda request: "Short alpha." if "a.md: Alpha." in request.text else "Beta is far too long."


def files(folder="out"):
    return {path.relative_to(folder).as_posix(): path.read_text() for path in Path(folder).rglob("*") if path.is_file()}


def test_a_folder_in_and_a_folder_out(sources, cli, endpoint, another_machine):
    done = cli(*FOLDERS)
    assert files() == {"a.md": "Short alpha.", "deep/b.txt": "Beta is far too long."}
    assert (done.exit_code, "deep/b.txt: max_words: has 5 words" in done.stderr) == (3, True)
    Path("in/deep/b.txt").write_text("Beta, changed.")
    cli(*FOLDERS)
    assert len(endpoint.requests) == 3
    folder = Path("out").absolute()
    with another_machine():
        assert cli("export", batch_id(done.stderr), "--out", folder).exit_code == 0
        assert cli("export", batch_id(done.stderr), "--out", "copy").exit_code == 0
        assert files("copy") == files(folder)


def test_a_glob_chooses_the_files_and_a_table_takes_the_results(sources, cli):
    assert cli("batch", "job.toml", "in/**/*.md", "--out", "out.csv").exit_code == 0
    assert [(row["name"], row["text"], row["draft"]) for row in output()] == [("a.md", "Alpha.", "Short alpha.")]


def test_a_job_that_does_not_use_the_text_edits_each_file_and_keeps_its_line_ends(sources, cli, endpoint):
    Path("job.toml").write_text('[checks]\nexcludes = "beta"')
    Path("in/a.md").write_bytes(b"One.\r\nTwo {{ name }}.\r\n")
    endpoint.editor = ["Gamma."]
    assert cli(*FOLDERS).exit_code == 0
    assert (Path("out/a.md").read_bytes(), files()["deep/b.txt"]) == (b"One.\r\nTwo {{ name }}.\r\n", "Gamma.")


def test_an_edited_output_is_not_replaced(sources, cli, endpoint):
    cli(*FOLDERS)
    Path("out/a.md").write_text("My own.")
    refused = cli(*FOLDERS, "--fresh")
    assert (refused.exit_code, len(endpoint.requests), files()["a.md"]) == (2, 2, "My own.")
    cli(*FOLDERS, "--force")
    assert files()["a.md"] == "Short alpha."


@pytest.mark.parametrize(
    ("rows", "out", "said"),
    [
        ("in", "in/out/", "is inside the input"),
        ("in", "in", "is inside the input"),
        ("in", "in/out.csv", "is inside the input"),
        ("in/*.md", "in", "is inside the input"),
        ("in", ".", "is inside the output"),
        ("in/*.rst", "out", "no file matches in/*.rst"),
        ("empty", "out", "there is no file in empty"),
        ("gone/", "out", "cannot read gone"),
        ("binary", "out", "logo.png is not a text file"),
        ("in", "job.toml/out", "is not a folder"),
    ],
)
def test_bad_places_are_one_message_before_any_call(sources, cli, endpoint, rows, out, said):
    for name in ("empty", "binary"):
        Path(name).mkdir()
    Path("binary/logo.png").write_bytes(b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)))
    done = cli("batch", "job.toml", rows, "--out", out)
    assert (done.exit_code, done.stderr.count("\n"), endpoint.requests) == (2, 1, [])
    assert said in done.stderr


def test_a_stored_name_cannot_lead_out_of_the_folder(tmp_path):
    batch = batch_of("text").model_copy(update={"is_folder": True})
    batch.rows[0].values = {"name": "../escaped"}
    with pytest.raises(redraft.InputError, match="leads out"):
        write_output(batch, tmp_path / "out")


def test_unmet_says_what_a_row_failed_and_why(batch_job, cli, endpoint):
    Path("job.toml").write_text(Path("job.toml").read_text() + "[checks]\nmax_words = 2")
    products("mug", "desk lamp", "pen")
    endpoint.editor, endpoint.judge = lambda request: request.draft, lambda request: "mug" in request.draft
    cli(*COMMAND)
    unmet = ["", "max_words: has 3 words; the limit is 2", "names pen: As scripted."]
    assert [row["unmet"] for row in output()] == unmet


def test_a_records_fields_become_columns_that_clash_with_no_other(batch_job, cli, endpoint):
    Path("job.toml").write_text('task = "Sell <{{ product }}>."\noutput = { type = "object" }')
    products("mug")
    endpoint.writer = [{"price": 3.5, "tags": ["a"], "product": "Mug", "score": 1}]
    cli("batch", "job.toml", "rows.csv", "--out", "out.jsonl")
    row = json.loads(Path("out.jsonl").read_text())
    expected = {"product": "mug", "price": 3.5, "tags": ["a"], "draft_product": "Mug", "draft_score": 1, "score": 10}
    assert {name: row[name] for name in expected} == expected


def test_a_workbook_keeps_text_as_text_and_is_known_elsewhere(batch_job, cli, endpoint, another_machine):
    products("007", "pen")
    endpoint.writer = lambda request: '=HYPERLINK("x")' if "007" in request.text else "{=1+1}"
    done = cli("batch", "job.toml", "rows.csv", "--out", "out.xlsx")
    book = Path("out.xlsx").absolute()
    header, *rows = openpyxl.load_workbook(book).active.iter_rows(max_col=3)
    assert [cell.value for cell in header] == ["product", "draft", "score"]
    assert [(cell.value, cell.data_type) for cell in rows[0]] == [("007", "s"), ('=HYPERLINK("x")', "s"), (10, "n")]
    assert rows[1][1].data_type == "s"
    with another_machine():
        assert cli("export", batch_id(done.stderr), "--out", book).exit_code == 0


@settings(max_examples=25)
@given(st.text(min_size=1) | st.sampled_from(["<r>a</r>", "_x000D_", "a\r\nb", " a ", "ab " * 30_000, "😀a" * 20_000]))
def test_any_text_comes_back_from_a_workbook(tmp_path_factory, text):
    out = tmp_path_factory.mktemp("book") / "out.xlsx"
    write_output(batch_of(text), out)
    assert read_rows(out).rows[0]["draft"] == text
