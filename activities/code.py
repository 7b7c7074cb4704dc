"""The code that a worker may run. A job only names it."""

from asyncio import AbstractEventLoop
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from redraft.activities.commands import Command
from redraft.core.errors import InputError
from redraft.core.job import Job


@dataclass
class Code:
    objects: dict[str, Any] = field(default_factory=dict)
    """Functions, agents and types, by the name that jobs use."""
    commands: dict[str, Command] = field(default_factory=dict)
    """By command line. The files come from here too, so that a workflow's input cannot choose them."""
    files: set[Path] = field(default_factory=set)
    """The source of all the above, for telling when it has changed."""
    loop: AbstractEventLoop | None = None
    """Where coroutines run. Default: the worker's own loop."""

    def add(self, other: "Code") -> None:
        for mine, theirs in ((self.objects, other.objects), (self.commands, other.commands)):
            if clash := next((name for name in theirs if name in mine and mine[name] != theirs[name]), None):
                raise InputError(f"two jobs use '{clash}' for different code: rename one")
        self.objects |= other.objects
        self.commands |= other.commands
        self.files |= other.files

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
