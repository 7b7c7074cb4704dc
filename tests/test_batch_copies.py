"""Batches of one job copy each other's equal rows, and never change them."""

import shutil
from pathlib import Path

import pytest

import redraft
from redraft.testing import Reply
from tests.batches import COMMAND, JOB, batch_id, hold, output, product, products, stored, written
from tests.helpers import eventually

pytestmark = pytest.mark.usefixtures("batch_job")

OTHER = ("batch", "job.toml", "other.csv", "--out", "other-out.csv")


def once_listed(id, rows):
    """Another batch finds this one in the cluster's list, which lags a moment behind."""
    eventually(lambda: stored(id) == rows and id in [run.id for run in redraft.list_runs(1000)])
    return id


def without_ids(batch):
    return [row.result.model_copy(update={"id": ""}) for row in batch.rows]


def test_a_renamed_folder_pays_nothing_and_has_every_result_whole(cli, endpoint, monkeypatch):
    Path("one").mkdir()
    monkeypatch.chdir("one")
    Path("job.toml").write_text(JOB + "limits.patience = 1\nlimits.tokens = 5000")
    products("passes", "stalls", "spends")
    costly = Reply(False, usage={"prompt_tokens": 9000})
    endpoint.judge = lambda request: {"passes": True, "stalls": False, "spends": costly}[product(request)]
    first = redraft.batch("job.toml", "rows.csv", out="out.csv", max_rounds=5)
    assert [row.result.exit for row in first.rows] == ["cleared_bar", "stalled", "budget"]
    once_listed(first.id, 3)
    paid = len(endpoint.requests)
    monkeypatch.chdir("..")
    shutil.move("one", "two")
    monkeypatch.chdir("two")
    second = redraft.batch("job.toml", "rows.csv", out="out.csv", max_rounds=5, limit=1, budget_tokens=1)
    assert without_ids(second) == without_ids(first) and len(endpoint.requests) == paid


def test_another_file_pays_only_for_its_new_rows_and_outlives_the_first_batch(cli, endpoint, another_machine):
    products("a", "b")
    first = once_listed(batch_id(cli(*COMMAND).stderr), 2)
    Path("other.csv").write_text("product\nb\nc\na")
    assert "2 finished" in cli(*OTHER, "--dry-run").stdout
    second = batch_id(cli(*OTHER).stderr)
    redraft.delete(first)
    with another_machine():
        assert [row.result.draft for row in redraft.load_batch(second).rows] == ["Buy b.", "Buy c.", "Buy a."]
    assert written(endpoint) == ["a", "b", "c"]


def test_a_copy_with_a_higher_bar_goes_on_alone(cli, endpoint):
    Path("job.toml").write_text('task = "Sell <{{ product }}>."\nqualities = ["vivid"]\nmax_rounds = 1')
    products("a")
    endpoint.judge = [4]
    first = redraft.batch("job.toml", "rows.csv")
    once_listed(first.id, 1)
    shutil.copy("rows.csv", "other.csv")
    assert cli(*OTHER, "--bar", 9.5).exit_code == 3 and output("other-out.csv")[0]["rounds"] == "2"
    assert redraft.load_batch(first.id) == first and written(endpoint) == ["a"]


def test_a_copy_of_an_open_row_starts_from_its_draft_and_leaves_it_running(cli, endpoint, spawn):
    products("a")
    endpoint.judge = hold("a")
    running = spawn(*COMMAND)
    once_listed(batch_id(next(line for line in running.stderr if "Batch" in line)), 1)
    endpoint.wait_for(2)
    endpoint.judge = [True]
    shutil.copy("rows.csv", "other.csv")
    assert cli(*OTHER).exit_code == 0 and running.poll() is None
    endpoint.release()
    assert running.wait(30) == 0 and written(endpoint) == ["a"]


def test_a_batch_with_an_id_of_its_own_copies_no_rows(endpoint):
    products("a")
    first = once_listed(redraft.batch("job.toml", "rows.csv").id, 1)
    redraft.batch("job.toml", "rows.csv", id=f"not-{first}")
    assert written(endpoint) == ["a", "a"]
