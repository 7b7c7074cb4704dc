"""The worker's side: finding a sandbox that works on this computer, and handing a command to a supervisor."""

import asyncio
import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from functools import cache
from pathlib import Path

from redraft.core.errors import InputError, RedraftError
from redraft.system.programs import program
from redraft.system.sandbox.macos import SANDBOX_EXEC
from redraft.system.sandbox.readable import View, system_paths
from redraft.system.sandbox.request import Ending, Mechanism, Request

MECHANISMS: dict[str, list[Mechanism]] = {"linux": ["bubblewrap", "landlock"], "darwin": ["seatbelt"]}
"""For each platform, the best first."""


async def supervise(request: Request) -> Ending:
    """Run the request. However this call or this process ends, the command and its scratch folder go."""
    supervisor = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "redraft.system.sandbox.supervisor"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,  # So that it outlives a closed terminal, and Ctrl-C does not reach it.
    )
    assert supervisor.stdin and supervisor.stdout and supervisor.stderr
    try:
        supervisor.stdin.write(json.dumps(asdict(request)).encode() + b"\n")
        answer, crash = await asyncio.gather(supervisor.stdout.read(), supervisor.stderr.read())
    finally:
        supervisor.stdin.close()
        await supervisor.wait()
    if not answer:
        last_line = crash.decode(errors="replace").strip().rpartition("\n")[2]
        return Ending(None, last_line or "its supervisor was killed", started=False)
    return Ending(**json.loads(answer))


def sandboxed(request: Request, view: View) -> Request:
    """The request, confined to `view` by this computer's sandbox."""
    return _confined(request, view, *find_sandbox())


@cache
def find_sandbox() -> tuple[Mechanism, str]:
    """The first mechanism that can run a program here, and its tool. Raises an `InputError` if none can."""
    problems = []
    for mechanism in MECHANISMS.get(sys.platform, []):
        try:
            with ThreadPoolExecutor(1) as thread:  # The caller's thread may be running an event loop already.
                return mechanism, thread.submit(_working_tool, mechanism).result()
        except (RedraftError, OSError) as error:
            problems.append(f"{mechanism}: {str(error).splitlines()[0]}")
    reason = "; ".join(problems) or f"there is none for {sys.platform}"
    raise InputError(
        f"command checks need a sandbox, and none works here ({reason}). "
        "To run them with this worker's rights, set `sandbox = false` under [checks]"
    )


def _working_tool(mechanism: Mechanism) -> str:
    tool = _tool(mechanism)
    true = Path(shutil.which("true", path=os.defpath) or shutil.which("true") or "true")
    trial = _confined(Request([str(true)], env={}, seconds=60), View(system_paths()), mechanism, tool)
    ending = asyncio.run(supervise(trial))
    if ending.status != 0:
        raise RedraftError(ending.output or f"a trial ended with status {ending.status}")
    return tool


def _tool(mechanism: Mechanism) -> str:
    if mechanism == "bubblewrap":
        return str(program("bwrap", "bubblewrap"))
    return SANDBOX_EXEC if mechanism == "seatbelt" else ""


def _confined(request: Request, view: View, mechanism: Mechanism, tool: str) -> Request:
    readable, listable = sorted(map(str, view.outermost)), sorted(map(str, view.listable))
    return replace(request, mechanism=mechanism, tool=tool, readable=readable, listable=listable)
