"""A background server that outlives the command that started it, shared by all commands with one REDRAFT_HOME."""

import json
import logging
import os
import socket
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

from redraft.core.errors import RedraftError
from redraft.system import folders
from redraft.system.programs import exclusive, program

log = logging.getLogger("redraft")

HOST = "127.0.0.1"
START_SECONDS = 60
START_ATTEMPTS = 3
STOP_SECONDS = 3

# A server is known by this variable in its environment. Process IDs get reused, and start times move with the clock.
MARK = "REDRAFT_DAEMON"
# Nothing else is passed on, so that no API key is.
INHERITED = ("PATH", "HOME", "TMPDIR", "LD_LIBRARY_PATH", "SYSTEMROOT", "USERPROFILE", "LOCALAPPDATA", "TEMP")


class Daemon(ABC):
    title: str
    name: str  # Of the program, and of its folder under REDRAFT_HOME.
    conda_spec: str
    usual_ports: tuple[int, ...]

    @abstractmethod
    def arguments(self, ports: list[int]) -> list[str]:
        """What follows the program on its command line. It runs in `folder`."""

    @abstractmethod
    def settings(self, ports: list[int]) -> dict[str, str]:
        """The server's own environment variables."""

    def before_start(self) -> None:  # noqa: B027
        """Repair whatever a kill may have left."""

    def configure(self, ports: list[int]) -> bool:
        """Finish setting up a server that is listening. False if it cannot answer yet."""
        return True

    @property
    def folder(self) -> Path:
        return folders.home() / self.name

    def executable(self) -> Path:
        return program(self.name, self.conda_spec)

    def environment(self) -> dict[str, str]:
        return {name: os.environ[name] for name in INHERITED if name in os.environ}

    def ensure(self) -> list[int]:
        """The ports of the server, which is started unless it is running."""
        if ports := self._running_ports():
            return ports
        try:
            self.folder.mkdir(mode=0o700, exist_ok=True)
            with exclusive(self.folder):
                return self._running_ports() or self._start()
        except OSError as error:
            raise RedraftError(f"Could not start {self.title}: {error}. Fix that and try again.") from error

    def stop(self) -> bool:
        """Stop the server, and say whether it was running."""
        with exclusive(self.folder):
            return self._end_processes()

    def _start(self) -> list[int]:
        executable = self.executable()
        log.info("Starting %s in the background (`redraft down` stops it)", self.title)
        _, previous = self._recall()
        self._record(None, previous)
        self._end_processes()  # A start that was interrupted, or the children of a killed server.
        _wait_for(lambda: all(map(_claim, previous)), 1)  # A server that was just killed needs a moment to let go.
        output = self.folder / "server.log"
        if output.exists():
            output.replace(self.folder / "previous.log")

        # Another program can take a port between our choosing it and the server's binding it.
        for _ in range(START_ATTEMPTS):
            self.before_start()
            ports = self._choose_ports(previous)
            process = self._spawn(executable, ports, output)
            if self._comes_up(process, ports):
                self._record(process.pid, ports)
                return ports
            hung = process.poll() is None
            self._end_processes()
            if hung:
                break
        last_words = "\n".join(output.read_text("utf-8", "replace").strip().splitlines()[-3:])
        raise RedraftError(
            f"{self.title} did not start: {last_words[-600:] or 'it gave no reason'}\n"
            f"See {output}, and check that {executable} works and is recent (redraft installs {self.conda_spec})."
        )

    def _choose_ports(self, previous: list[int]) -> list[int]:
        # Clients and links that are still open point at the previous ports.
        wishes = zip(previous or self.usual_ports, self.usual_ports, strict=True)
        return [_claim(last) or _claim(usual) or _claim(0) for last, usual in wishes]

    def _spawn(self, executable: Path, ports: list[int], output: Path) -> subprocess.Popen[bytes]:
        with output.open("ab") as file:
            process = subprocess.Popen(
                [executable, *self.arguments(ports)],
                cwd=self.folder,
                env=self.environment() | self.settings(ports) | {MARK: str(self.folder)},
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                # Out of reach of the terminal's Ctrl-C: the first on POSIX, the second on Windows.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        threading.Thread(target=process.wait, daemon=True).start()  # Leaves no zombie if it dies before we do.
        return process

    def _comes_up(self, process: subprocess.Popen[bytes], ports: list[int]) -> bool:
        def settled() -> bool:
            return process.poll() is not None or (_listens(process.pid, ports) and self.configure(ports))

        return _wait_for(settled, START_SECONDS) and process.poll() is None

    def _running_ports(self) -> list[int]:
        pid, ports = self._recall()
        return ports if pid and self._owns(pid) else []

    def _owns(self, pid: int) -> bool:
        try:
            return psutil.Process(pid).environ().get(MARK) == str(self.folder)
        except psutil.Error:
            return False

    def _end_processes(self) -> bool:
        namesakes = (p for p in psutil.process_iter(["name"]) if self.name in (p.info["name"] or ""))
        ours = [process for process in namesakes if self._owns(process.pid)]
        for end in (psutil.Process.terminate, psutil.Process.kill):
            for process in ours:
                with suppress(psutil.NoSuchProcess):
                    end(process)
            if _wait_for(lambda: not any(self._owns(process.pid) for process in ours), STOP_SECONDS):
                break
        return bool(ours)

    def _recall(self) -> tuple[int | None, list[int]]:
        """The ID of the last server that became ready, and its ports."""
        try:
            record = json.loads((self.folder / "server.json").read_bytes())
        except (OSError, ValueError):  # Never written, or being written: the caller looks again under the lock.
            return None, []
        return record["pid"], record["ports"]

    def _record(self, pid: int | None, ports: list[int]) -> None:
        (self.folder / "server.json").write_text(json.dumps({"pid": pid, "ports": ports}))


def _claim(port: int) -> int:
    """The port if it is free, or else 0. Port 0 asks for any."""
    try:
        with socket.create_server((HOST, port)) as listener:
            return int(listener.getsockname()[1])
    except OSError:
        return 0


def _listens(pid: int, ports: list[int]) -> bool:
    """Whether this very process holds the ports. An answer on them could come from a stranger."""
    try:
        process = psutil.Process(pid)
        family = [process, *process.children(recursive=True)]  # The program on PATH may be a wrapper.
        held = {c.laddr.port for p in family for c in p.net_connections("tcp4") if c.status == psutil.CONN_LISTEN}
    except psutil.Error:
        return False
    return held.issuperset(ports)


def _wait_for(condition: Callable[[], bool], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not condition():
        if time.monotonic() > deadline:
            return False
        time.sleep(0.05)
    return True
