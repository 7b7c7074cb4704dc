"""A race outlives its worker, its history replays, and it stays within Temporal's limits."""

import json
import os
from collections import Counter
from unittest.mock import patch

import pytest
from temporalio.worker import Replayer

import redraft
from redraft.system.threads import blocking
from redraft.testing import Reply, ScriptedEndpoint
from redraft.workflows import WORKFLOWS
from tests.helpers import eventually, history_of

CODE = """
from dataclasses import dataclass
import json, urllib.request

def make(model, base_url):
    @dataclass
    class Said:
        text: str

    def think(task) -> Said:
        body = json.dumps({"model": model, "messages": [{"role": "user", "content": task}]}).encode()
        with urllib.request.urlopen(base_url + "/chat/completions", body) as reply:
            return Said(json.load(reply)["choices"][0]["message"]["content"])

    return think

def same(reference, candidate):
    return reference.text == candidate.text
"""
RACE = """
task = "Count to {{ n }}."
thinker = "thinking.py:make"
scorer = "thinking.py:same"
models = ["a", "b"]
reference = "r"
judge = "j"
runs = 1
"""


def record_race() -> str:
    """Play a race with every kind of step in it, and return its ID."""

    def write(request):
        return Reply(status=400) if request.model == "broken" or "Mars" in request.text else "The Nile."

    with (
        ScriptedEndpoint(writer=write, judge=["Not JSON.", 4]) as endpoint,
        patch.dict(os.environ, OPENAI_BASE_URL=endpoint.url),
    ):
        return redraft.race(
            task="Name a river in {{ place }}.",
            rows=[{"place": "Egypt"}, {"place": "Mars"}, {"place": "Italy", "expected": "The Po."}],
            models=["sound", "broken"],
            reference="best",
            judge="best",
            runs=2,
            scorer=lambda reference, candidate: reference == candidate,
        ).id


@pytest.fixture
def command(tmp_path, endpoint):
    endpoint.writer = lambda request: request.text
    endpoint.judge = lambda request: Reply(5, delay=60 if "Count to 3" in request.text else 0)
    (tmp_path / "thinking.py").write_text(CODE)
    (tmp_path / "race.toml").write_text(RACE)
    (tmp_path / "rows.csv").write_text("n\n1\n2\n3\n")
    return "race", "race.toml", "--rows", "rows.csv", "--json"


def test_a_history_replays():
    history = history_of(record_race())
    assert blocking(Replayer(workflows=WORKFLOWS).replay_workflow)(history).replay_failure is None


def killed_midway(process, endpoint):
    """Kill a race once only the judge's two calls on the last input are left, and return its ID."""
    id = process.stderr.readline().split()[1]
    endpoint.wait_for(15)
    eventually(lambda: len(redraft.load_race(id).rows) == 4)
    process.kill()
    process.wait()
    return id


def test_a_killed_race_repeats_only_the_calls_in_flight(endpoint, spawn, command):
    id = killed_midway(spawn(*command), endpoint)
    endpoint.release()
    assert redraft.load_race(id).status == "unfinished"

    result = json.loads(spawn(*command).communicate(timeout=60)[0])
    assert (result["id"], result["status"]) == (id, "finished")
    assert [(row["judge"], row["scorer"]) for row in result["rows"]] == [(5, 1)] * 6
    assert set(Counter((r.model, r.text) for r in endpoint.calls("writer")).values()) == {1}
    assert (len(endpoint.calls("writer")), len(endpoint.calls("judge"))) == (9, 8)


def test_a_standing_workers_race_can_be_stopped(endpoint, spawn, cli, command):
    worker = spawn("worker", "--task-queue", "racing", "--job", "race.toml")
    id = killed_midway(spawn(*command, "--task-queue", "racing"), endpoint)
    result = json.loads(cli("stop", id, "--json").stdout)
    assert (result["status"], len(result["rows"]), worker.poll()) == ("stopped", 4, None)


def test_large_outputs_spread_over_several_histories(endpoint):
    endpoint.writer = lambda request: request.text + " word" * (30_000 if request.model == "wordy" else 18_000)
    rows = [{"n": n} for n in range(14)]
    race = {"task": "Say {{ n }}.", "models": ["a", "wordy"], "reference": "r", "judge": "j", "runs": 1}
    result = redraft.race(race, rows=rows, concurrency=2)
    assert [(e.runs, e.failed, e.judge) for e in result.entrants] == [(14, 0, 5), (14, 14, 1)]
    assert all(row.output.startswith(f"Say {row.input}.") for row in result.rows if not row.error)
    assert len(endpoint.requests) == 56 and "the limit in a race is 100 KB" in result.rows[1].error
    started = history_of(result.id).events[0].workflow_execution_started_event_attributes
    assert started.continued_execution_run_id


def test_stopping_a_race_of_jobs_starts_no_more_of_them(endpoint, spawn, cli, tmp_path):
    endpoint.writer = lambda request: Reply(delay=60 * (request.model == "a"))
    (tmp_path / "job.toml").write_text('task = "Go."\nchecks.min_words = 1')
    (tmp_path / "race.toml").write_text('job = "job.toml"\nmodels = "a"\nreference = "r"\nconcurrency = 1')
    racing = spawn("race", "race.toml")
    id = racing.stderr.readline().split()[1]
    endpoint.wait_for(2)
    assert "is stopped, with 0 of 3 runs" in cli("stop", id).stderr
    assert (racing.wait(30), len(endpoint.requests)) == (3, 2)
    assert eventually(lambda: redraft.show(f"{id}/1-1-1").exit) == "stopped"
