"""A process that runs one command and cleans up after it, even when the worker has been killed.

It reads a `Request` from standard input and writes an `Ending` to standard output. The worker keeps standard input
open, so its end means that nobody is waiting any more.
"""

import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from queue import Empty, SimpleQueue

import psutil

from redraft.system.sandbox import linux, macos
from redraft.system.sandbox.request import Ending, Request
from redraft.system.sandbox.scratch import Scratch

OUTPUT_BYTES = 1500
# An endless loop may print anything. Linters begin with their faults, and test runners end with their counts.
HEAD_BYTES = 8 * 1024 * 1024
TAIL_BYTES = 64 * 1024


class Supervisor:
    def __init__(self, request: Request, scratch: Path) -> None:
        self.request = request
        self.scratch = Scratch(request, scratch)
        self.head = bytearray()
        self.tail = b""

    def run(self, status: SimpleQueue[int | None]) -> Ending:
        """Run the command until it ends, or until something else is put in `status`."""
        self.scratch.fill()
        with tempfile.TemporaryFile() as report:
            process = self._start(report.fileno())
            reader = threading.Thread(target=self._read_output, args=[process], daemon=True)
            reader.start()
            threading.Thread(target=lambda: status.put(process.wait()), daemon=True).start()
            threading.Thread(target=_watch_the_worker, args=[status], daemon=True).start()
            try:
                code = status.get(timeout=self.request.seconds)
            except Empty:
                code = None
            finally:
                _kill_all(process)
            reader.join(timeout=1)
            report.seek(0)
            # Bubblewrap's own failures look like a command's, but for its report.
            never_ran = self.request.mechanism == "bubblewrap" and code == 1 and b"exit-code" not in report.read()
        output = bytes(self.head) + self.tail
        return Ending(code, self._text(output[-OUTPUT_BYTES:]), not never_ran, whole_output=self._text(output))

    def _text(self, output: bytes) -> str:
        return output.decode(errors="replace").replace(f"{self.scratch.folder}{os.sep}", "").strip()

    def _start(self, report: int) -> subprocess.Popen[bytes]:
        request, scratch = self.request, self.scratch
        argv = scratch.arguments()
        confine, shared = None, []
        match request.mechanism:
            case "bubblewrap":
                argv = [*linux.bubblewrap(request, scratch.top, scratch.folder, report), *argv]
                confine, shared = linux.beside_bubblewrap().load, [report]
            case "landlock":
                confine = linux.landlock(request, scratch.top)
            case "seatbelt":
                argv = [*macos.seatbelt(request, scratch.top), *argv]
        with scratch.draft.open("rb") as stdin:
            return subprocess.Popen(
                argv,
                cwd=scratch.folder,
                env=scratch.environment(),
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=shared,
                preexec_fn=confine,  # Safe, as no thread has started yet.
                start_new_session=True,
            )

    def _read_output(self, process: subprocess.Popen[bytes]) -> None:
        while process.stdout and (chunk := os.read(process.stdout.fileno(), 1 << 16)):
            if len(self.head) < HEAD_BYTES:
                self.head += chunk
            else:
                self.tail = (self.tail + chunk)[-TAIL_BYTES:]


def main() -> None:
    request = Request(**json.loads(sys.stdin.buffer.readline()))
    status: SimpleQueue[int | None] = SimpleQueue()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda received, _: status.put(-received))
    if sys.platform == "linux":
        linux.adopt_orphans()
    scratch = Path(tempfile.mkdtemp(prefix="redraft-")).resolve()
    try:
        ending = Supervisor(request, scratch).run(status)
    except (OSError, subprocess.SubprocessError) as error:
        ending = Ending(None, str(error), started=False)
    finally:
        _remove(scratch)
    print(json.dumps(asdict(ending)))


def _watch_the_worker(status: SimpleQueue[int | None]) -> None:
    os.read(sys.stdin.fileno(), 1)
    status.put(None)


def _kill_all(process: subprocess.Popen[bytes]) -> None:
    descendants = psutil.Process().children(recursive=True)
    if sys.platform != "win32":
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)
    while descendants:  # One may start another before it dies.
        for descendant in descendants:
            with suppress(psutil.Error):
                descendant.kill()
        gone, _ = psutil.wait_procs(descendants, timeout=1)
        descendants = psutil.Process().children(recursive=True) if gone else []


def _remove(scratch: Path) -> None:
    with suppress(RecursionError):
        shutil.rmtree(scratch, ignore_errors=True)
    if scratch.exists() and sys.platform != "win32":  # It holds folders that are locked, or nested very deeply.
        subprocess.run(["chmod", "-R", "u+rwx", scratch], env={"PATH": os.defpath}, check=False)
        subprocess.run(["rm", "-rf", scratch], env={"PATH": os.defpath}, check=False)


if __name__ == "__main__":
    main()
