"""Stored histories keep replaying, and keep reading as the same result."""

import json
from typing import get_args

import pytest
from temporalio import workflow
from temporalio.client import WorkflowHistory
from temporalio.exceptions import ApplicationError
from temporalio.worker import Interceptor, Replayer, WorkflowInboundInterceptor

import redraft
from redraft.core import choosing, loop, old_rules, ranking, repair, score, versions
from redraft.core.result import Exit
from redraft.history.run import RunHistory
from redraft.workflows import WORKFLOWS
from tests.helpers import ROOT, eventually

FORMATS = sorted((ROOT / "tests" / "histories").iterdir())
HISTORIES = sorted((ROOT / "tests" / "histories").glob("*/*.json"))
RESULTS = sorted((ROOT / "tests" / "histories").glob("*/*.result"))


def load(path):
    stored = json.loads(path.read_text())
    return WorkflowHistory.from_json(stored.pop("id"), stored)


def name(path):
    return f"{path.parent.name}/{path.stem}"


async def check_replay(history):
    """The same commands in the same order, which is all that Temporal compares, and the same result too."""
    results = []

    class Inbound(WorkflowInboundInterceptor):
        async def execute_workflow(self, input):
            try:
                results.append(await super().execute_workflow(input))
            except ApplicationError as error:
                results.extend(error.details)
                raise
            return results[0]

    class Recorder(Interceptor):
        def workflow_interceptor_class(self, input):
            return Inbound

    await Replayer(workflows=WORKFLOWS, interceptors=[Recorder()]).replay_workflow(history)
    last = history.events[-1]
    recorded = [
        *last.workflow_execution_completed_event_attributes.result.payloads,
        *last.workflow_execution_failed_event_attributes.failure.application_failure_info.details.payloads,
    ]
    assert results == [json.loads(payload.data) for payload in recorded]


@pytest.mark.parametrize("path", HISTORIES, ids=name)
async def test_a_stored_history_replays_to_the_same_result(path):
    await check_replay(load(path))


@pytest.mark.parametrize("path", RESULTS, ids=name)
async def test_a_stored_run_reads_as_it_did(path):
    history = RunHistory(path.stem)
    for execution in sorted(path.parent.glob(f"{path.stem}.*.json")):
        for event in load(execution).events:
            await history.add(event)
    read = history.result()
    for round in read.rounds if path.parent.name < "format-4" else ():  # Read from the same events, but not shown then.
        round.by_person, round.asked_for = False, ""
    assert read == redraft.Result.model_validate_json(path.read_text())


def test_the_histories_cover_every_exit_and_every_kind_of_event():
    assert {json.loads(path.read_text())["exit"] for path in RESULTS} == set(get_args(Exit))
    stored = "".join(path.read_text() for path in HISTORIES)
    assert all(
        kind in stored
        for kind in (
            "UPDATE_ACCEPTED",
            "SIGNALED",
            "EXECUTION_CANCEL_REQUESTED",
            "CONTINUED_AS_NEW",
            '"Race"',
            '"Batch"',
        )
    )


def backwards_by_closeness(score, checks, missed_must):
    found = ranking.rank(score, checks, missed_must)
    return found._replace(value=-found.value) if score is None else found


@pytest.mark.parametrize("format", FORMATS, ids=lambda folder: folder.name)
@pytest.mark.parametrize(
    ("module", "rule", "changed", "history"),
    [
        (loop, "MAX_ASKS", 2, "error"),
        (loop, "rank", backwards_by_closeness, "closeness"),
        (score, "passes", lambda bar, points, missed_must: (points or 0) > bar, "just_below"),
        (score, "MUST_PENALTY", 0.1, "missed_must"),
        (score, "MUST_PENALTY", 0.31, "missed_must"),
        (score, "median_low", max, "split_panel"),
    ],
)
async def test_a_changed_rule_is_caught(monkeypatch, format, module, rule, changed, history):
    monkeypatch.setattr(module, rule, changed)
    with pytest.raises((workflow.NondeterminismError, AssertionError)):
        await check_replay(load(format / f"{history}.1.json"))


@pytest.mark.parametrize(
    ("module", "rule", "changed", "history"),
    [
        (old_rules, "_cannot_edit", lambda state: False, "format-1/cannot_edit"),
        (old_rules, "_cannot_edit", lambda state: False, "format-2/cannot_edit"),
        (choosing, "wants_fresh_draft", lambda state: False, "format-3/written_afresh"),
        (choosing, "wants_repair", lambda state: False, "format-3/repaired"),
        (repair, "MAX_TRIES", 1, "format-3/repaired"),
    ],
)
async def test_a_changed_rule_of_one_version_is_caught(monkeypatch, module, rule, changed, history):
    monkeypatch.setattr(module, rule, changed)
    with pytest.raises((workflow.NondeterminismError, AssertionError)):
        await check_replay(load(ROOT / "tests" / "histories" / f"{history}.1.json"))


@pytest.mark.parametrize(
    ("path", "version"), [("format-1/budget.1", 1), ("format-2/budget.1", 2), ("format-2/plain_client.1", 2)]
)
async def test_a_run_replays_under_the_rules_that_it_began_under(monkeypatch, path, version):
    seen, due_exit = set(), loop.due_exit
    monkeypatch.setattr(loop, "due_exit", lambda state: seen.add(state.rules) or due_exit(state))
    monkeypatch.setattr(versions, "CURRENT", versions.CURRENT + 1)
    await check_replay(load(ROOT / "tests" / "histories" / f"{path}.json"))
    assert seen == {version}


def test_the_replay_command_checks_a_users_own_runs(cli, endpoint, monkeypatch):
    endpoint.judge = [99, 99, 5]
    id = redraft.refine(task="t", qualities=["q"]).id
    eventually(lambda: id in cli("list", "--exit", "cleared_bar").stdout)
    limit = len(redraft.list_runs(limit=500, status="unfinished")) + 3
    assert id not in cli("replay", "--limit", limit).stderr
    monkeypatch.setattr(loop, "MAX_ASKS", 2)
    broken = cli("replay", "--limit", limit)
    assert (broken.exit_code, id in broken.stderr) == (1, True)
