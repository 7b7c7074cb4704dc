"""Trouble with the computer or the cluster, and what they are asked to bear."""

import asyncio
import json
import shutil
import subprocess
import sys
from datetime import timedelta
from types import SimpleNamespace

import pytest
from temporalio.api.operatorservice.v1 import RemoveSearchAttributesRequest
from temporalio.client import Client

import redraft
from redraft.core.names import EXIT_ATTRIBUTE
from redraft.testing import Reply
from tests.helpers import eventually, history_of, with_client

JOB = {"task": "Pitch Lisbon.", "musts": ["names a place"]}
FORK = """
import multiprocessing, redraft

def refine():
    try:
        print(redraft.refine(start=1, checks=bool, max_rounds=0).exit, flush=True)
    except redraft.RedraftError as error:
        print(error, flush=True)

refine()
child = multiprocessing.get_context("fork").Process(target=refine)
child.start()
child.join()
"""


def test_a_call_that_is_cut_off_before_its_first_heartbeat_is_counted(spawn, endpoint):
    endpoint.writer = [Reply(delay=600)]
    command = ("run", "--task", "Count me.", "--must", "m", "--json")
    killed = spawn(*command)
    endpoint.wait_for(1)
    killed.kill()
    usage = json.loads(spawn(*command).communicate(timeout=60)[0])["usage"]
    assert (usage["calls"], usage["unreported_calls"], usage["estimated_tokens"] > 0) == (2, 1, True)


def test_a_draft_is_limited_by_what_is_sent(endpoint):
    swollen = "\x01" * 380_000
    with pytest.raises(redraft.InputError, match="once escaped"):
        redraft.refine(**JOB, start=swollen)
    endpoint.writer = [swollen]
    result = redraft.refine(**JOB)
    assert (result.exit, "once escaped" in result.error, len(endpoint.requests)) == ("error", True, 1)


async def test_a_cluster_without_our_search_attributes_is_asked_once(own_home, endpoint, monkeypatch):
    request = RemoveSearchAttributesRequest(namespace="default", search_attributes=[EXIT_ATTRIBUTE])
    with_client(lambda client: client.operator_service.remove_search_attributes(request))

    def is_gone():
        try:
            with_client(lambda client: client.count_workflows(f"{EXIT_ATTRIBUTE} = '-'"))
        except Exception:
            return True

    eventually(is_gone)
    queries, count = [], Client.count_workflows
    monkeypatch.setattr(Client, "count_workflows", lambda *arguments: queries.append(1) or count(*arguments))
    results = await asyncio.gather(*(redraft.aio.refine(JOB) for _ in range(5)))
    assert all(result.passed for result in results) and len(queries) == 1


def test_the_takeover_time_is_a_setting(endpoint, monkeypatch):
    monkeypatch.setenv("REDRAFT_TAKEOVER_SECONDS", "45")
    events = history_of(redraft.refine(JOB).id).events
    steps = [e.activity_task_scheduled_event_attributes for e in events]
    assert [step.heartbeat_timeout.seconds for step in steps if step.activity_id] == [45, 45]


@pytest.mark.parametrize(("address", "seconds"), [("acme.a1b2c.tmprl.cloud:7233", 15), ("127.0.0.1:7233", 1.5)])
async def test_on_temporal_cloud_heartbeats_are_ten_times_rarer(address, seconds):
    client = await Client.connect(address, lazy=True)  # It connects to nothing.
    config = redraft.RedraftPlugin().configure_worker({"client": client})
    assert config["max_heartbeat_throttle_interval"] == timedelta(seconds=seconds)


@pytest.mark.skipif(sys.platform == "win32", reason="there is no fork")
def test_a_forked_child_gets_an_error_at_once(spawn):
    first, second = spawn(program=("-c", FORK)).communicate(timeout=60)[0].splitlines()
    assert first == "cleared_bar" and "'spawn'" in second


def test_a_full_disk_is_named_in_one_line(cli, endpoint, home, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=0))
    ran = cli("run", "--task", "t", "--must", "m")
    assert (ran.exit_code, ran.stderr.count("\n"), endpoint.requests) == (1, 1, [])
    assert f"the disk that holds {home} (REDRAFT_HOME) is full" in ran.stderr


def test_show_writes_utf_8_into_a_pipe_whatever_the_code_page(endpoint, monkeypatch):
    endpoint.writer = ["Żółta łódź 船"]
    id = redraft.refine(JOB).id
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    assert "Żółta łódź 船" in subprocess.check_output([sys.executable, "-m", "redraft", "show", id]).decode()
