"""Command checks: no shell, a scratch folder, a time limit, and none of the worker's environment."""

import asyncio
import os
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from redraft.core.checks import found
from redraft.core.errors import InputError, RedraftError
from redraft.core.job import Checks
from redraft.core.result import CheckResult

FEEDBACK_BYTES = 1500
CANNOT_RUN = (126, 127)
_PASSED_ON = ("LANG", "LC_ALL", "SYSTEMROOT", "PATHEXT")


@dataclass(frozen=True)
class Command:
    folder: Path
    """What the command's relative paths start from."""
    draft_file: str
    copy_files: tuple[str, ...]

    @classmethod
    def of(cls, folder: Path, checks: Checks) -> Self:
        return cls(folder, checks.draft_file, tuple(checks.copy_files))


def arguments(line: str, command: Command) -> list[str]:
    """The program's full path, and its arguments."""
    try:
        program, *rest = shlex.split(line)
    except ValueError as error:
        raise InputError(f"the command `{line}` cannot be read: {error}") from None
    if operator := next((word for word in rest if word in ("|", "||", "&&", ";", ">", ">>", "<", "2>&1")), None):
        raise InputError(f"the command `{line}` uses `{operator}`, but no shell runs it: put it in a script")
    path = shutil.which(command.folder / program if "/" in program else program, path=_search_path())
    if path is None:
        raise InputError(f"the command `{line}` cannot run: there is no program '{program}'")
    return [str(path), *rest]


def needed_files(line: str, command: Command) -> list[str]:
    """The job's files that the command names or is given. They are copied, so a draft cannot harm them."""
    if missing := [name for name in command.copy_files if not (command.folder / name).exists()]:
        raise InputError(f"checks.copy_files: there is no {command.folder / missing[0]}")
    named = [word.partition("::")[0] for word in arguments(line, command)[1:]]
    return [
        name
        for name in (*named, *command.copy_files)
        if name and not Path(name).is_absolute() and os.path.exists(command.folder / name)  # noqa: PTH110 (never raises)
    ]


async def run_command(line: str, command: Command, draft: str, seconds: float) -> CheckResult:
    with tempfile.TemporaryDirectory(prefix="redraft-", ignore_cleanup_errors=True) as name:
        scratch = Path(name).resolve()
        draft_path = scratch / command.draft_file
        outside = await asyncio.to_thread(_furnish, scratch, line, command)
        draft_path.write_bytes(draft.encode())
        argv = [outside.get(word, word).replace("{draft}", str(draft_path)) for word in arguments(line, command)]
        env = {key: os.environ[key] for key in _PASSED_ON if key in os.environ} | {"PATH": _search_path()}
        env |= dict.fromkeys(("HOME", "TMPDIR", "TEMP", "USERPROFILE"), str(scratch))
        with draft_path.open("rb") as stdin:
            process = await asyncio.create_subprocess_exec(
                *argv,
                cwd=scratch,
                env=env | {"REDRAFT_DRAFT": str(draft_path), "PYTHONUTF8": "1"},
                stdin=stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
        status, tail = await _finish(process, seconds)
    output = tail.decode(errors="replace").replace(f"{scratch}{os.sep}", "").strip()
    if status in CANNOT_RUN:
        raise RedraftError(f"the command `{line}` could not run (status {status}): {output}")
    # Running out of time counts against the draft, which may hold an endless loop.
    ending = f"ran for over {seconds:g} s" if status is None else f"failed with status {status}"
    return found(line, status == 0, f"`{line}` {ending}:\n{output}".rstrip(":\n"))


def _furnish(scratch: Path, line: str, command: Command) -> dict[str, str]:
    """Copy the needed files in. Returns the full path of each that lies outside the job's folder."""
    outside = {}
    for name in needed_files(line, command):
        source, copy = command.folder / name, scratch / name
        if ".." in Path(name).parts:
            outside[name] = str(source.resolve())
        elif source.is_dir():
            shutil.copytree(source, copy, dirs_exist_ok=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
        else:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source, copy)
    return outside


async def _finish(process: asyncio.subprocess.Process, seconds: float) -> tuple[int | None, bytes]:
    """The exit status, or None if time ran out, and the end of the output. Nothing is left running."""
    tail = b""
    try:
        async with asyncio.timeout(seconds):
            while process.stdout and (chunk := await process.stdout.read(1 << 16)):
                tail = (tail + chunk)[-FEEDBACK_BYTES:]
            return await process.wait(), tail
    except TimeoutError:
        return process.returncode, tail  # It has one if only a child of the command held the pipe open.
    finally:
        with suppress(ProcessLookupError, PermissionError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)


def _search_path() -> str:
    """The worker's own environment first, so that `python` and `pytest` are the ones beside it."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
