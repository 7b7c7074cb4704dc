"""Standing workers, plain Temporal clients, and what operators see."""

import asyncio
import json
import re
import socket
import subprocess
import threading
import urllib.request
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest
from temporalio.client import WorkflowFailureError

import redraft
from redraft.client.session import close_sessions
from redraft.embedded.temporal import TEMPORAL, ensure_temporal
from redraft.system.threads import blocking
from redraft.testing import Reply
from tests.helpers import ROOT, eventually, history_of, with_client

JOB = {"task": "Pitch Lisbon.", "musts": ["names a place"]}
KEY = "dummy-key-0123456789abcdef"


def execute(job, id):
    return with_client(lambda client: client.execute_workflow("Refine", job, id=id, task_queue="redraft"))


def test_any_temporal_client_can_start_a_run(spawn, endpoint, tmp_path):
    (tmp_path / "checks.py").write_text("def fine(draft): return True")
    (tmp_path / "j.toml").write_text('task = "t"\nchecks.python = "checks.py:fine"')
    spawn("--job", "j.toml", program=[ROOT / "worker.py"])
    assert json.loads(spawn(program=[ROOT / "client.py"]).communicate(timeout=60)[0])["exit"] == "cleared_bar"

    command = [TEMPORAL.executable(), "workflow", "execute", "--address", ensure_temporal().address, "-o", "json"]
    ran = subprocess.check_output([*command, "--type", "Refine", "--task-queue", "redraft", "--input", json.dumps(JOB)])
    result = json.loads(ran)["result"]
    assert (result["exit"], result["error"], result["rounds"][0]["score"]) == ("cleared_bar", None, 10)
    assert execute({"task": "t", "checks": {"python": "checks.py:fine"}}, "named-code")["exit"] == "cleared_bar"
    eventually(
        lambda: (
            with_client(lambda c: c.count_workflows("RedraftExit = 'cleared_bar' AND WorkflowId = 'named-code'")).count
        )
    )

    endpoint.requests.clear()
    for job, reason in [
        (JOB | {"barr": 1}, "Did you mean 'bar'"),
        ("a string", "dictionary"),
        (JOB | {"checks": {"command": "touch pwned"}}, "does not have 'touch pwned'"),
        (JOB | {"checks": {"python": "other.py:f"}}, "does not have 'other.py:f'"),
        (JOB | {"models": {"judge": "local"}}, "REDRAFT_ALLOW_LOCAL"),
        (JOB | {"params": {"writer": {"base_url": "x"}}}, "unknown key"),
    ]:
        with pytest.raises(WorkflowFailureError) as failure:
            execute(job, "invalid")
        assert reason in failure.value.cause.message
        assert reason in redraft.show("invalid").error
    assert not endpoint.requests


def test_a_command_says_that_nobody_polls_and_then_why_the_run_retries(spawn, endpoint):
    endpoint.writer = [Reply(status=503, headers={"Retry-After": "7"})]
    command = spawn("run", "--task", "t", "--must", "m", "--task-queue", "empty")
    assert any("No worker is polling the task queue 'empty'" in line for line in command.stderr)
    spawn("worker", "--task-queue", "empty")
    assert any("Retrying: 'scripted' answered 503" in line for line in command.stderr)


async def test_a_worker_keeps_to_its_limit_on_calls(endpoint, monkeypatch):
    monkeypatch.setenv("REDRAFT_MAX_CALLS", "2")
    endpoint.writer = lambda _: Reply(delay=0.2)
    results = await asyncio.gather(*(redraft.aio.refine(JOB) for _ in range(6)))
    assert (all(result.passed for result in results), endpoint.most_at_once) == (True, 2)


def test_a_limit_on_requests_goes_through_the_task_queue(endpoint, monkeypatch):
    monkeypatch.setenv("REDRAFT_REQUESTS_PER_MINUTE", "60")
    events = history_of(redraft.refine(JOB, models={"votes": 3}).id).events
    starts = [e.event_time.ToMilliseconds() for e in events if e.HasField("activity_task_started_event_attributes")]
    assert (len(starts), starts[-1] - starts[0] > 900) == (3, True)


@pytest.fixture
def collector():
    """An OTLP receiver, and the bodies that it has been sent."""
    bodies = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            bodies.append(self.rfile.read(int(self.headers["Content-Length"])))
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", bodies
        server.shutdown()


def test_the_compose_worker_serves_metrics_and_traces_and_leaks_no_key(spawn, endpoint, collector, monkeypatch):
    """The image's command and the service's environment, with only the addresses changed."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        metrics = f"127.0.0.1:{probe.getsockname()[1]}"
    for name in re.findall(r"(?m)^ +((?:REDRAFT|OPENAI)_\w+): \$\{", (ROOT / "docker-compose.yml").read_text()):
        monkeypatch.setenv(name, "")
    for name, value in {
        "TEMPORAL_ADDRESS": ensure_temporal().address,
        "OPENAI_BASE_URL": endpoint.url,
        "OPENAI_API_KEY": KEY,
        "REDRAFT_METRICS_ADDRESS": metrics,
        "REDRAFT_TRACES": "1",
        "OTEL_EXPORTER_OTLP_ENDPOINT": collector[0],
    }.items():
        monkeypatch.setenv(name, value)
    program, *arguments = json.loads(re.search(r"(?m)^CMD (.*)", (ROOT / "Dockerfile").read_text())[1])
    worker = spawn(*arguments, program=["-m", program])

    def echo(status):
        return Reply(status=status, body={"error": {"message": f"Bad key {KEY}, or dummy-ke************cdef"}})

    endpoint.writer, endpoint.editor, endpoint.judge = [echo(500)], [f"I saw {KEY}."], [False, echo(401)]
    output, errors = spawn("run", "--task", "t", "--must", "m", "--task-queue", "redraft", "--json").communicate(
        timeout=60
    )
    result = json.loads(output)
    assert "Bad key [key], or [key]" in result["error"]
    assert b"temporal_activity_execution_latency" in urllib.request.urlopen(f"http://{metrics}/metrics").read()
    worker.terminate()
    logs = worker.communicate(timeout=30)[1]

    batches = [ExportTraceServiceRequest.FromString(body).resource_spans[0].scope_spans for body in collector[1]]
    spans = sorted(
        (s for scopes in batches for scope in scopes for s in scope.spans), key=lambda s: s.start_time_unix_nano
    )
    steps = [span.name.removeprefix("RunActivity:redraft.") for span in spans if span.name.startswith("RunActivity")]
    assert (steps, len({span.trace_id for span in spans})) == (["write", "write", "evaluate", "edit", "evaluate"], 1)
    chats = [{pair.key for pair in span.attributes} for span in spans if span.name.startswith("chat ")]
    assert chats[1] >= {"gen_ai.request.model", "gen_ai.usage.input_tokens", "gen_ai.usage.output_tokens"}

    history = b"".join(event.SerializeToString() for event in history_of(result["id"]).events)
    assert "retrying" in logs
    assert b"dummy-ke" not in b"".join([history, *collector[1], (output + errors + logs).encode()])


async def test_resuming_one_of_the_runs_that_shared_a_queue_pays_nothing_for_the_other(endpoint):
    endpoint.writer = [Reply(delay=600)] * 2
    runs = [asyncio.create_task(redraft.aio.refine(task=id, musts="m", id=id)) for id in ("resumed", "left")]
    await asyncio.to_thread(endpoint.wait_for, 2)
    for run in runs:
        run.cancel()
        with suppress(asyncio.CancelledError):
            await run
    blocking(close_sessions)()
    assert (await redraft.aio.resume("resumed")).passed

    def is_settled():
        run = with_client(lambda client: client.get_workflow_handle("left").describe())
        failures = [step.last_failure.application_failure_info.type for step in run.raw_description.pending_activities]
        return run.close_time or "Unclaimed" in failures

    eventually(is_settled)
    assert (redraft.stop("left").draft, len(endpoint.requests)) == (None, 4)
