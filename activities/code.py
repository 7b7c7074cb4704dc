"""The code that a worker may run. A job only names it."""

from asyncio import AbstractEventLoop
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from redraft.activities.commands import Command
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.template import JobTemplate


@dataclass
class Code:
    objects: dict[str, Any] = field(default_factory=dict)
    """Functions, agents and types, by the name that jobs use."""
    commands: dict[str, Command] = field(default_factory=dict)
    """By command line. The files come from here too, so that a workflow's input cannot choose them."""
    jobs: dict[str, JobTemplate] = field(default_factory=dict)
    """Job files that a child run may name, by their paths as the worker was given them."""
    loop: AbstractEventLoop | None = None
    """Where coroutines run. Default: the worker's own loop."""

    def add(self, other: "Code") -> None:
        for mine, theirs in ((self.objects, other.objects), (self.commands, other.commands)):
            if clash := next((name for name in theirs if name in mine and mine[name] != theirs[name]), None):
                raise InputError(f"two jobs use '{clash}' for different code: rename one")
        self.objects |= other.objects
        self.commands |= other.commands
        self.jobs |= other.jobs

    def job_file(self, name: str) -> JobTemplate:
        """By its whole path, or by the end of it if that fits only one."""
        fitting = [path for path in self.jobs if Path(path) == Path(name)]
        fitting = fitting or [path for path in self.jobs if Path(path).as_posix().endswith(f"/{name}")]
        if len(fitting) > 1:
            raise InputError(f"this worker has several job files called '{name}': name one of {', '.join(fitting)}")
        if not fitting:
            raise not_here(name)
        return self.jobs[fitting[0]]

    def missing(self, job: Job) -> str | None:
        """Something that the job names and that is not here."""
        names = [name for name in job.code_names if name not in self.objects]
        return next(iter(names + [line for line in job.checks.command if line not in self.commands]), None)

    def require(self, job: Job) -> None:
        if missing := self.missing(job):
            raise not_here(missing)


def not_here(name: str) -> InputError:
    return InputError(
        f"this worker does not have '{name}': give it with `redraft worker --job FILE`, or to RedraftPlugin"
    )
