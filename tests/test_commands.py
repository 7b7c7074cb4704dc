"""Command checks and their sandbox. Every secret here is a decoy, and every listener is the test's own."""

import asyncio
import json
import os
import shlex
import signal
import socket
import subprocess
import sys
import uuid
import venv
from pathlib import Path

import psutil
import pytest

import redraft
from redraft.activities import commands
from redraft.activities.commands import Command, run_command, split_words
from redraft.embedded.temporal import ensure_temporal
from redraft.inputs.recipe import Recipe
from redraft.system.sandbox import running
from tests.helpers import eventually

OWN_MECHANISMS = running.MECHANISMS.get(sys.platform, [])
DECOY = "decoy-4417"


@pytest.fixture
def offer(monkeypatch):
    """Sets the mechanisms that this computer seems to have."""

    def only(*mechanisms):
        monkeypatch.setitem(running.MECHANISMS, sys.platform, list(mechanisms))
        running.find_sandbox.cache_clear()

    yield only
    running.find_sandbox.cache_clear()


@pytest.fixture(params=OWN_MECHANISMS)
def mechanism(request, offer):
    running.find_sandbox()  # One must work. The other may be missing from this kernel.
    offer(request.param)
    try:
        running.find_sandbox()
    except redraft.InputError as error:
        pytest.skip(str(error))
    return request.param


@pytest.fixture
def job(tmp_path):
    (tmp_path / "job").mkdir()
    return tmp_path / "job"


@pytest.fixture
def scratches(tmp_path, monkeypatch):
    """Where scratch folders are made."""
    (tmp_path / "scratches").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratches"))
    return tmp_path / "scratches"


def write(path, text=DECOY):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


async def check(job, draft, line="python draft.py", *, seconds=60, copy_files=(), sandbox=True):
    return await run_command(line, Command(job, "draft.py", copy_files, sandbox), draft, seconds)


def trying(*statements):
    """A draft that runs each statement that it is allowed to, and then fails, so that its output is reported."""
    return f"""
import glob, os, socket
for statement in {statements!r}:
    try:
        exec(statement)
    except OSError:
        pass
raise SystemExit("tried all")
"""


def reading(*paths):
    return trying(*(f"print(open({str(path)!r}).read())" for path in paths))


def printed(result):
    """The words that a draft from `trying` printed."""
    assert "tried all" in result.reason
    return result.reason.partition("\n")[2].replace("tried all", "").split()


def with_detached_child(mark, then):
    child = f"import os, time; os.setsid(); os.fork() and os._exit(0); open('ready', 'w'); time.sleep(600) # {mark}"
    return f"""
import os, subprocess, sys, time
subprocess.run([sys.executable, "-c", {child!r}])
while not os.path.exists("ready"):
    time.sleep(0.01)
{then}
"""


def is_running(mark):
    return any(mark in " ".join(process.info["cmdline"] or []) for process in psutil.process_iter(["cmdline"]))


def test_a_command_gets_the_draft_as_a_file_in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATABASE_PASSWORD", DECOY)
    write(tmp_path / "answer.txt", "the user's own file")
    write(
        tmp_path / "check.py",
        "import os, sys\n"
        "print('noise\\n' * 5000, 'DATABASE_PASSWORD' in os.environ)\n"
        "print(open('answer.txt').read() == open(sys.argv[1]).read() == sys.stdin.read() == '$(touch x); \"hi\"')\n"
        "os.remove('check.py')\n"
        "sys.exit(3)",
    )
    checks = {"command": "python check.py {draft}", "draft_file": "answer.txt"}
    result = redraft.refine(start='$(touch x); "hi"', checks=checks, max_rounds=0)
    (unmet,) = result.rounds[0].unmet
    assert (result.exit, unmet.split()[-2:], len(unmet) < 2000) == ("max_rounds", ["False", "True"], True)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["answer.txt", "check.py"]


async def test_a_draft_cannot_read_the_user_s_files(mechanism, job, tmp_path, monkeypatch):
    home = tmp_path / "home"
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.delenv("XDG_DATA_HOME", raising=False)
    monkeypatch.setenv("REDRAFT_HOME", str(tmp_path / "tools/lib/runs"))
    on_path = [write(folder / "bin/tool", "").parent for folder in (home, home / ".local", tmp_path / "tools", job)]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, [*on_path, job, os.environ["PATH"]])))
    names = [".ssh/id_ed25519", ".aws/credentials", "notes.txt", ".local/share/keyrings/login"]
    secrets = [*(home / name for name in names), job / ".env", job / "keys.txt", tmp_path / "tools/lib/runs/db"]
    draft = reading(*map(write, secrets), write(tmp_path / "tools/lib/library", "library"))
    assert printed(await check(job, draft)) == ["library"]
    assert printed(await check(job, draft, sandbox=False)).count(DECOY) == len(secrets)


@pytest.mark.skipif(sys.platform != "linux", reason="needs /proc")
async def test_a_draft_cannot_read_another_process_s_environment(mechanism, job):
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, env={"KEY": DECOY}) as decoy:
        draft = reading(f"/proc/{decoy.pid}/environ")
        assert printed(await check(job, draft)) == []
        assert DECOY in (await check(job, draft, sandbox=False)).reason


async def test_a_draft_changes_only_copies(mechanism, job, tmp_path):
    test = write(tmp_path / "tests/test_add.py", "from draft import add\ndef test_add(): assert add(1, 2) == 3")
    data, before = write(tmp_path / "data.txt"), test.read_text()
    harm = [f"open({str(path)!r}, 'w')" for path in ("../tests/test_add.py", test, data, job / "new")]
    harm += [f"os.truncate({str(data)!r}, 0)", f"os.remove({str(data)!r})"]
    assert printed(await check(job, trying(*harm), f"python draft.py ../tests/test_add.py {data}")) == []
    assert (test.read_text(), data.read_text(), list(job.iterdir())) == (before, DECOY, [])
    assert (await check(job, "from operator import add", "python -m pytest -q ../tests/test_add.py")).passed


async def test_a_word_that_happens_to_be_a_path_opens_no_secret(mechanism, job, tmp_path, monkeypatch):
    monkeypatch.setenv("REDRAFT_HOME", str(job / "runs"))
    for secret in (job / "runs/db", job / ".env"):
        write(secret)
    draft = "open('/dev/null', 'w')\n" + reading("runs/db", ".env", write(tmp_path / "key"))
    assert printed(await check(job, draft, "python draft.py . / /dev/null --cache=/tmp")) == []


async def test_a_folder_named_by_its_full_path_is_readable_but_for_hidden_files(mechanism, job, tmp_path):
    files = [write(tmp_path / "data/rows/a.csv", "rows"), write(tmp_path / "data/rows/.env")]
    assert printed(await check(job, reading(*files), copy_files=(str(tmp_path / "data"),))) == ["rows"]


@pytest.mark.parametrize("kind", [socket.SOCK_STREAM, socket.SOCK_DGRAM])
@pytest.mark.parametrize("family", [socket.AF_INET, socket.AF_UNIX])
async def test_a_draft_reaches_no_listener(mechanism, job, tmp_path_factory, family, kind):
    with socket.socket(family, kind) as listener:
        listener.bind(("127.0.0.1", 0) if family == socket.AF_INET else str(tmp_path_factory.mktemp("s") / "s"))
        listener.setblocking(False)
        if kind == socket.SOCK_STREAM:
            listener.listen()
        receive = listener.accept if kind == socket.SOCK_STREAM else lambda: listener.recv(1)
        makers = [f"socket.socket({family}, {kind})", f"socket.socketpair({family}, {kind})[0]"]
        draft = trying(*(f"s = {make}; s.connect({listener.getsockname()!r}); s.send(b'x')" for make in makers))
        assert printed(await check(job, draft)) == []
        with pytest.raises(BlockingIOError):
            receive()
        await check(job, draft, sandbox=False)
        assert receive()


async def test_another_environment_works_with_its_editable_installs(mechanism, job, tmp_path):
    venv.create(job / ".venv", symlinks=True)
    (packages,) = (job / ".venv").glob("lib/python*/site-packages")
    write(packages / "installed.py", "")
    write(packages / "flat.pth", f"{job}\n{write(tmp_path / 'other/src/single.py', '').parent}")
    write(job / "shop/__init__.py", "")
    write(job / "shop/prices.csv", "prices")
    tool = write(tmp_path / "tool", f"#!{job}/.venv/bin/python\nexec(open('draft.py').read())")
    tool.chmod(0o755)
    secrets = map(write, [job / ".env", job / "keys.json", job / "shop/.env", job / ".venv/pip.conf"])
    draft = "import installed, shop, single, sqlite3, ssl\n" + reading(job / "shop/prices.csv", *secrets)
    for line in (".venv/bin/python draft.py", str(tool)):
        assert printed(await check(job, draft, line)) == ["prices"]


async def test_the_worker_s_own_packages_work(mechanism, job):
    result = await check(job, "import asyncio, redraft.activities.code; asyncio.run(asyncio.sleep(0))")
    assert (result.passed, result.reason) == (True, "")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux keeps track of a process that detaches itself")
class TestNothingIsLeft:
    @pytest.fixture
    def mark(self):
        return uuid.uuid4().hex

    @pytest.mark.parametrize("sandbox", [True, False])
    async def test_after_a_pass(self, mechanism, job, scratches, mark, sandbox):
        locked = "for _ in range(1100): os.mkdir('a'); os.chdir('a')\nos.chmod('..', 0)"
        assert (await check(job, with_detached_child(mark, locked), sandbox=sandbox)).passed
        assert (is_running(mark), list(scratches.iterdir())) == (False, [])

    async def test_after_a_time_out(self, mechanism, job, scratches, mark):
        result = await check(job, with_detached_child(mark, "time.sleep(600)"), seconds=1.5)
        assert "ran for over 1.5 s" in result.reason
        assert (is_running(mark), list(scratches.iterdir())) == (False, [])

    async def test_after_cancelling(self, mechanism, job, scratches, mark):
        task = asyncio.create_task(check(job, with_detached_child(mark, "time.sleep(600)")))
        await asyncio.to_thread(eventually, lambda: list(scratches.glob("*/ready")))
        task.cancel()
        await asyncio.wait([task])
        assert (is_running(mark), list(scratches.iterdir())) == (False, [])

    @pytest.mark.parametrize("death", ["SIGKILL", "SIGHUP"])
    def test_after_the_worker_dies(self, mechanism, job, scratches, mark, death):
        write(job / "draft.txt", with_detached_child(mark, "time.sleep(600)"))
        code = "import signal; signal.signal(signal.SIGHUP, signal.SIG_DFL)\n"
        with subprocess.Popen(worker(job, [mechanism], code), start_new_session=True) as process:
            eventually(lambda: list(scratches.glob("*/ready")))
            assert is_running(mark)
            os.killpg(process.pid, getattr(signal, death))
        eventually(lambda: not is_running(mark) and not list(scratches.iterdir()))


def worker(job, mechanisms, first):
    """The command line of a process that runs `first`, checks the job's draft.txt, and prints how that went."""
    code = f"""
import asyncio, json, pathlib, sys
from redraft.activities.commands import Command, run_command
from redraft.system.sandbox import running
running.MECHANISMS[sys.platform] = {mechanisms!r}
job = pathlib.Path({str(job)!r})
result = asyncio.run(run_command("python draft.py", Command(job, "draft.py", ()), (job / "draft.txt").read_text(), 600))
print(json.dumps([running.find_sandbox()[0], result.reason]))
"""
    return [sys.executable, "-c", first + code]


@pytest.mark.parametrize("mechanism", ["landlock"], indirect=True)
def test_where_namespaces_are_refused_as_in_docker_landlock_takes_over(mechanism, job):
    like_docker = """
import errno, pyseccomp as seccomp
calls = seccomp.SyscallFilter(seccomp.ALLOW)
for name in ("unshare", "setns", "mount", "pivot_root"):
    calls.add_rule(seccomp.ERRNO(errno.EPERM), name)
for namespace in (0x20000, 0x10000000):
    calls.add_rule(seccomp.ERRNO(errno.EPERM), "clone", seccomp.Arg(0, seccomp.MASKED_EQ, namespace, namespace))
calls.add_rule(seccomp.ERRNO(errno.ENOSYS), "clone3")
calls.load()
"""
    write(job / "draft.txt", reading(write(job / ".env")))
    used, reason = json.loads(subprocess.check_output(worker(job, OWN_MECHANISMS, like_docker)))
    assert (used, reason.splitlines()[1:]) == ("landlock", ["tried all"])


def test_with_no_sandbox_a_job_is_refused_before_any_call_unless_it_does_without(offer, endpoint):
    offer()
    with pytest.raises(redraft.InputError, match="`sandbox = false`"):
        redraft.refine(task="t", checks={"command": "python -V"})
    assert endpoint.requests == []
    assert redraft.refine(task="t", checks={"command": "python -V", "sandbox": False}).passed


def test_a_workflow_s_input_cannot_switch_the_sandbox_off(job, spawn, endpoint, monkeypatch):
    monkeypatch.setenv("TEMPORAL_ADDRESS", ensure_temporal().address)
    file = write(job / "job.toml", "task = 't'\n[checks]\ncommand = 'python draft.txt'")
    spawn("worker", "--job", file, "--task-queue", "sandboxed")
    checks = {"command": "python draft.txt", "sandbox": False}
    result = redraft.refine(start=reading(write(job / ".env")), checks=checks, max_rounds=0, task_queue="sandboxed")
    (unmet,) = result.rounds[0].unmet
    assert ("tried all" in unmet, DECOY in unmet) == (True, False)


def test_a_variable_cannot_switch_the_sandbox_off():
    with pytest.raises(redraft.InputError, match="sandbox"):
        Recipe.of(task="t", checks={"command": "python -V", "sandbox": "{{ on }}"}).render({"on": "false"})


@pytest.mark.parametrize("status", [1, 126, 127])
async def test_any_status_is_the_draft_s_failure(mechanism, job, status):
    assert (await check(job, f"raise SystemExit({status})")).reason.endswith(f"failed with status {status}")


async def test_a_program_that_cannot_start_is_an_error(mechanism, job):
    write(job / "check", "#!/no/such/shell").chmod(0o755)
    with pytest.raises(redraft.RedraftError, match="could not run"):
        await check(job, "", "./check")


@pytest.mark.parametrize(
    ("line", "said"),
    [("no-such-program x", "no program"), ("python a | b", "no shell"), ("./script", "no program 'no-such-shell'")],
)
def test_a_command_that_cannot_run_is_refused_up_front(job, monkeypatch, line, said):
    monkeypatch.chdir(job)
    write(Path("script"), "#!/usr/bin/env no-such-shell\n").chmod(0o755)
    with pytest.raises(redraft.InputError, match=said):
        redraft.refine(start="a draft", checks={"command": line}, max_rounds=0)


def test_a_backslash_is_part_of_a_path_only_on_windows(monkeypatch):
    line = r'C:\Python\python.exe tests\a.py "C:\My Files\#1" \\server\share'
    monkeypatch.setattr(commands, "IS_WINDOWS", True)
    assert split_words(line) == [r"C:\Python\python.exe", r"tests\a.py", r"C:\My Files\#1", r"\\server\share"]
    monkeypatch.setattr(commands, "IS_WINDOWS", False)
    assert split_words(line) == shlex.split(line)
