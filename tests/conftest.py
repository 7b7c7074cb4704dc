"""Every test gets a real Temporal server, and a model endpoint on loopback."""

import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from redraft.cli import cli as commands
from redraft.client.session import close_sessions
from redraft.embedded import stop_all
from redraft.embedded.temporal import TEMPORAL, ensure_temporal
from redraft.system.threads import blocking
from redraft.testing import ScriptedEndpoint
from tests.batches import JOB, product

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")
# A suite that was started in the background ignores Ctrl-C, and the commands that it spawns would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """A REDRAFT_HOME for this process. Its embedded server starts when a test first needs it."""
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("REDRAFT_", "OPENAI_", "TEMPORAL_", "OTEL_"))]:
            patch.delenv(name)
        patch.setenv("REDRAFT_HOME", str(folder))
        patch.setenv("TEMPORAL_CONFIG_FILE", str(folder / "no-profiles.toml"))
        patch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:9/v1")
        patch.setattr(TEMPORAL, "usual_ports", (0, 0))  # Parallel test processes must not take each other's ports.
        yield folder
        blocking(close_sessions)()
        stop_all()


@pytest.fixture
def own_home(tmp_path_factory, monkeypatch):
    """An empty REDRAFT_HOME with a server of its own, for a test that must see nothing of the others."""
    folder = tmp_path_factory.mktemp("own-home")
    with monkeypatch.context() as patch:
        patch.setenv("REDRAFT_HOME", str(folder))
        yield folder
        blocking(close_sessions)()
        stop_all()


@pytest.fixture
def another_machine(tmp_path_factory):
    """Within it, there is an empty REDRAFT_HOME and an empty folder, on the same Temporal server."""

    @contextmanager
    def elsewhere():
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TEMPORAL_ADDRESS", ensure_temporal().address)
            patch.setenv("REDRAFT_HOME", str(tmp_path_factory.mktemp("another-home")))
            patch.chdir(tmp_path_factory.mktemp("another-folder"))
            yield

    return elsewhere


@pytest.fixture
def endpoint(monkeypatch):
    """The default model. Set its `writer`, `editor` and `judge` scripts before the run."""
    with ScriptedEndpoint() as scripted:
        monkeypatch.setenv("OPENAI_BASE_URL", scripted.url)
        monkeypatch.setenv("REDRAFT_MODEL", "scripted")
        yield scripted
        blocking(close_sessions)()


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in this process, in an empty folder. The result has `exit_code`, `stdout` and `stderr`."""
    monkeypatch.chdir(tmp_path)
    return lambda *arguments: CliRunner().invoke(commands, [str(a) for a in arguments], catch_exceptions=False)


@pytest.fixture
def spawn(tmp_path):
    """Starts a command, or with `program=` another script, as a real process. It is killed when the test ends."""
    ensure_temporal()
    processes = []

    def start(*arguments, program=("-m", "redraft")):
        command = [sys.executable, *map(str, program), *map(str, arguments)]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "stdin": subprocess.DEVNULL}
        processes.append(subprocess.Popen(command, cwd=tmp_path, text=True, **pipes))
        return processes[-1]

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture
def batch_job(cli, endpoint, tmp_path, monkeypatch):
    """A job.toml for products, and a writer for it."""
    Path("job.toml").write_text(JOB)
    monkeypatch.setenv("REDRAFT_MODEL", tmp_path.name)  # Else the tests would share the runs of their equal rows.
    endpoint.writer = lambda request: f"Buy {product(request)}."
