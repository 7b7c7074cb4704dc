"""Temporal's own server, with its UI, on a SQLite file under REDRAFT_HOME."""

import json
import os
import subprocess
import time
from contextlib import closing, suppress
from dataclasses import dataclass

from redraft.core.names import EXIT_ATTRIBUTE, SCORE_ATTRIBUTE
from redraft.embedded.daemon import HOST, Daemon

DATABASE = "temporal.db"
RETENTION = f"{100 * 365 * 24 * 3600}s"  # A hundred years: the most that Temporal allows.
NAMESPACE_CACHE_SECONDS = 1
FEW_CORES = 2

PRAGMAS = {
    "journal_mode": "WAL",
    "synchronous": "FULL",  # A recorded call must survive a power cut.
    "locking_mode": "EXCLUSIVE",  # The server has one connection, and would lock the file afresh for each statement.
    "cache_size": -64 * 1024,  # In KiB.
    "temp_store": "MEMORY",
    "wal_autocheckpoint": 8000,  # In pages.
}
DYNAMIC_CONFIG = {
    # Hand an activity straight to the worker that asked for it, and pick up other tasks as they are written.
    "system.enableActivityEagerExecution": True,
    "history.transferProcessorMaxPollRPS": 1000,
    # The server looks for tasks that it was not told of once a minute, which the last rows of a batch would wait out.
    "history.transferProcessorMaxPollInterval": "2s",
    "matching.updateAckInterval": "5s",
    # Timers can wait a moment, so they are read in fewer, larger lots.
    "history.timerProcessorMaxPollRPS": 4,
    # Partitions spread a queue over machines. On one, they only add forwarding.
    "matching.numTaskqueueReadPartitions": 1,
    "matching.numTaskqueueWritePartitions": 1,
    # By default no timer or retry fires in under a second.
    "history.timerProcessorMaxTimeShift": "100ms",
    # Deleting a run waits until its close is acknowledged, by default for up to a minute.
    "history.transferProcessorUpdateAckInterval": "1s",
    # Each run that is being watched holds a long poll, and the default allows 1,200.
    "frontend.namespaceCount": 10_000,
    "system.namespaceCacheRefreshInterval": f"{NAMESPACE_CACHE_SECONDS}s",
    "frontend.enableServerVersionCheck": False,  # It would report to Temporal's makers.
}


@dataclass(frozen=True)
class Server:
    address: str
    ui_url: str


class Temporal(Daemon):
    title = "Temporal"
    name = "temporal"
    conda_spec = "temporalio-cli 1.7.*"
    usual_ports = (7233, 8233)

    def arguments(self, ports: list[int]) -> list[str]:
        return [
            "server",
            "start-dev",
            f"--ip={HOST}",
            f"--port={ports[0]}",
            f"--ui-port={ports[1]}",
            f"--db-filename={DATABASE}",
            *(f"--sqlite-pragma={key}={value}" for key, value in PRAGMAS.items()),
            f"--search-attribute={EXIT_ATTRIBUTE}=Keyword",
            f"--search-attribute={SCORE_ATTRIBUTE}=Double",
            *(f"--dynamic-config-value={key}={json.dumps(value)}" for key, value in DYNAMIC_CONFIG.items()),
        ]

    def settings(self, ports: list[int]) -> dict[str, str]:
        settings = {"GOGC": "400", "GODEBUG": "gcshrinkstackoff=1"}  # Memory for time.
        if (os.cpu_count() or 1) <= FEW_CORES:
            settings["GOMAXPROCS"] = "1"  # Its idle threads would spin on the core that the worker needs.
        return settings

    def before_start(self) -> None:
        """Discard a database whose creation was cut short: Temporal writes its schema only where there is no file."""
        import sqlite3

        path = self.folder / DATABASE
        if not path.exists():
            return
        # Namespaces are added after the last table, and without one there can be no runs to lose.
        # A file that cannot be read is left as it is, for the server to report.
        with suppress(sqlite3.Error):
            with closing(sqlite3.connect(path)) as database:
                has_table = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'namespaces'").fetchone()
                if has_table and database.execute("SELECT 1 FROM namespaces").fetchone():
                    return
            path.unlink()

    def configure(self, ports: list[int]) -> bool:
        """Keep finished runs, which Temporal would delete after a day."""
        try:
            namespace = json.loads(self._namespace(ports[0], "describe", "--output=json"))
            if namespace["config"]["workflowExecutionRetentionTtl"] != RETENTION:
                self._namespace(ports[0], "update", f"--retention={RETENTION}")
                # A run that closed while the old value was still cached would be deleted by it.
                time.sleep(NAMESPACE_CACHE_SECONDS * 1.5)
        except subprocess.CalledProcessError:
            return False
        return True

    def _namespace(self, port: int, *arguments: str) -> bytes:
        # The user's own Temporal profiles are for other servers.
        options = [f"--address={HOST}:{port}", "--namespace=default", "--command-timeout=10s", "--disable-config-file"]
        command = [str(self.executable()), "operator", "namespace", *arguments, *options]
        with (self.folder / "server.log").open("ab") as output:
            return subprocess.check_output(command, env=self.environment(), stdin=subprocess.DEVNULL, stderr=output)


TEMPORAL = Temporal()


def ensure_temporal() -> Server:
    """The embedded Temporal server, started unless it is running."""
    port, ui_port = TEMPORAL.ensure()
    return Server(address=f"{HOST}:{port}", ui_url=f"http://{HOST}:{ui_port}")
