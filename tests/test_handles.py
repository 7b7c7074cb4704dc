"""`start` and `open`, and a service that is built on them."""

import socket
from pathlib import Path

import httpx2
import pytest
from click.testing import CliRunner
from pydantic import BaseModel

import redraft
from redraft.cli import cli as commands
from redraft.testing import Reply
from tests.helpers import ROOT, eventually

JOB = {"task": "Pitch Lisbon.", "qualities": ["vivid"]}


def test_start_returns_once_the_run_exists_and_the_work_goes_on_unwatched(endpoint):
    endpoint.writer, endpoint.judge = [Reply(delay=60)], [2, 5]
    run = redraft.start(JOB)
    assert redraft.open(run.id).show().exit is None
    with pytest.raises(TimeoutError):
        run.result(timeout=0.2)
    endpoint.release()
    eventually(lambda: redraft.show(run.id).exit)
    assert [(round.round, round.score) for round in redraft.open(run.id).watch()] == [(0, 4), (1, 10)]
    assert (run.result().exit, len(endpoint.requests)) == ("cleared_bar", 4)


def test_watch_yields_each_round_as_it_ends(endpoint):
    run = redraft.start(JOB, review=True)
    rounds = run.watch()
    assert next(rounds).draft == "Draft 1 by the writer."
    run.steer("Mention the trams.")
    assert next(rounds).draft == "Draft 1 by the editor."
    assert (run.accept().exit, list(rounds)) == ("accepted", [])


async def test_the_same_for_await_with_a_typed_draft(endpoint):
    class Trip(BaseModel):
        city: str

    endpoint.writer = [{"city": "Porto"}]
    run = await redraft.aio.start(task="Plan it.", output=Trip, review=True)
    async for round in (await redraft.aio.open(run.id, output=Trip)).watch():
        assert round.draft == Trip(city="Porto")
        assert (await run.stop()).exit == "stopped"
    assert (await run.result()).draft == Trip(city="Porto")
    assert (await (await redraft.aio.open(run.id)).result()).draft == {"city": "Porto"}


def test_a_missing_run_has_its_own_error_and_a_prefix_is_no_id(endpoint, cli):
    redraft.start(JOB, id="order-12").result()
    eventually(lambda: "If you mean 'order-12'" in cli("accept", "order-1").stderr)
    for call in (redraft.open, redraft.show):
        with pytest.raises(redraft.RunNotFoundError, match="order-1"):
            call("order-1")


def test_a_star_import_leaves_pythons_open_alone():
    assert "open" not in redraft.__all__
    assert "start" in redraft.__all__


def test_another_process_takes_over_a_run_whose_starter_has_gone(endpoint, spawn, tmp_path):
    (tmp_path / "check.py").write_text("def is_second(draft):\n    return 'Draft 2' in draft")
    (tmp_path / "job.toml").write_text('task = "t"\n[checks]\npython = "check.py:is_second"')
    endpoint.writer = [Reply(delay=120)]
    starter = spawn("import redraft, time; redraft.start('job.toml', id='orphan'); time.sleep(120)", program=["-c"])
    endpoint.wait_for(1)
    starter.kill()
    assert redraft.open("orphan").result(timeout=90).draft == "Draft 2 by the writer."


def test_the_services_runs_carry_on_by_themselves_after_a_kill(endpoint, spawn):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    web = httpx2.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60)

    def serve():
        service = spawn("app:app", "--app-dir", ROOT / "examples/service", "--port", port, program=["-m", "uvicorn"])
        assert any("Uvicorn running" in line for line in service.stderr)
        return service

    endpoint.writer, endpoint.editor = ["Buy this."], [Reply(delay=120), "Buy this mug."]
    service = serve()
    id = web.post("/blurbs", params={"product": "mug"}).json()["id"]
    endpoint.wait_for(2)
    service.kill()
    service.wait()
    serve()
    eventually(lambda: redraft.show(id).exit, timeout=90)  # Nothing has asked the service for it.
    assert web.get(f"/blurbs/{id}").json() == {"exit": "cleared_bar", "draft": "Buy this mug."}
    assert (web.get("/blurbs/none").status_code, len(endpoint.calls("writer"))) == (404, 1)


def test_run_takes_an_id_and_commands_take_a_prefix_of_one(cli, endpoint):
    command = ("run", "--task", "t", "--must", "m", "--id")
    for id in ("prefix-alpha", "prefix-alpha", "prefix-also"):
        assert cli(*command, id).exit_code == 0
    assert len(endpoint.calls("writer")) == 2
    assert "Draft 1" in eventually(lambda: cli("show", "prefix-alp").stdout)
    eventually(lambda: "several IDs start with 'prefix-al'" in cli("show", "prefix-al").stderr)
    assert "give it whole" in cli("delete", "prefix-alp").stderr
    assert cli("show", 'prefix" OR "').exit_code == 2


def test_a_draft_and_a_variable_come_from_standard_input_or_a_file(cli, endpoint):
    Path("notes.txt").write_text("Two {{ lines }},\nas typed.")
    flags = ["run", "--task", "Use: {{ notes }}", "--must", "m", "--var-file", "notes=notes.txt", "--from", "-"]
    assert CliRunner().invoke(commands, flags, input="Piped é.").stdout == "Piped é.\n"
    assert "Use: Two {{ lines }},\nas typed." in endpoint.requests[0].text
    missing = cli("run", "--task", "{{ a }}", "--must", "m", "--var-file", "a=gone.txt")
    assert (missing.exit_code, missing.stderr) == (2, "Error: cannot read gone.txt: no such file or directory\n")


@pytest.mark.parametrize(
    ("role", "function", "said"),
    [
        ("checks", lambda draft, limit: True, "missing a required argument: 'limit'"),
        ("checks", lambda: True, "it has no parameter"),
        ("checks", lambda draft, context: True, "'context'"),
        ("judge", lambda draft, *, rubric: 1, "'rubric'"),
        ("editor", lambda draft, start: draft, "'start'"),
    ],
)
def test_a_wrong_signature_is_found_before_any_call(endpoint, role, function, said):
    with pytest.raises(redraft.InputError, match=said):
        redraft.refine(JOB, **{role: function})
    assert endpoint.requests == []
