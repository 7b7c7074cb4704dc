"""Running a batch again: a row is known by its content, and nothing is paid for twice or lost."""

import json
import signal
from pathlib import Path

import pytest

import redraft
from redraft.testing import Reply
from tests.batches import COMMAND, JOB, batch_id, output, product, products, written

pytestmark = pytest.mark.usefixtures("batch_job")


def test_an_interrupted_fresh_batch_carries_on_and_a_finished_one_starts_afresh(cli, endpoint, spawn):
    products(*range(4))
    assert spawn(*COMMAND).wait(60) == 0
    endpoint.judge = lambda request: Reply(delay=60 if product(request) == "3" else 0)
    interrupted = spawn(*COMMAND, "--fresh", "--concurrency", 1)
    endpoint.wait_for(16)
    interrupted.send_signal(signal.SIGINT)
    assert interrupted.wait(30) == 130
    endpoint.release()
    assert cli(*COMMAND, "--fresh").exit_code == 0 and len(endpoint.requests) == 17
    assert cli(*COMMAND, "--fresh").exit_code == 0 and len(endpoint.requests) == 25


def test_a_limit_takes_no_row_from_a_finished_batch(cli, endpoint):
    products("a", "b", "c")
    id = batch_id(cli(*COMMAND).stderr)
    whole = output()
    products("a", "b", "c", "new")
    assert cli(*COMMAND, "--limit", 1).exit_code == 0 and output() == whole
    assert len(redraft.load_batch(id).rows) == 3 and len(endpoint.requests) == 6
    cli(*COMMAND, "--limit", 1, "--fresh")
    assert output()[1:] == whole[1:] and written(endpoint) == ["a", "a", "b", "c"]


def test_a_trial_of_an_edited_job_leaves_the_other_rows_as_they_were(cli, endpoint):
    products("a", "b", "b")
    cli(*COMMAND)
    whole = output()
    assert cli(*COMMAND, "--model", "other", "--limit", 1).exit_code == 0 and output()[1:] == whole[1:]
    assert cli(*COMMAND).exit_code == 0 and output() == whole and len(endpoint.requests) == 8


def test_resume_keeps_the_batchs_model_and_its_freshness(cli, endpoint, monkeypatch):
    products("a", "b", "c")
    halted = cli(*COMMAND, "--fresh", "--budget-tokens", 10).stderr
    assert "larger budget" in halted and len(endpoint.requests) == 1
    cli("resume", id := batch_id(halted))
    assert cli(*COMMAND, "--fresh").exit_code == 0 and len(endpoint.requests) == 6
    monkeypatch.setenv("REDRAFT_MODEL", "another-default")
    assert cli("resume", id).exit_code == 0 and len(endpoint.requests) == 6


def test_patience_counts_the_rounds_of_earlier_commands(cli, endpoint):
    Path("job.toml").write_text(JOB + "limits.patience = 3")
    products("a")
    endpoint.writer, endpoint.judge = [], [False]
    cli(*COMMAND, "--max-rounds", 2)
    cli(*COMMAND, "--max-rounds", 9)
    assert (output()[0]["exit"], output()[0]["rounds"]) == ("stalled", "4")


def test_a_call_with_other_settings_meets_no_idle_worker_of_the_last(endpoint, monkeypatch, caplog):
    products(*range(6))
    redraft.batch("job.toml", "rows.csv")
    monkeypatch.setenv("REDRAFT_MODEL", "another-default")
    assert redraft.batch("job.toml", "rows.csv").passed and "Unclaimed" not in caplog.text


def test_a_higher_cap_goes_on_from_the_failed_rows_best_drafts(cli, endpoint):
    products("a", "hard", "c")
    endpoint.editor = ["Buy hard, please.", "Buy hard now."]
    endpoint.judge = lambda request: product(request) != "hard" or "now" in request.draft
    assert cli(*COMMAND).exit_code == 3 and len(endpoint.requests) == 8
    assert cli(*COMMAND, "--max-rounds", 5).exit_code == 0
    assert [(request.role, request.draft) for request in endpoint.requests[8:]] == [
        ("editor", "Buy hard."),
        ("judge", "Buy hard now."),
    ]
    assert [(row["draft"], row["rounds"]) for row in output()][1] == ("Buy hard now.", "3")


def test_another_bar_pays_only_for_rows_that_are_below_it_and_have_rounds_left(cli, endpoint):
    Path("job.toml").write_text('task = "Sell <{{ product }}>."\nqualities = ["vivid"]\nmax_rounds = 1')
    products(3, 4, 5)
    endpoint.judge = lambda request: int(product(request))

    def exits_and_calls(*flags):
        before = len(endpoint.requests)
        cli(*COMMAND, *flags)
        return [row["exit"] for row in output()], len(endpoint.requests) - before

    assert exits_and_calls() == (["max_rounds", "cleared_bar", "cleared_bar"], 8)
    assert exits_and_calls("--bar", 6, "--budget-tokens", 1) == (["cleared_bar"] * 3, 0)
    assert exits_and_calls("--bar", 9) == (["max_rounds", "max_rounds", "cleared_bar"], 2)
    assert exits_and_calls() == (["max_rounds", "cleared_bar", "cleared_bar"], 0)


def test_a_higher_limit_goes_on_where_the_old_one_ended(cli, endpoint):
    products("a")
    Path("job.toml").write_text(JOB + "limits.tokens = 1")
    assert cli(*COMMAND).exit_code == 3
    Path("job.toml").write_text(JOB + "limits.tokens = 100_000")
    assert cli(*COMMAND).exit_code == 0 and [request.role for request in endpoint.requests] == ["writer", "judge"]


def test_an_edited_helper_makes_the_rows_new(cli, endpoint):
    Path("job.toml").write_text(JOB + 'checks.python = "checks.py:fine"')
    Path("checks.py").write_text("def fine(draft):\n    import helper\n    return helper.ANSWER")
    products("a")
    for answer, status in [(1, 0), (1, 0), (0, 3)]:
        Path("helper.py").write_text(f"ANSWER = {answer}")
        assert cli(*COMMAND).exit_code == status
    assert written(endpoint) == ["a", "a"]


def test_defaults_fill_missing_columns_and_empty_cells(cli, endpoint):
    job = 'task = "Sell <{{ product }}>. {{ tone }}, {{ place }}."\nmusts = "m"\n'
    Path("job.toml").write_text(job + 'variables = {tone = "Dry", place = "here"}')
    Path("rows.csv").write_text("product,tone\na,Warm\nb,")
    assert cli(*COMMAND, "--concurrency", 1).exit_code == 0
    first, second = endpoint.calls("writer")
    assert "Warm, here." in first.text and "Dry, here." in second.text

    endpoint.requests.clear()
    redraft.race(job="job.toml", rows="rows.csv", models="m", reference="r", judge="j", runs=1)
    assert sum("<b>. Dry, here." in request.text for request in endpoint.calls("writer")) == 2


def test_a_cheap_first_row_does_not_open_the_gates(cli, endpoint):
    products(*range(40))

    def usage(request):
        return Reply(usage={"prompt_tokens": 5 if product(request) == "0" else 1000, "completion_tokens": 1})

    endpoint.writer = endpoint.judge = usage
    batch = json.loads(cli(*COMMAND, "--budget-tokens", 2000, "--json").stdout)
    assert 2000 <= sum(row["result"]["usage"]["input_tokens"] for row in batch["rows"]) <= 3010


def test_rows_run_side_by_side_under_a_budget_that_has_room(cli, endpoint):
    products(*range(12))
    endpoint.judge = lambda request: Reply(delay=0.3)
    assert cli(*COMMAND, "--budget-tokens", 1_000_000).exit_code == 0 and endpoint.most_at_once > 1


def test_a_dry_run_counts_on_the_expensive_writer_for_every_round(cli, endpoint, monkeypatch):
    prices = {"big": {"input": 100, "output": 1000}, "small": {"input": 0.01, "output": 0.01}}
    monkeypatch.setenv("REDRAFT_PRICES", json.dumps(prices))
    models = 'models = {writer = "big", editor = "small", judge = "small"}\nparams.writer.max_tokens = 200\n'
    Path("job.toml").write_text(JOB.replace("max_rounds = 1", "max_rounds = 9\nfresh_after = 1") + models)
    products("a")
    usage = {"prompt_tokens": 100, "completion_tokens": 200}
    endpoint.writer, endpoint.judge = lambda _: Reply(usage=usage), [False]
    most = json.loads(cli(*COMMAND, "--dry-run", "--json").stdout)
    spent = redraft.batch("job.toml", "rows.csv").usage
    assert len(endpoint.calls("writer")) > 3 and spent.usd <= most["usd"] and spent.calls <= most["calls"]
