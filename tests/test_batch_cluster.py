"""A batch lives on the cluster: it outlasts its command, and any machine knows it by its ID."""

import json
from collections import Counter
from pathlib import Path

import pytest
from temporalio.worker import Replayer

import redraft
from redraft.embedded.temporal import DYNAMIC_CONFIG
from redraft.system.threads import blocking
from redraft.workflows import WORKFLOWS
from tests.batches import COMMAND, batch_id, hold, output, product, products, stored, written
from tests.helpers import eventually, executions_of, history_of, with_client

pytestmark = pytest.mark.usefixtures("batch_job")


def test_standing_workers_finish_a_killed_commands_batch_and_another_machine_exports_it(
    cli, endpoint, spawn, another_machine
):
    names = [f"{number:02}" for number in range(20)]
    products(*names)
    endpoint.judge = hold("02", "03")
    spawn("worker", "--task-queue", "night")
    command = spawn(*COMMAND, "--task-queue", "night", "--concurrency", 2)
    endpoint.wait_for(8)
    command.kill()
    id = batch_id(command.communicate()[1])
    endpoint.release()

    with another_machine():
        eventually(lambda: (id, "cleared_bar") in [(run.id, run.status) for run in redraft.list_runs()], 60)
        assert cli("export", id, "--out", "here.csv").exit_code == 0
        assert [(row["product"], row["draft"]) for row in output("here.csv")] == [(n, f"Buy {n}.") for n in names]
        assert "20 rows: 20 cleared_bar" in cli("show", id).stdout
        assert cli("report", id, "--out", "page.html").exit_code == 0 and "Buy 19." in Path("page.html").read_text()
        assert cli("resume", id).exit_code == 0
    assert cli(*COMMAND, "--task-queue", "night").exit_code == 0 and len(endpoint.requests) == 40


def test_a_detached_batch_needs_no_worker_to_be_handed_over(cli, endpoint, spawn, another_machine):
    products("a", "b")
    assert "needs standing workers" in cli(*COMMAND, "--detach").stderr
    id = cli("batch", "job.toml", "rows.csv", "--task-queue", "later", "--detach").stdout.strip()
    Path("rows.csv").unlink()
    with another_machine():
        assert [row.values["product"] for row in redraft.show(id).rows] == ["a", "b"] and not endpoint.requests
        spawn("worker", "--task-queue", "later")
        assert cli("resume", id, "--out", "out.csv").exit_code == 0 and len(output()) == 2
    assert len(executions_of(id)) == 1


def test_another_machine_takes_over_a_hosted_batch_unless_it_lacks_the_code(cli, endpoint, spawn, another_machine):
    products("a", "b", "c")
    endpoint.judge = hold("b")
    command = spawn(*COMMAND, "--concurrency", 1)
    endpoint.wait_for(4)
    command.kill()
    id = batch_id(command.communicate()[1])
    endpoint.release()
    coded = redraft.batch("job.toml", [{"product": "x"}], checks=lambda draft: 1 / 0).id
    with another_machine():
        assert redraft.resume(id, out="out.csv").passed and len(output()) == 3
        assert "is gone" in cli("resume", coded).stderr
        assert redraft.resume(coded, checks=lambda draft: True).passed
    assert written(endpoint) == ["a", "b", "c", "x"]


@pytest.mark.parametrize("how", ["command", "command with no worker", "cancel", "update"])
def test_a_stopped_batch_keeps_its_drafts_and_goes_on_when_resumed(cli, endpoint, spawn, how):
    products(*"abcde")
    endpoint.judge = hold("b", "c")
    command = spawn(*COMMAND, "--concurrency", 2)
    id = batch_id(next(line for line in command.stderr if "Batch" in line))
    endpoint.wait_for(6)
    if how == "command with no worker":
        command.kill()
    if how == "cancel":
        with_client(lambda client: client.get_workflow_handle(id).cancel())
    elif how == "update":
        with_client(lambda client: client.get_workflow_handle(id).execute_update("stop"))
    else:
        assert "a person stopped the batch" in cli("stop", id).stderr
    assert command.wait(60) == (-9 if how == "command with no worker" else 3)
    rows = [(row.result.exit, row.result.draft) for row in redraft.load_batch(id).rows]
    assert rows == [("cleared_bar", "Buy a."), (None, "Buy b."), (None, "Buy c."), (None, None), (None, None)]
    assert "is not running" in cli("stop", id).stderr
    endpoint.release()
    assert cli("resume", id).exit_code == 0 and written(endpoint) == list("abcde")


def test_stop_ends_the_rows_that_an_earlier_command_left_open(cli, endpoint, spawn):
    products(*"abcd")
    endpoint.judge = hold(*"abcd")
    spawn("worker", "--task-queue", "narrowing")
    detached = (*COMMAND, "--task-queue", "narrowing", "--detach")
    id = cli(*detached).stdout.strip()
    endpoint.wait_for(8)
    cli(*detached, "--concurrency", 2)
    assert [row.result.draft for row in redraft.stop(id).rows] == [f"Buy {name}." for name in "abcd"]
    eventually(lambda: stored(id) == 4 and not stored(id, " AND ExecutionStatus = 'Running'"))


def test_a_row_that_a_person_stopped_stays_stopped(cli, endpoint, spawn):
    products("a", "b")
    endpoint.judge = hold("a")
    command = spawn(*COMMAND)
    id = batch_id(next(line for line in command.stderr if "Batch" in line))
    endpoint.wait_for(4)
    redraft.stop(redraft.load_batch(id).rows[0].result.id)
    assert command.wait(60) == cli(*COMMAND).exit_code == 3 and output()[0]["exit"] == "stopped"


@pytest.fixture
def short_histories(monkeypatch, request):
    monkeypatch.setitem(DYNAMIC_CONFIG, "limit.historyCount.suggestContinueAsNew", 60)
    request.getfixturevalue("own_home")


def test_the_window_slides_on_past_a_slow_row_while_the_batch_continues_as_new(short_histories, cli, endpoint):
    products(*range(40))

    def judge(request):
        if product(request) == "39":
            endpoint.release()
        return hold("1")(request)

    endpoint.judge = judge
    batch = json.loads(cli(*COMMAND, "--concurrency", 4, "--budget-tokens", 10**7, "--json").stdout)
    assert [row["draft"] for row in output()] == [f"Buy {number}." for number in range(40)]
    assert set(Counter(request.text for request in endpoint.requests).values()) == {1} and endpoint.most_at_once <= 4
    executions = eventually(lambda: len(found := executions_of(batch["id"])) > 2 and found)
    for execution in executions:
        history = history_of(batch["id"], execution.run_id)
        assert blocking(Replayer(workflows=WORKFLOWS).replay_workflow)(history).replay_failure is None
    result = with_client(lambda client: client.get_workflow_handle(batch["id"]).result())
    assert (result["exits"], result["usage"]["calls"]) == ({"cleared_bar": 40}, 80)


def test_large_rows_and_drafts_stay_within_temporals_limits(cli, endpoint):
    Path("job.toml").write_text('task = "Sell <{{ product }}>. {{ notes }}"\nchecks.min_chars = 1')
    unused = "".join(f"{hash((n, 'x')):x}" for n in range(200_000))
    rows = [{"product": n, "notes": "n" * 300_000, "unused": unused if n == 0 else ""} for n in range(100)]
    endpoint.writer = lambda request: product(request) * 20_000
    batch = redraft.batch("job.toml", rows, concurrency=100)
    assert batch.passed and redraft.load_batch(batch.id).rows[0].values == rows[0]
    assert [row.result.draft for row in batch.rows] == [str(n) * 20_000 for n in range(100)]
    assert eventually(lambda: stored(batch.id) == 100)


def test_the_ui_command_links_only_to_what_exists(cli):
    id = redraft.batch("job.toml", [{"product": "a"}]).id
    assert cli("ui", id).stdout.strip().endswith(f"/workflows/{id}")
    assert (cli("ui", "nothing").exit_code, cli("accept", id).exit_code) == (2, 2)
