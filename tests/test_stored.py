"""Stored work stays readable, whatever has changed around it."""

import asyncio
import json
import signal
from pathlib import Path

import pytest
from temporalio import workflow
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.history.v1 import HistoryEvent
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import WorkflowFailureError
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner, Worker

import redraft
from redraft.core import drafts, job
from redraft.history.run import RunHistory
from redraft.system.threads import blocking
from redraft.testing import Reply
from redraft.workflows import WORKFLOWS
from tests.helpers import eventually, history_of, with_client

CONVERTER = """
import uuid
from pathlib import Path

from temporalio.api.common.v1 import Payload
from temporalio.converter import (
    DataConverter, DefaultFailureConverterWithEncodedAttributes, ExternalStorage, PayloadCodec, StorageDriver,
    StorageDriverClaim, WithSerializationContext,
)

class Scramble(PayloadCodec, WithSerializationContext):
    \"""Its key depends on the workflow, as that of an encrypting codec may.\"""

    def __init__(self, key=1):
        self.key = key

    def with_context(self, context):
        return Scramble(sum(context.workflow_id.encode()) % 255 + 1)

    def mix(self, data):
        return data.translate(bytes(byte ^ self.key for byte in range(256)))

    async def encode(self, payloads):
        return [Payload(metadata={"encoding": b"scrambled"}, data=self.mix(p.SerializeToString())) for p in payloads]

    async def decode(self, payloads):
        return [Payload.FromString(self.mix(p.data)) if p.metadata["encoding"] == b"scrambled" else p for p in payloads]

class Files(StorageDriver):
    def name(self):
        return "files"

    async def store(self, context, payloads):
        paths = [Path(__file__).with_name(f"{uuid.uuid4().hex}.blob") for _ in payloads]
        for path, payload in zip(paths, payloads):
            path.write_bytes(payload.SerializeToString())
        return [StorageDriverClaim(claim_data={"path": str(path)}) for path in paths]

    async def retrieve(self, context, claims):
        return [Payload.FromString(Path(claim.claim_data["path"]).read_bytes()) for claim in claims]

converter = DataConverter(
    payload_codec=Scramble(),
    failure_converter_class=DefaultFailureConverterWithEncodedAttributes,
    external_storage=ExternalStorage(drivers=[Files()], payload_size_threshold=5000),
)
"""
VIVID = {"task": "Pitch Lisbon.", "qualities": ["vivid"]}


def stored_bytes(id):
    return b"".join(event.SerializeToString() for event in history_of(id).events)


def test_every_kind_of_work_is_read_through_a_codec_and_external_storage(own_home, cli, endpoint, monkeypatch):
    Path("secret.py").write_text(CONVERTER)
    monkeypatch.setenv("REDRAFT_DATA_CONVERTER", "secret.py:converter")
    long = "A long draft." * 1000
    endpoint.writer, endpoint.judge = lambda _: long, [Reply(status=401), 5]
    failed = redraft.refine(**VIVID)
    assert (failed.exit, failed.draft, "401" in failed.error) == ("error", long, True)
    assert redraft.resume(failed.id).rounds[0].verdicts[0].grade == 5
    batch = redraft.batch({"task": "Sell {{ x }}.", "musts": "m"}, [{"x": 1}, {"x": 2}])
    race = redraft.race(job=VIVID, models="a", reference="r", judge="j", runs=1)
    (own_home / "records.db").unlink()
    assert redraft.load_batch(batch.id) == batch and batch.rows[1].result.draft == race.rows[0].output == long
    eventually(lambda: "2 rows: Sell {{ x }}." in cli("list").stdout)
    assert cli("replay").exit_code == 0
    assert list(Path().glob("*.blob")) and b"vivid" not in stored_bytes(failed.id)

    monkeypatch.delenv("REDRAFT_DATA_CONVERTER")
    assert "REDRAFT_DATA_CONVERTER" in cli("show", failed.id).stderr


def test_a_stricter_job_rule_leaves_old_runs_readable_and_replayable(cli, endpoint, spawn, monkeypatch):
    fields = {"task": "Pitch Lisbon.", "musts": ["one", "two"]}
    ours = redraft.refine(**fields)
    spawn("worker", "--task-queue", "plain")
    with_client(lambda client: client.execute_workflow("Refine", fields, id="from-a-plain-client", task_queue="plain"))
    monkeypatch.setattr(job, "MAX_CRITERIA", 1)
    monkeypatch.setattr(drafts, "MAX_BYTES", 5)
    with pytest.raises(redraft.InputError):
        redraft.refine(**fields)
    assert redraft.show(ours.id) == ours and cli("report", ours.id, "--out", "old.html").exit_code == 0
    for id in (ours.id, "from-a-plain-client"):
        assert blocking(Replayer(workflows=WORKFLOWS).replay_workflow)(history_of(id)).replay_failure is None


async def test_an_unknown_activity_and_an_unknown_key_are_passed_over(endpoint):
    result = await redraft.aio.refine(**VIVID)
    events = list(history_of(result.id).events)
    given = events[0].workflow_execution_started_event_attributes.input.payloads[0]
    given.data = json.dumps(json.loads(given.data) | {"from_the_future": 1}).encode()
    scheduled, completed = HistoryEvent(event_id=900), HistoryEvent(event_id=901)
    scheduled.activity_task_scheduled_event_attributes.activity_type.name = "redraft.from_the_future"
    completed.activity_task_completed_event_attributes.scheduled_event_id = 900
    history = RunHistory(result.id)
    for event in [*events[:4], scheduled, completed, *events[4:]]:
        await history.add(event)
    assert history.result() == result


def test_a_large_task_is_stored_twice_and_a_worker_that_takes_over_finds_it(endpoint, spawn, cli):
    task = "Pitch Lisbon. " + "x" * 100_000
    Path("job.toml").write_text(f'task = "{task}"\nqualities = ["vivid"]')
    endpoint.judge = [2, Reply(2, delay=60), 2]
    command = spawn("run", "job.toml")
    endpoint.wait_for(4)
    command.send_signal(signal.SIGINT)
    command.wait(30)
    result = json.loads(cli("run", "job.toml", "--json").stdout)
    assert result["usage"]["calls"] == 8 and all(task in request.text for request in endpoint.requests)
    assert stored_bytes(result["id"]).count(task.encode()) == 2


def test_a_run_opens_while_its_first_execution_is_being_deleted(endpoint, monkeypatch):
    from redraft.history import events

    endpoint.judge = [3, 2]
    id = redraft.refine(**VIVID, max_rounds=0).id
    first = WorkflowExecution(workflow_id=id, run_id=history_of(id).run_id)
    redraft.resume(id, max_rounds=1)
    find = events.arguments_of

    async def find_and_then_lose(client, id, run_id):
        found = await find(client, id, run_id)
        request = DeleteWorkflowExecutionRequest(namespace="default", workflow_execution=first)
        await client.workflow_service.delete_workflow_execution(request)
        while (await client.count_workflows(f"RunId = '{run_id}'")).count:
            await asyncio.sleep(0.1)
        return found

    eventually(lambda: with_client(lambda client: client.count_workflows(f"RunId = '{first.run_id}'")).count)
    monkeypatch.setattr(events, "arguments_of", find_and_then_lose)
    assert [round.score for round in redraft.show(id).rounds] == [6, 4]


def test_a_waiting_run_shows_its_new_bar(endpoint, spawn):
    id = spawn("run", "--task", "t", "--must", "m", "--review").stderr.readline().split()[1]
    eventually(lambda: redraft.show(id).waiting)
    redraft.steer(id, bar=9.5)

    async def memo(client):
        return await (await client.get_workflow_handle(id).describe()).memo_value("redraft")

    assert redraft.show(id).bar == with_client(memo)["bar"] == redraft.stop(id).bar == 9.5


@workflow.defn(sandboxed=False)
class Parent:
    @workflow.run
    async def run(self, job, variables):
        return (await redraft.refine_as_child(job, variables=variables)).exit


def test_children_and_plain_clients_have_their_variables_filled_once(endpoint, tmp_path):
    job = {"task": "Pitch {{ city }}.", "musts": ["m"], "variables": {"city": "{{ Porto }}"}}
    (tmp_path / "pitch.toml").write_text('task = "Pitch {{ city }}."\nchecks.python = "checks.py:fine"')
    (tmp_path / "checks.py").write_text("def fine(draft, variables): return variables == {'city': 'Ghent'}")

    async def play(client):
        plugin, runner = redraft.RedraftPlugin(jobs=[tmp_path / "pitch.toml"]), UnsandboxedWorkflowRunner()
        async with Worker(client, task_queue="parents", workflows=[Parent], plugins=[plugin], workflow_runner=runner):
            await client.execute_workflow("Refine", job, id="plain-variables", task_queue="parents")
            for arguments in ([job, None], [job, {"city": "Oslo"}], ["pitch.toml", {"city": "Ghent"}]):
                exit = await client.execute_workflow("Parent", args=arguments, id="parent", task_queue="parents")
                assert exit == "cleared_bar"
            with pytest.raises(WorkflowFailureError) as failure:
                await client.execute_workflow("Parent", args=["other.toml", None], id="parent", task_queue="parents")
            assert "does not have 'other.toml'" in failure.value.cause.message

    with_client(play)
    cities = ["{{ Porto }}", "{{ Porto }}", "Oslo", "Ghent"]
    assert all(f"Pitch {city}." in call.text for city, call in zip(cities, endpoint.calls("writer"), strict=True))
