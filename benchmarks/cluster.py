"""A scratch embedded server and real worker processes, for the benchmarks that kill things."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from unittest import mock

import psutil

from benchmarks.environments import fresh_home, variables
from benchmarks.systems.common import MODEL
from redraft.client.session import close_sessions
from redraft.embedded.temporal import ensure_temporal
from redraft.system.threads import blocking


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
    with (
        fresh_home() as home,
        mock.patch.dict(os.environ, variables(endpoint_url, REDRAFT_MODEL=MODEL, **settings), clear=True),
    ):
        ensure_temporal()
        running = Cluster(home)
        try:
            yield running
        finally:
            while running.workers:
                running.kill_worker(0)
            blocking(close_sessions)()
