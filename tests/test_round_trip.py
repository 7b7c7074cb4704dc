"""A batch's output that a colleague has edited."""

import csv
import shutil
from datetime import date
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import redraft
from redraft.inputs.rows import read_rows
from redraft.inputs.rows.formulas import as_cell, from_cell
from redraft.reviews.cells import ReturnedRow
from redraft.reviews.saving import is_same
from redraft.testing import Reply
from tests.batches import COMMAND, batch_id, output, product, products
from tests.helpers import eventually

JOB = 'task = "Sell <{{ product }}>."\nmax_rounds = 0\nfresh_after = 0\n[checks]\nmax_words = 3\n'
TEXT_JOB = redraft.Job(task="t", musts="m")


def edit(name="out.csv", drop=(), **changes):
    rows = [row | changes.get(row["product"], {}) for row in output(name)]
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        columns = [column for column in rows[0] if column not in drop]
        writer = csv.DictWriter(file, columns, extrasaction="ignore", delimiter=";")
        writer.writeheader()
        writer.writerows(reversed(rows))


def standing(name="out.csv"):
    return {row["product"]: (row["draft"], row["exit"], row["written_by"]) for row in read_rows(Path(name)).rows}


@pytest.fixture
def failed(batch_job, cli, endpoint):
    """The ID of a batch in which every row has failed."""
    Path("job.toml").write_text(JOB)
    products("mug", "lamp", "pen", "hat", "cup")
    endpoint.writer = lambda request: f"=Buy this fine {product(request)}."
    endpoint.editor = lambda request: f"Edited {product(request)}."
    return batch_id(cli(*COMMAND).stderr)


@pytest.fixture
def reviewed(failed, cli):
    edit(
        mug={"draft": "Buy mugs."},
        lamp={"accept": "Yes"},
        pen={"feedback": "Two words."},
        hat={"draft": "A hat for all seasons."},
    )
    shutil.copy("out.csv", "returned.csv")
    return cli("review", "out.csv")


REVIEWED = {
    "mug": ("Buy mugs.", "cleared_bar", "person"),
    "lamp": ("=Buy this fine lamp.", "accepted", "model"),
    "pen": ("Edited pen.", "cleared_bar", "model"),
    "hat": ("A hat for all seasons.", "max_rounds", "person"),
    "cup": ("=Buy this fine cup.", "max_rounds", "model"),
}


def test_the_list_shows_a_batch_as_its_review_has_left_it(failed, cli):
    def status():
        return next(each.status for each in redraft.list_runs(100) if each.id == failed)

    assert status() == "max_rounds"
    edit(**{name: {"accept": "yes"} for name in ("mug", "lamp", "pen", "hat", "cup")})
    cli("review", "out.csv")
    eventually(lambda: status() == "accepted")


def test_one_command_checks_corrections_and_acts_on_the_rest(reviewed, endpoint, failed, another_machine):
    assert (reviewed.exit_code, standing()) == (3, REVIEWED)
    assert "2 corrected, 1 accepted, 1 given feedback" in reviewed.stderr
    assert output()[3]["unmet"] == "max_words: has 5 words; the limit is 3"
    assert ["Two words." in request.text for request in endpoint.calls("editor")] == [True]
    assert Path("out.edited.csv").read_bytes() == Path("returned.csv").read_bytes()
    with another_machine():
        assert [row.result.by_person for row in redraft.load_batch(failed).rows] == [True, False, False, True, False]


def test_the_same_file_twice_does_nothing_twice(reviewed, cli, endpoint):
    again = cli("review", "returned.csv", "--out", "again.csv")
    assert "0 corrected, 0 accepted, 0 given feedback" in again.stderr
    assert ("Not taken" in again.stderr, len(endpoint.requests), standing("again.csv")) == (False, 6, REVIEWED)


@pytest.mark.parametrize("flags", [[], ["--max-rounds", 3], ["--fresh"], ["--model", "another"], ["--bar", 9]])
def test_later_runs_of_the_batch_keep_them(reviewed, cli, flags):
    for _ in range(2):
        assert cli(*COMMAND, *flags).exit_code == 3
        now = standing()
        assert [now[name] for name in ("mug", "lamp", "hat")] == [REVIEWED[name] for name in ("mug", "lamp", "hat")]


def test_under_a_changed_job_a_correction_is_checked_again_and_not_edited(reviewed, cli, endpoint):
    Path("job.toml").write_text(
        JOB.replace("Sell", "Now: Sell").replace("= 3", "= 5").replace("rounds = 0", "rounds = 2") + 'excludes = "mugs"'
    )
    cli(*COMMAND)
    now = standing()
    assert (now["mug"], now["hat"][1]) == (("Buy mugs.", "max_rounds", "person"), "cleared_bar")
    assert now["lamp"][1] == "cleared_bar"  # It was accepted for another task.
    assert len(endpoint.calls("editor")) == 1


def test_a_correction_is_not_carried_to_a_row_that_asks_for_something_else(reviewed, cli):
    Path("job.toml").write_text(JOB.replace(">.", ">. In {{ language }}."))
    cli(*COMMAND, "--var", "language=French")
    assert {author for _, _, author in standing().values()} == {"model"}


def test_a_file_from_before_the_job_changed_still_brings_its_corrections(failed, cli, endpoint):
    shutil.copy("out.csv", "old.csv")
    endpoint.writer = lambda request: "A wholly new long draft."
    cli(*COMMAND, "--fresh")
    edit("old.csv", mug={"draft": "Buy mugs.", "accept": "x"}, lamp={"accept": "x"})
    done = cli("review", "old.csv", "--out", "out.csv")
    assert (standing()["mug"], standing()["lamp"][1]) == (("Buy mugs.", "accepted", "person"), "max_rounds")
    assert "which you have not seen" in done.stderr


@pytest.mark.parametrize("drop", [(), ("rounds", "score")])
def test_a_stale_file_undoes_nobodys_work(failed, cli, drop):
    shutil.copy("out.csv", "second.csv")
    edit(mug={"draft": "Buy mugs."}, lamp={"draft": "Buy lamps."})
    cli("review", "out.csv")
    edit("second.csv", drop, lamp={"accept": "yes"}, pen={"draft": "Buy pens."})
    before = Path("second.csv").read_bytes()
    done = cli("review", "second.csv")
    assert ("1 row could not be taken" in done.stderr, Path("second.csv").read_bytes()) == (True, before)
    cli(*COMMAND)
    assert [standing()[name][:2] for name in ("mug", "lamp", "pen")] == [
        (f"Buy {name}s.", "cleared_bar") for name in ("mug", "lamp", "pen")
    ]


def test_what_is_ambiguous_is_named_and_the_rest_is_taken(failed, cli, endpoint):
    edit(mug={"accept": "maybe"}, lamp={"accept": "yes", "feedback": "No."}, pen={"draft": ""}, hat={"accept": "TRUE"})
    done = cli("review", "out.csv")
    for said in (
        "line 6: `accept` should be yes",
        "line 5: it is both",
        "line 4: its draft has been emptied",
        "1 accepted",
    ):
        assert said in done.stderr
    assert len(endpoint.requests) == 5


def test_a_batch_points_to_review_and_a_dry_run_changes_nothing(failed, cli):
    edit(mug={"draft": "Buy mugs."})
    assert "redraft review out.csv" in cli(*COMMAND).stderr
    assert "Would be taken: 1 corrected" in cli("review", "out.csv", "--dry-run").stderr
    assert not any(row.result.by_person for row in redraft.load_batch(failed).rows)
    assert "not a batch's output" in cli("review", "rows.csv").stderr


def test_a_records_columns_are_corrected_in_a_workbook(batch_job, cli, endpoint):
    schema = "{ properties = { price = { type = 'number', minimum = 1 } } , type = 'object' }"
    Path("job.toml").write_text(f'task = "Sell <{{{{ product }}}}>."\nmax_rounds = 0\noutput = {schema}')
    products("mug", "pen")
    endpoint.writer = lambda request: {"sku": "007", "price": 0.0, "sold": True}
    cli("batch", "job.toml", "rows.csv", "--out", "out.xlsx")
    book = openpyxl.load_workbook("out.xlsx")
    book.active["B2"] = 4.5
    book.save("out.xlsx")
    assert "1 corrected" in cli("review", "out.xlsx").stderr
    rows = read_rows(Path("out.xlsx")).rows
    assert [(row["sku"], row["price"], row["exit"]) for row in rows] == [
        ("007", 4.5, "cleared_bar"),
        ("007", 0, "max_rounds"),
    ]


def test_a_column_of_the_users_own_is_not_feedback(batch_job, cli, endpoint):
    Path("rows.csv").write_text("product,feedback,accept\nmug,Too dear.,yes")
    cli(*COMMAND)
    assert "0 corrected, 0 accepted, 0 given feedback" in cli("review", "out.csv").stderr
    assert not Path("out.edited.csv").exists()


def test_a_batch_under_review_passes_once_a_person_has_accepted_every_row(batch_job, cli, endpoint):
    Path("job.toml").write_text("review = true\n" + JOB)
    products("mug", "pen")
    assert cli(*COMMAND).exit_code == 3
    edit(mug={"accept": "y"}, pen={"accept": "y", "draft": "Buy pens."})
    assert (cli("review", "out.csv").exit_code, cli(*COMMAND).exit_code, len(endpoint.requests)) == (0, 0, 2)


def test_a_review_that_was_killed_carries_on(failed, cli, spawn, endpoint):
    edit(mug={"draft": "Buy mugs."}, pen={"feedback": "Two words."})
    endpoint.editor = [Reply(delay=120), "Buy pens."]
    first = spawn("review", "out.csv")
    endpoint.wait_for(6)
    first.kill()
    assert "Not taken" not in cli("review", "out.csv").stderr
    assert [standing()[name][0] for name in ("mug", "pen")] == ["Buy mugs.", "Buy pens."]
    assert len(endpoint.calls("editor")) == 2


def test_a_correction_that_the_judge_never_scored_outlives_a_change_of_judge(failed, cli, endpoint):
    Path("job.toml").write_text('musts = "sells"\n' + JOB)
    cli(*COMMAND)
    edit(mug={"draft": "Buy mugs."})
    endpoint.judge = [Reply(status=401), True]
    cli("review", "out.csv")
    cli(*COMMAND, "--judge", "another")
    assert standing()["mug"] == ("Buy mugs.", "cleared_bar", "person")


def test_an_accepted_row_is_later_corrected_against_the_new_checks(reviewed, cli):
    Path("job.toml").write_text(JOB + 'excludes = "cheap"')
    cli(*COMMAND)
    edit(lamp={"draft": "Cheap lamp."})
    assert 'does not pass: out.csv, line 5: excludes: must not contain "cheap"' in cli("review", "out.csv").stderr


def test_a_trial_does_not_let_an_acceptance_outlive_its_task(reviewed, cli):
    Path("job.toml").write_text(JOB.replace("Sell", "In French: Sell"))
    cli(*COMMAND, "--limit", 1)
    cli(*COMMAND)
    assert (standing()["lamp"][1], standing()["hat"]) == ("max_rounds", REVIEWED["hat"])


def test_an_old_file_is_taken_once_and_other_feedback_is_not_taken_for_a_repeat(failed, cli, endpoint):
    shutil.copy("out.csv", "first.csv")
    cli(*COMMAND, "--fresh")
    endpoint.editor = lambda request: request.draft
    for feedback, edits in [("Do not make it shorter", 1), ("Do not make it shorter", 1), ("make it shorter", 2)]:
        shutil.copy("first.csv", "old.csv")
        edit("old.csv", mug={"draft": "Buy my fine mugs.", "feedback": feedback})
        cli("review", "old.csv", "--out", "out.csv")
        assert len(endpoint.calls("editor")) == edits


def test_a_dry_run_lists_each_change_and_names_what_is_not_taken(failed, cli):
    edit(mug={"draft": "Buy mugs.", "product": "teapot"}, pen={"accept": "x"})
    done = cli("review", "out.csv", "--dry-run")
    assert done.stdout == 'out.csv, line 4: accept\nout.csv, line 6: "=Buy this fine mug." becomes "Buy mugs."\n'
    assert "typed under 'product' is not taken" in done.stderr


def returned(cell, is_from_workbook=False):
    return ReturnedRow("here", "id", 1, cell, {}, "", "", {}, is_from_workbook)


@pytest.mark.parametrize(
    ("written", "typed"),
    [
        ("2134", "02134"),
        ("447700900123", "+447700900123"),
        ("1.1", "1.10"),
        ("00123", "0123"),
        ("4111111111111111", "4111111111111112"),
        ("2026-05-01", "5/2/2026"),
        ("Is it?", "Is it??"),
        ("$5", "$5.50"),
        ("1/2", "1/3"),
    ],
)
def test_a_small_change_is_a_correction(written, typed):
    assert returned(typed).correction(TEXT_JOB, written) == typed


@pytest.mark.parametrize(
    ("written", "saved"),
    [
        ("007", "7"),
        ("+44", "44"),
        ("1.50", "1,5"),
        ("447700900123", "4.47701E+11"),
        ("4111111111111119", "4111111111111110"),
        ("2026-05-01", "5/1/2026"),
        ("true", "WAHR"),
        ("1/2", "01/02/27"),
        ("1/2", "2-Jan"),
        ("15%", "15.00%"),
        ("$5", "$5.00"),
        ("12:00", "12:00:00 PM"),
        ("1,234", "1234"),
    ],
)
def test_what_a_spreadsheet_makes_of_a_cell_is_a_correction_only_in_a_workbooks_text(written, saved):
    row = returned(saved)
    assert (row.correction(TEXT_JOB, written), len(row.doubts)) == (None, 1)
    assert returned(saved, is_from_workbook=True).correction(TEXT_JOB, written) == saved


@pytest.mark.parametrize(
    ("written", "value", "code", "correction"),
    [
        ("15%", 0.15, "0.00%", None),
        ("$5", 5, '"$"#,##0.00', None),
        ("1/2", date(2027, 1, 2), "mm-dd-yy", None),
        ("15%", 0.2, "0%", "20%"),
    ],
)
def test_a_csv_file_saved_as_a_workbook_has_only_real_corrections(tmp_path, written, value, code, correction):
    book = openpyxl.Workbook()
    book.active.append(["draft"])
    book.active.cell(2, 1, value).number_format = code
    book.save(tmp_path / "saved.xlsx")
    cell = read_rows(tmp_path / "saved.xlsx").rows[0]["draft"]
    assert returned(cell, is_from_workbook=True).correction(TEXT_JOB, written) == correction


def test_a_long_text_outlives_a_workbook_saved_as_csv_and_is_not_taken_when_cut(tmp_path):
    (tmp_path / "saved.csv").write_text("draft,draft (continued 1),exit\nfirst ,second,max_rounds")
    assert read_rows(tmp_path / "saved.csv").rows == [{"draft": "first second", "exit": "max_rounds"}]
    with pytest.raises(redraft.InputError, match="cut"):
        returned("x" * 32_767, is_from_workbook=True).correction(TEXT_JOB, "x" * 40_000)


def test_characters_that_a_legacy_encoding_lost_are_no_correction():
    with pytest.raises(redraft.InputError, match="UTF-8"):
        returned("?\u00f3d? caf\u00e9").correction(TEXT_JOB, "\u0141\u00f3d\u017a caf\u00e9")


@given(
    st.recursive(st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(), st.lists)
)
def test_a_cell_that_nobody_touched_holds_its_value(value):
    assert is_same(from_cell(as_cell(value)), value)
