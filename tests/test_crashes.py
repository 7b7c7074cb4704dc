"""Real processes are killed, and the endpoint counts the calls."""

import json
import os
import signal
import time

import pytest

import redraft
from benchmarks.chaos import chaos
from redraft.testing import Reply
from tests.helpers import eventually, history_of, with_client

RUN = ("run", "--task", "Pitch Lisbon.", "--quality", "vivid", "--json")
HANG = Reply(delay=600)


def finished(process):
    output, errors = process.communicate(timeout=60)
    return json.loads(output), errors


def test_after_kill_9_the_same_command_repeats_only_the_call_in_flight(spawn, endpoint):
    endpoint.editor, endpoint.judge = [HANG], [2, 5]
    first = spawn(*RUN)
    endpoint.wait_for(3)
    first.kill()
    result, errors = finished(spawn(*RUN))
    assert (result["exit"], "Carrying on" in errors) == ("cleared_bar", True)
    assert [request.role for request in endpoint.requests] == ["writer", "judge", "editor", "editor", "judge"]


def test_ctrl_c_says_how_to_resume_and_resume_needs_the_code(spawn, endpoint, cli, tmp_path):
    checks = tmp_path / "checks.py"
    checks.write_text("def fine(draft): return True")
    (tmp_path / "j.toml").write_text('task = "t"\nmusts = ["m"]\nchecks.python = "checks.py:fine"')
    endpoint.judge = [HANG, True]
    command = spawn("run", "j.toml")
    endpoint.wait_for(2)
    command.send_signal(signal.SIGINT)
    errors = command.communicate(timeout=30)[1]
    id = errors.split()[-1]
    assert (command.returncode, errors.endswith(f"redraft resume {id}\n"), "Traceback" in errors) == (130, True, False)

    checks.unlink()
    refused = cli("resume", id)
    assert (refused.exit_code, "is gone" in refused.stderr, redraft.show(id).exit) == (2, True, None)

    checks.write_text("def fine(draft): return True  # Changed.")
    assert f"The unfinished {id}" in cli("run", "j.toml").stderr
    assert cli("resume", id).stdout == "Draft 1 by the writer.\n"


@pytest.mark.parametrize("hosted", [True, False])
def test_sigterm_lets_the_call_in_flight_finish(spawn, endpoint, hosted):
    endpoint.writer = [Reply("Paid for.", delay=600)]
    process = spawn(*RUN) if hosted else spawn("worker", "--task-queue", "draining")
    if not hosted:
        job = {"task": "t", "musts": ["m"]}
        with_client(lambda client: client.start_workflow("Refine", job, id="drained", task_queue="draining"))
    endpoint.wait_for(1)
    process.terminate()
    said = next(line for line in process.stderr if "calls in flight" in line or "redraft resume" in line)
    time.sleep(0.5)
    endpoint.release()
    process.wait(30)
    id = said.split()[-1] if hosted else "drained"
    assert (redraft.stop(id).draft, len(endpoint.requests)) == ("Paid for.", 1)


def test_a_slow_call_and_a_blocking_check_outlast_the_heartbeat_time_out(endpoint, spawn):
    endpoint.writer = [Reply(delay=8)]
    slow_call = spawn(*RUN)

    async def blocks(_):
        time.sleep(8)
        return True

    slow_check = redraft.refine(start="draft", checks=blocks)
    for id in (slow_check.id, finished(slow_call)[0]["id"]):
        assert max(event.activity_task_started_event_attributes.attempt for event in history_of(id).events) == 1
    assert len(endpoint.requests) == 2


def test_a_command_brings_back_a_killed_server_and_pays_nothing_twice(spawn, endpoint, home):
    endpoint.writer = [Reply(delay=600)]
    command = spawn(*RUN)
    endpoint.wait_for(1)
    server = home / "temporal" / "server.json"
    os.kill(pid := json.loads(server.read_text())["pid"], signal.SIGKILL)
    eventually(lambda: server.exists() and str(pid) not in server.read_text())
    endpoint.release()
    assert (finished(command)[0]["exit"], len(endpoint.requests)) == ("cleared_bar", 2)


def test_a_retry_on_the_same_worker_joins_the_call_under_way(spawn, endpoint):
    endpoint.writer = [Reply(delay=600)]
    command = spawn(*RUN)
    endpoint.wait_for(1)
    command.send_signal(signal.SIGSTOP)  # As good as a worker too busy to send heartbeats.
    time.sleep(7)
    command.send_signal(signal.SIGCONT)
    time.sleep(1)
    endpoint.release()
    result, _ = finished(command)
    assert max(event.activity_task_started_event_attributes.attempt for event in history_of(result["id"]).events) > 1
    assert (result["exit"], len(endpoint.requests)) == ("cleared_bar", 2)


def test_a_short_chaos_run():
    report = chaos(runs=8, kills=3, seed=1)
    assert (report.kills, report.wrong_results, report.repeats_of_recorded_calls) == (3, 0, 0)
    assert report.faults > 0
