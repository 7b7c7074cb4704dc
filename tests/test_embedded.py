"""The embedded servers, as real processes in a REDRAFT_HOME of their own."""

import asyncio
import json
import socket
import sqlite3
import subprocess
from contextlib import closing
from urllib.request import urlopen

import psutil
import pytest
import rattler
from temporalio.client import Client

from redraft.core.errors import RedraftError
from redraft.core.names import EXIT_ATTRIBUTE, SCORE_ATTRIBUTE
from redraft.embedded import daemon, stop_all
from redraft.embedded.ollama import OLLAMA, ensure_model
from redraft.embedded.temporal import DATABASE, TEMPORAL, ensure_temporal
from redraft.system import folders
from redraft.system.programs import program

SMALLEST_MODEL = "local:HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "a home"))
    monkeypatch.setenv("OPENAI_API_KEY", "dummy-key")
    # Tests that run side by side must not take the ports of each other's killed servers.
    monkeypatch.setattr(TEMPORAL, "usual_ports", (0, 0))
    monkeypatch.setattr(OLLAMA, "usual_ports", (0,))
    yield
    stop_all()


def process_of(server):
    return psutil.Process(json.loads((server.folder / "server.json").read_text())["pid"])


def kill(server):
    process = process_of(server)
    process.kill()
    process.wait(10)


async def test_temporal_is_shared_private_and_survives_kills():
    # What a kill during the very first start leaves: a file with part of the schema.
    TEMPORAL.folder.mkdir()
    with closing(sqlite3.connect(TEMPORAL.folder / DATABASE)) as database:
        database.execute("CREATE TABLE namespaces (id)")

    server, *others = await asyncio.gather(*(asyncio.to_thread(ensure_temporal) for _ in range(3)))
    assert others == [server, server]
    client = await Client.connect(server.address)
    await client.start_workflow("Anything", id="kept", task_queue="nobody")
    assert (await client.count_workflows(f"{EXIT_ATTRIBUTE} = 'error' AND {SCORE_ATTRIBUTE} > 1.5")).count == 0
    with urlopen(f"{server.ui_url}/api/v1/namespaces/default") as reply:
        assert json.load(reply)["config"]["workflowExecutionRetentionTtl"] == "3153600000s"
    process = process_of(TEMPORAL)
    assert {c.laddr.ip for c in process.net_connections() if c.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert "dummy-key" not in process.environ().values()

    kill(TEMPORAL)
    assert ensure_temporal() == server

    kill(TEMPORAL)
    with socket.create_server(("127.0.0.1", int(server.address.split(":")[1]))):
        moved = ensure_temporal()
    assert moved.address != server.address
    client = await Client.connect(moved.address)
    assert (await client.get_workflow_handle("kept").describe()).status.name == "RUNNING"
    assert (stop_all(), stop_all()) == (["Temporal"], [])


def test_a_damaged_database_is_reported_and_kept():
    TEMPORAL.folder.mkdir()
    (TEMPORAL.folder / DATABASE).write_text("damaged " * 100)
    with pytest.raises(RedraftError, match=r"(?s)Temporal did not start.*not a database.*server\.log"):
        ensure_temporal()
    assert (TEMPORAL.folder / DATABASE).read_text() == "damaged " * 100


def test_a_process_with_the_recorded_id_is_neither_trusted_nor_killed(monkeypatch, tmp_path):
    # The nearest thing to our server that is not ours: that of another home.
    ports = OLLAMA.ensure()
    stranger, record = process_of(OLLAMA), (OLLAMA.folder / "server.json").read_text()
    with monkeypatch.context() as patch:
        patch.setenv("REDRAFT_HOME", str(tmp_path / "other"))
        OLLAMA.folder.mkdir()
        (OLLAMA.folder / "server.json").write_text(record)
        assert stop_all() == []
        assert OLLAMA.ensure() != ports
        assert stop_all() == ["Ollama"]
    assert process_of(OLLAMA) == stranger


def test_a_port_taken_at_the_last_moment_is_given_up(monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as rival:
        taken, claim = rival.getsockname()[1], daemon._claim
        stale_answers = [taken]
        monkeypatch.setattr(daemon, "_claim", lambda port: stale_answers.pop() if stale_answers else claim(port))
        assert OLLAMA.ensure() != [taken]


def test_a_server_whose_starter_was_killed_is_replaced():
    OLLAMA.ensure()
    orphan = process_of(OLLAMA)
    (OLLAMA.folder / "server.json").unlink()
    OLLAMA.ensure()
    orphan.wait(10)
    assert process_of(OLLAMA) != orphan


def test_a_local_model_is_served_again_after_a_kill():
    url, served = ensure_model(SMALLEST_MODEL)
    kill(OLLAMA)
    assert ensure_model(SMALLEST_MODEL) == (url, served)
    request = {"model": served, "messages": [{"role": "user", "content": "Say hello."}], "max_tokens": 3}
    with urlopen(f"{url}/chat/completions", json.dumps(request).encode()) as reply:
        assert json.load(reply)["usage"]["completion_tokens"] > 0


def test_an_interrupted_install_is_done_again(monkeypatch, tmp_path):
    monkeypatch.setattr(folders, "cache", lambda: tmp_path)
    monkeypatch.setenv("PATH", "")

    async def cut_short(packages, prefix, **options):
        (prefix / "bin").mkdir(parents=True)
        (prefix / "bin/temporal").touch(0o755)
        raise OSError("disk full")

    with monkeypatch.context() as patch, pytest.raises(RedraftError, match=r"(?s)disk full.*on PATH"):
        patch.setattr(rattler, "install", cut_short)
        TEMPORAL.executable()
    assert b"Server" in subprocess.check_output([TEMPORAL.executable(), "--version"])


def test_a_program_on_path_is_preferred(monkeypatch, tmp_path):
    (tmp_path / "temporal").touch(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert program("temporal", "never installed") == tmp_path / "temporal"
