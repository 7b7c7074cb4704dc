"""Stored histories keep replaying, and keep reading as the same result."""

import json
from typing import get_args

import pytest
from temporalio import workflow
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer

import redraft
from redraft.core import loop
from redraft.core.result import Exit
from redraft.history.run import RunHistory
from redraft.workflows import WORKFLOWS
from tests.helpers import ROOT, eventually

HISTORIES = sorted((ROOT / "tests" / "histories").glob("*/*.json"))
RESULTS = sorted((ROOT / "tests" / "histories").glob("*/*.result"))


def load(path):
    stored = json.loads(path.read_text())
    return WorkflowHistory.from_json(stored.pop("id"), stored)


def name(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("path", HISTORIES, ids=name)
async def test_a_stored_history_replays(path):
    assert (await Replayer(workflows=WORKFLOWS).replay_workflow(load(path))).replay_failure is None


@pytest.mark.parametrize("path", RESULTS, ids=name)
async def test_a_stored_run_reads_as_it_did(path):
    history = RunHistory(path.stem)
    for execution in sorted(path.parent.glob(f"{path.stem}.*.json")):
        for event in load(execution).events:
            await history.add(event)
    assert history.result() == redraft.Result.model_validate_json(path.read_text())


def test_the_histories_cover_every_exit_and_every_kind_of_event():
    assert {json.loads(path.read_text())["exit"] for path in RESULTS} == set(get_args(Exit))
    stored = "".join(path.read_text() for path in HISTORIES)
    assert all(
        kind in stored for kind in ("UPDATE_ACCEPTED", "EXECUTION_CANCEL_REQUESTED", "CONTINUED_AS_NEW", '"Race"')
    )


async def test_a_changed_workflow_is_caught(monkeypatch):
    monkeypatch.setattr(loop, "MAX_ASKS", 2)
    with pytest.raises(workflow.NondeterminismError):
        await Replayer(workflows=WORKFLOWS).replay_workflow(load(next(p for p in HISTORIES if p.stem == "error.1")))


def test_the_replay_command_checks_a_users_own_runs(cli, endpoint, monkeypatch):
    endpoint.judge = [99, 99, 5]
    id = redraft.refine(task="t", qualities=["q"]).id
    eventually(lambda: id in cli("list", "--exit", "cleared_bar").stdout)
    limit = len(redraft.list_runs(limit=500, status="unfinished")) + 3
    assert id not in cli("replay", "--limit", limit).stderr
    monkeypatch.setattr(loop, "MAX_ASKS", 2)
    broken = cli("replay", "--limit", limit)
    assert (broken.exit_code, id in broken.stderr) == (1, True)
