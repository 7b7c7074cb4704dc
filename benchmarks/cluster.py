"""A scratch embedded server and real worker processes, for the benchmarks that kill things."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import psutil

from redraft.background import blocking
from redraft.client.session import close_sessions
from redraft.embedded import stop_all
from redraft.embedded.temporal import ensure_temporal

QUEUE = "redraft"


class Cluster:
    def __init__(self, home: Path) -> None:
        self.home = home
        self.workers: list[subprocess.Popen[bytes]] = []

    def add_worker(self) -> subprocess.Popen[bytes]:
        with (self.home / "workers.log").open("ab") as log:
            self.workers.append(subprocess.Popen([sys.executable, "-m", "redraft", "worker"], stderr=log))
        return self.workers[-1]

    def kill_worker(self, index: int) -> None:
        worker = self.workers.pop(index)
        worker.kill()
        worker.wait()

    def kill_server(self) -> None:
        server = psutil.Process(json.loads((self.home / "temporal" / "server.json").read_text())["pid"])
        server.kill()
        psutil.wait_procs([server], timeout=2)


@contextmanager
def cluster(endpoint_url: str, **settings: str) -> Iterator[Cluster]:
    clean = {
        key: value for key, value in os.environ.items() if not key.startswith(("REDRAFT_", "OPENAI_", "TEMPORAL_"))
    }
    with tempfile.TemporaryDirectory() as home:
        ours = {"REDRAFT_HOME": home, "REDRAFT_MODEL": "scripted", "OPENAI_BASE_URL": endpoint_url, **settings}
        with mock.patch.dict(os.environ, clean | ours | {"TEMPORAL_CONFIG_FILE": f"{home}/none.toml"}, clear=True):
            ensure_temporal()
            running = Cluster(Path(home))
            try:
                yield running
            finally:
                while running.workers:
                    running.kill_worker(0)
                blocking(close_sessions)()
                stop_all()
