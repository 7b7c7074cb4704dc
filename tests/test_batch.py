"""Batches, from the command line and from Python."""

import json
import signal
from datetime import timedelta
from pathlib import Path

import pytest

import redraft
from redraft.client.locks import locked
from redraft.testing import Reply
from tests.batches import COMMAND, JOB, batch_id, output, product, products, stored, written
from tests.helpers import ROOT, eventually, with_client

pytestmark = pytest.mark.usefixtures("batch_job")


def test_the_output_keeps_the_rows_as_typed_and_a_bad_row_sinks_no_other(cli, endpoint):
    Path("rows.csv").write_text("Id,Product,Score\n007,{{ id }},-5\n008,mug,=1+1\n009,a,b,c\n010,,3\n011,mug,1.50\n")
    ran = cli(*COMMAND)
    rows = output()
    assert ran.exit_code == 1 and not ran.stdout
    assert list(rows[0])[:6] == ["Id", "Product", "Score", "draft", "redraft_score", "exit"]
    assert [(row["Id"], row["Score"], row["draft"], row["exit"]) for row in rows] == [
        ("007", "-5", "Buy {{ id }}.", "cleared_bar"),
        ("008", "'=1+1", "Buy mug.", "cleared_bar"),
        ("009", "b", "", "error"),
        ("010", "3", "", "error"),
        ("011", "1.50", "Buy mug.", "cleared_bar"),
    ]
    assert "line 4" in rows[2]["error"] and ran.stderr.index("line 5") < ran.stderr.index("Batch ")
    assert written(endpoint) == ["mug", "mug", "{{ id }}"] and rows[1]["run_id"] != rows[4]["run_id"]


def test_only_new_and_changed_rows_are_paid_for(cli, endpoint, home):
    products("a", "b", "c")
    cli(*COMMAND, "--limit", 2)
    assert written(endpoint) == ["a", "b"] and len(output()) == 2
    products("d", "b", "c", "a")
    assert cli(*COMMAND[:-1], "out.jsonl").exit_code == 0
    assert [json.loads(line)["draft"] for line in Path("out.jsonl").read_text().splitlines()] == [
        f"Buy {name}." for name in "dbca"
    ]
    (home / "records.db").unlink()  # Temporal is the truth.
    assert cli(*COMMAND).exit_code == 0 and written(endpoint) == list("abcd")
    cli(*COMMAND, "--fresh", "--limit", 1)
    cli(*COMMAND, "--limit", 1)
    assert written(endpoint) == list("abcdd")


def test_an_errored_row_goes_on_from_its_draft(cli, endpoint):
    products("a", "b")
    endpoint.judge = lambda request: Reply(status=400) if product(request) == "a" else True
    assert cli(*COMMAND).exit_code == 1
    assert [(row["exit"], row["draft"]) for row in output()] == [("error", "Buy a."), ("cleared_bar", "Buy b.")]
    endpoint.judge = [True]
    assert cli(*COMMAND).exit_code == 0
    assert written(endpoint) == ["a", "b"] and [row["calls"] for row in output()] == ["2", "2"]


def test_a_wrong_key_stops_the_batch_early(cli, endpoint):
    products(*range(200))
    endpoint.writer = lambda _: Reply(status=401)
    ran = cli(*COMMAND, "--concurrency", 2)
    assert ran.exit_code == 1 and "Stopped early" in ran.stderr and "401" in ran.stderr
    assert len(endpoint.requests) == 6 and len(output()) == 200


def test_the_budget_covers_the_whole_batch_across_commands(cli, endpoint):
    products(*range(6))
    usage = {"prompt_tokens": 90, "completion_tokens": 10, "total_tokens": 100}
    endpoint.writer = endpoint.judge = lambda _: Reply(usage=usage)
    for _ in range(2):
        ran = cli(*COMMAND, "--budget-tokens", 700)
        assert ran.exit_code == 3 and "budget is spent" in ran.stderr and len(endpoint.requests) == 7
    assert [row["exit"] for row in output()] == ["cleared_bar"] * 3 + ["budget"] + ["unfinished"] * 2
    assert cli(*COMMAND).exit_code == 0 and len(endpoint.requests) == 12


def test_a_job_s_own_budget_is_final(cli, endpoint):
    Path("job.toml").write_text(JOB + "[limits]\ntokens = 1")
    products("a")
    assert [cli(*COMMAND).exit_code for _ in range(2)] == [3, 3] and len(endpoint.requests) == 1


def test_after_a_kill_a_removed_row_costs_nothing_and_a_returning_one_goes_on(cli, endpoint, spawn):
    products("a", "b", "c")
    endpoint.judge = lambda request: Reply(delay=0 if product(request) == "a" else 60)
    process = spawn(*COMMAND, "--concurrency", 1)
    endpoint.wait_for(4)
    process.kill()
    id = batch_id(process.communicate()[1])
    assert [row.result.draft for row in redraft.load_batch(id).rows] == ["Buy a.", "Buy b.", None]
    assert not Path("out.csv").exists()
    endpoint.release()
    products("a", "c")
    assert cli("resume", id).exit_code == 0 and len(endpoint.requests) == 6
    eventually(lambda: not stored(id, " AND ExecutionStatus = 'Running'"))
    products("a", "b", "c")
    assert cli(*COMMAND).exit_code == 0 and written(endpoint) == ["a", "b", "c"]


def test_rows_left_for_absent_workers_can_be_taken_over(cli, endpoint, spawn):
    products("a", "b")
    process = spawn(*COMMAND, "--task-queue", "nobody")
    assert any("No worker is polling" in line for line in process.stderr)
    process.send_signal(signal.SIGINT)
    assert "To carry on, repeat the command" in process.stderr.read() and process.wait() == 130
    assert cli(*COMMAND).exit_code == 0 and written(endpoint) == ["a", "b"]


def test_a_batch_is_listed_shown_and_deleted_as_one(cli, endpoint):
    products("a", "b")
    endpoint.judge = lambda request: product(request) == "a" or "again" in request.draft
    id = batch_id(cli(*COMMAND).stderr)
    eventually(lambda: stored(id) == 2)
    listed = [run for run in redraft.list_runs(1000) if id in run.id]
    assert [(run.id, run.status, run.title) for run in listed] == [(id, "max_rounds", "2 rows: Sell <{{ product }}>.")]
    assert "1 cleared_bar, 1 max_rounds" in cli("show", id).stdout

    endpoint.editor = lambda _: "Buy b again."
    redraft.resume(output()[1]["run_id"], max_rounds=1)
    assert cli(*COMMAND).exit_code == 0 and output()[1]["draft"] == "Buy b again."

    assert redraft.delete(id) == [id]
    assert not stored(id) and redraft.load_batch(id) is None


def test_deleting_by_age_removes_the_copies_of_drafts(own_home):
    id = redraft.batch("job.toml", [{"product": "a"}]).id
    assert b"Buy a." in (own_home / "records.db").read_bytes()
    eventually(lambda: redraft.list_runs(status="cleared_bar") and not redraft.list_runs(status="unfinished"))
    assert redraft.delete(older_than=timedelta(days=1)) == []
    assert eventually(lambda: redraft.delete(older_than=timedelta(0))) == [id]
    assert b"Buy a." not in (own_home / "records.db").read_bytes()
    eventually(lambda: not with_client(lambda client: client.count_workflows()).count)


@pytest.mark.parametrize(
    ("job_text", "rows", "arguments", "message"),
    [
        (JOB, "sku,prodcut\n1,a", (), "no column 'product'. Did you mean 'prodcut'?"),
        (JOB, "product\na", ("--out", "./rows.csv"), "is also an input"),
        (JOB, "product\na", ("--out", "gone/out.csv"), "cannot write"),
        (JOB, "product\na", ("--out", "out.pdf"), "should end in"),
        (JOB, "product\na", ("--budget-usd", "1"), "is unknown: set it in REDRAFT_PRICES"),
        (JOB + "bars = 3", "product\na", (), "Did you mean 'bar'?"),
        ('task = "Sell."\nmusts = "short"', "product\na", (), "uses no column"),
    ],
)
def test_bad_input_is_refused_before_any_call(cli, endpoint, job_text, rows, arguments, message):
    Path("job.toml").write_text(job_text)
    Path("rows.csv").write_text(rows)
    ran = cli(*COMMAND, *arguments)
    assert (ran.exit_code, endpoint.requests) == (2, []) and message in ran.stderr
    assert Path("rows.csv").read_text() == rows


async def test_two_commands_do_not_work_on_one_batch():
    async with locked("busy"):
        with pytest.raises(redraft.InputError, match="another command"):
            await redraft.aio.batch("job.toml", [{"product": "a"}], id="busy")


def test_a_dry_run_shows_the_first_row_and_bounds_the_cost(cli, endpoint):
    products("a", "b")
    endpoint.judge = [False]
    assert "task: Sell <a>." in cli(*COMMAND, "--dry-run").stdout
    most = json.loads(cli(*COMMAND, "--dry-run", "--json").stdout)
    assert not endpoint.requests and not Path("out.csv").exists()
    usage = redraft.batch("job.toml", "rows.csv").usage
    assert most["calls"] == usage.calls == 8 and most["tokens"] > usage.budget_tokens and most["usd"] is None
    assert json.loads(cli(*COMMAND, "--dry-run", "--json").stdout)["calls"] == 0


def test_a_pasted_job_is_read_and_an_empty_cell_is_named(cli):
    Path("job.toml").write_text('```toml\ntask =\xa0"{{ a }}\xa0{{ b }}"\nmusts = "short"\n```', encoding="utf-8")
    Path("rows.csv").write_text("a,b\n1,2\n3,")
    ran = cli(*COMMAND, "--dry-run")
    assert "task: 1\xa02" in ran.stdout and "line 3: 'b' is empty" in ran.stderr


def test_the_example_is_ready_to_run(cli):
    folder = ROOT / "examples" / "batch"
    assert "\n20 rows.\n" in cli("batch", folder / "job.toml", folder / "products.csv", "--dry-run").stdout


async def test_python_takes_dicts_and_functions_that_read_other_columns(endpoint):
    def is_right(draft, variables):
        return draft == variables["expected"]

    rows, seen = ({"product": name, "expected": "Buy 1."} for name in (1, 2)), []
    job = {"task": "Sell <{{ product }}>.", "max_rounds": 0}
    batch = await redraft.aio.batch(job, rows, checks=is_right, on_progress=lambda now: seen.append(now.done))
    assert [(row.values["product"], row.result.passed) for row in batch.rows] == [(1, True), (2, False)]
    assert (batch.status, seen[0], seen[-1]) == (3, 0, 2)


def test_a_file_that_is_not_ours_is_replaced_only_by_force(cli, endpoint, another_machine):
    products("a")
    Path("out.csv").write_text("customer\nAda")
    refused = cli(*COMMAND)
    assert (refused.exit_code, endpoint.requests, Path("out.csv").read_text()) == (2, [], "customer\nAda")
    id = batch_id(cli(*COMMAND, "--force").stderr)
    out = Path("out.csv").resolve()
    with another_machine():
        assert cli("export", id, "--out", out).exit_code == 0
    out.write_bytes(out.read_bytes().replace(b"Buy a.", b"A colleague's words."))
    for command in (COMMAND, ("resume", id), ("export", id, "--out", out)):
        assert "--force" in cli(*command).stderr and output()[0]["draft"] == "A colleague's words."
    assert cli("resume", id, "--force").exit_code == 0 and output()[0]["draft"] == "Buy a."
