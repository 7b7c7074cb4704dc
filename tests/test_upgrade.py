"""A REDRAFT_HOME that the first release made opens whole, and carries on without paying again."""

import io
import json
import os
import shutil
import subprocess
import tarfile
from collections import Counter
from pathlib import Path

import pytest

import redraft
from redraft.embedded import stop_all
from redraft.testing import Reply
from tests.batches import batch_id, output
from tests.helpers import ROOT, eventually

FORMAT_1 = "9cfd4a8"
FILES = {
    "run.toml": 'task = "Killed. HOLD"\nmusts = ["m"]\nchecks.python = "checks.py:fine"',
    "checks.py": "from helper import ANSWER\ndef fine(draft): return ANSWER",
    "helper.py": "ANSWER = True",
    "job.toml": 'task = "Sell {{ product }}."\nmusts = ["m"]\nmax_rounds = 0\nchecks.python = "checks.py:fine"',
    "half.csv": "product\na\nhard\na\nHOLD\nlast",
    "whole.csv": "product\nx\ny",
    "race.toml": 'task = "Race {{ n }}."\nmodels = ["small"]\nreference = "large"\nruns = 1\nconcurrency = 1',
    "inputs.csv": "n\n1\nHOLD",
    "judge.toml": 'task = "Greet."\nmusts = ["is polite"]',
    "labelled.csv": "draft,label\nHello.,pass\nHOLD,pass\nHi.,pass",
}
KILLED = ("run", "run.toml", "--json")
WAITING = ("run", "--task", "Waiting.", "--must", "m", "--review")
HALF = ("batch", "job.toml", "half.csv", "--out", "half-out.csv", "--concurrency", 1)
WHOLE = ("batch", "job.toml", "whole.csv", "--out", "whole-out.csv", "--json")
RACE = ("race", "race.toml", "--rows", "inputs.csv", "--json")
CALIBRATE = ("calibrate", "judge.toml", "labelled.csv", "--repeats", 1, "--concurrency", 1, "--json")


@pytest.fixture
def released(own_home, spawn, tmp_path_factory):
    """Starts a command of the release, as its commit has it."""
    archive = subprocess.run(
        ["git", "archive", FORMAT_1, "src", "activities", "workflows"], cwd=ROOT, capture_output=True
    )
    if archive.returncode and not os.environ.get("CI"):
        pytest.skip("this needs the repository's history")
    folder = tmp_path_factory.mktemp("released")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    for name in ("activities", "workflows"):
        (folder / name).rename(folder / "src" / "redraft" / name)
    main = f"import sys; sys.path.insert(0, {str(folder / 'src')!r}); import redraft.wire, redraft.__main__"
    return lambda *arguments: spawn(*arguments, program=("-c", main))


def first_id(process):
    return next(line for line in process.stderr if line.startswith(("Run ", "Race ", "Batch "))).split()[1]


def test_everything_opens_and_carries_on(released, cli, endpoint):
    for name, text in FILES.items():
        Path(name).write_text(text)
    endpoint.judge = lambda request: Reply("hard" not in request.text, delay=300 if "HOLD" in request.text else 0)

    finished = json.loads(released("run", "--task", "Finished.", "--must", "m", "--json").communicate()[0])
    whole = json.loads(released(*WHOLE).communicate()[0])
    processes = [released(*command) for command in (KILLED, WAITING, HALF, RACE, CALIBRATE)]
    killed, waiting, half, race = map(first_id, processes[:4])
    eventually(lambda: sum("HOLD" in request.text for request in endpoint.calls("judge")) == 4, 90)
    eventually(lambda: redraft.show(waiting).waiting)
    for process in processes:
        process.kill()
        process.wait()
    stop_all()
    endpoint.release()
    paid = len(endpoint.requests)

    assert redraft.show(finished["id"]) == redraft.Result.model_validate(finished)
    assert redraft.load_batch(whole["id"]) == redraft.BatchResult.model_validate(whole)
    rows = [(row.result.exit, bool(row.result.draft)) for row in redraft.load_batch(half).rows]
    assert rows == [("cleared_bar", True), ("max_rounds", True), ("cleared_bar", True), (None, True), (None, False)]
    listed = {run.id: run.status for run in redraft.list_runs()}
    assert [listed[id] for id in (killed, waiting, half, race)] == ["unfinished", "waiting", "unfinished", "unfinished"]
    assert listed[whole["id"]] == listed[finished["id"]] == "cleared_bar"
    for id in (finished["id"], half, race):
        assert cli("report", id, "--out", f"{id}.html").exit_code == 0
    assert cli("replay").exit_code == 0 and len(endpoint.requests) == paid

    assert json.loads(cli(*KILLED).stdout)["id"] == killed and redraft.show(killed).passed
    assert redraft.accept(waiting).exit == "accepted"
    assert redraft.BatchResult.model_validate_json(cli(*WHOLE).stdout) == redraft.BatchResult.model_validate(whole)
    assert cli("resume", half).exit_code == 3 and batch_id(cli(*HALF).stderr) == half
    assert [row["exit"] for row in output("half-out.csv")] == ["cleared_bar", "max_rounds", *["cleared_bar"] * 3]
    assert (json.loads(cli(*RACE).stdout)["id"], len(redraft.load_race(race).rows)) == (race, 2)
    assert json.loads(cli(*CALIBRATE).stdout)["agreement"]["total"] == 3
    # The four calls that were in flight, and then the last row and the last reading, which had not begun.
    later = Counter((request.role, "HOLD" in request.text) for request in endpoint.requests[paid:])
    assert later == {("judge", True): 4, ("writer", False): 1, ("judge", False): 2}

    shutil.copy("whole.csv", "moved.csv")
    assert cli("batch", "job.toml", "moved.csv", "--out", "moved-out.csv").exit_code == 0
    assert cli(*HALF, "--max-rounds", 1).exit_code == 3 and len(endpoint.requests) == paid + 9
    assert redraft.delete(half) == [half] and redraft.load_batch(half) is None
