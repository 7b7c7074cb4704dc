"""Command checks: no shell, a scratch folder, a time limit, and a sandbox."""

import asyncio
import os
import shlex
import shutil
import site
import sys
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from redraft.activities import projects
from redraft.core.checks.command_output import false_success, read_failure, runs_python_tests
from redraft.core.checks.results import found
from redraft.core.errors import InputError, RedraftError
from redraft.core.job import Checks
from redraft.core.result import CheckResult
from redraft.system.sandbox.installs import interpreter_of
from redraft.system.sandbox.project import Project
from redraft.system.sandbox.readable import own_folders, view_for
from redraft.system.sandbox.request import Ending, Request

# `sandbox.running` is imported where it is used, because most jobs have no command.

IS_WINDOWS = sys.platform == "win32"
MAX_SCRIPT_BYTES = 1024 * 1024
"""A larger file is data or a binary, and too slow to read for every command."""
_PASSED_ON = ("LANG", "LC_ALL", "SYSTEMROOT", "PATHEXT")
_OPERATORS = ("|", "||", "&&", ";", ">", ">>", "<", "2>&1")


@dataclass(frozen=True)
class Command:
    """How a command is run. It comes from the worker's own job file, and never from a workflow's input."""

    folder: Path
    """What the command's relative paths start from."""
    draft_file: str
    copy_files: tuple[str, ...]
    sandbox: bool = True

    @classmethod
    def of(cls, folder: Path, checks: Checks) -> Self:
        return cls(folder, checks.draft_file, tuple(checks.copy_files), checks.sandbox)

    @property
    def is_in_project(self) -> bool:
        """Then all of `folder` is copied, and not only the files that the command names."""
        return "/" in self.draft_file


def split_words(line: str) -> list[str]:
    lexer = shlex.shlex(line, posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if IS_WINDOWS:
        lexer.escape = ""  # There, a backslash is part of a path.
    try:
        return list(lexer)
    except ValueError as error:
        raise InputError(f"the command `{line}` cannot be read: {error}") from None


def arguments(line: str, command: Command) -> list[str]:
    """The program's full path, and its arguments."""
    program, *rest = split_words(line)
    if operator := next((word for word in rest if word in _OPERATORS), None):
        raise InputError(f"the command `{line}` uses `{operator}`, but no shell runs it: put it in a script")
    is_path = Path(program).name != program
    path = shutil.which(str(command.folder / program) if is_path else program, path=_search_path())
    if path is None:
        raise InputError(f"the command `{line}` cannot run: there is no program '{program}'")
    return [str(_absolute(Path(path))), *rest]


def needed_files(line: str, command: Command) -> list[str]:
    """The job's files that decide what the command makes of a draft."""
    named = _named_files(line, command)
    if command.is_in_project:
        return projects.code_of(_project(line, command), command.draft_file, named)
    return [name for name in named if not Path(name).is_absolute()]


def files_in_place(line: str, command: Command) -> list[Path]:
    """The files that the command names by their full path, and its program if that is the user's own."""
    program, *_ = split_words(line)
    own = [command.folder / program] if Path(program).name != program else []
    paths = (path for path in (*map(Path, _named_files(line, command)), *own) if path.is_absolute())
    return [path for path in paths if path.is_file() and path.stat().st_size <= MAX_SCRIPT_BYTES]


def validate_command(line: str, command: Command) -> None:
    """Raise an `InputError` if the command could not run here."""
    from redraft.system.sandbox.running import find_sandbox

    _named_files(line, command)
    if command.is_in_project:
        projects.draft_in(_project(line, command), command.draft_file)
    interpreter = interpreter_of(Path(arguments(line, command)[0]))
    if interpreter and not IS_WINDOWS and not shutil.which(interpreter, path=_search_path()):
        raise InputError(f"the command `{line}` cannot run: there is no program '{interpreter}'")
    if command.sandbox:
        find_sandbox()


async def run_command(line: str, command: Command, draft: str, seconds: float) -> CheckResult:
    from redraft.system.sandbox.running import supervise

    ending = await supervise(await asyncio.to_thread(_request, line, command, draft, seconds))
    if not ending.started:
        raise RedraftError(f"the command `{line}` could not run: {ending.output}")
    return await asyncio.to_thread(_result, line, command, draft, seconds, ending)


def _result(line: str, command: Command, draft: str, seconds: float, ending: Ending) -> CheckResult:
    # Running out of time counts against the draft, which may hold an endless loop. So does any status: it can choose.
    if ending.status is None:
        return found(line, 0, f"`{line}` ran for over {seconds:g} s:\n{ending.output}".rstrip(":\n"))
    if ending.status != 0:
        problem = f"failed with status {ending.status}"
    else:
        words = split_words(line)
        problem = false_success(ending.whole_output, runs_python_tests(words, _script(words, command)))
    if not problem:
        return found(line, 1, "")
    return read_failure(line, f"`{line}` {problem}", ending.whole_output, ending.output, draft, command.draft_file)


def _script(words: list[str], command: Command) -> str:
    """The text of the user's file in `python tests.py`."""
    is_script = len(words) > 1 and Path(words[0]).name.startswith("python") and words[1].endswith(".py")
    if not is_script or Path(words[1]) == Path(command.draft_file):
        return ""
    file = command.folder / words[1]
    return file.read_text("utf-8", errors="replace") if file.is_file() else ""


def _request(line: str, command: Command, draft: str, seconds: float) -> Request:
    from redraft.system.sandbox.running import sandboxed

    argv = arguments(line, command)
    request = Request(argv, _environment(), seconds, draft, command.draft_file)
    in_place = [_absolute(path) for path in map(Path, _named_files(line, command)) if path.is_absolute()]
    if command.is_in_project:
        request = projects.on_a_copy(request, _project(line, command), in_place)
    else:
        request = _with_named_files(request, line, command)
    if not command.sandbox:
        return request
    view = view_for(Path(argv[0]), _search_path(), in_place, _absolute(command.folder), projects.replaced_by(request))
    view.readable.update(map(Path, request.readable))
    return sandboxed(request, view)


def _with_named_files(request: Request, line: str, command: Command) -> Request:
    # The scratch folder stands for the one that holds the job and all its files, so `../tests` leads to a copy too.
    folder = _absolute(command.folder)
    sources = {_absolute(folder / name): folder / name for name in needed_files(line, command)}
    top = os.path.commonpath([folder, *sources])
    copies = {path.relative_to(top): str(source) for path, source in sources.items()}
    return replace(
        request,
        folder=str(folder.relative_to(top)),
        draft_file=str(folder.relative_to(top) / command.draft_file),
        folders=[str(copy.parent) for copy in copies],
        copies={str(copy): source for copy, source in copies.items()},
        never_copied=[str(path) for path in own_folders()],
    )


def _project(line: str, command: Command) -> Project:
    return projects.survey(command.folder, _named_files(line, command), command.copy_files)


def _named_files(line: str, command: Command) -> list[str]:
    if missing := [name for name in command.copy_files if not (command.folder / name).exists()]:
        raise InputError(f"checks.copy_files: there is no {command.folder / missing[0]}")
    named = [_file_in(word) for word in arguments(line, command)[1:]]
    exists = os.path.exists  # Unlike `Path.exists`, it never raises, and a word may be any text.
    return [name for name in (*named, *command.copy_files) if name and exists(command.folder / name)]


def _file_in(word: str) -> str:
    """As in `tests.py`, `tests.py::test_one` or `--config=lint.toml`."""
    value = word.partition("=")[2] if word.startswith("--") else word
    return value.partition("::")[0]


def _absolute(path: Path) -> Path:
    """Without `..`, but with its links: a virtual environment's Python works only through its link."""
    return Path(os.path.normpath(path.absolute()))


def _environment() -> dict[str, str]:
    env = {key: os.environ[key] for key in _PASSED_ON if key in os.environ}
    if site.ENABLE_USER_SITE:  # Python would look for these packages in the command's own, empty home.
        env["PYTHONUSERBASE"] = site.getuserbase()
    return env | {"PATH": _search_path(), "PYTHONUTF8": "1"}


def _search_path() -> str:
    """The worker's own environment first, so that `python` and `pytest` are the ones beside it."""
    return os.pathsep.join([str(Path(sys.executable).parent), os.environ.get("PATH", os.defpath)])
