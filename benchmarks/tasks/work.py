"""What a kind of work is made of, and what a system is given to do it."""

import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from benchmarks.meter import Call, Meter
from redraft.core.faults import Fault


@dataclass(frozen=True)
class Task:
    name: str
    text: str
    """What to write, or the document to edit."""
    rules: Any = None
    """What the checker needs to know, as JSON."""


@dataclass(frozen=True)
class Attempt:
    draft: Any
    """Empty if the reply was unusable."""
    tokens: float


Attempts = list[list[Attempt]]
"""A system's attempts at each task. redraft has one: the draft that it returns, for all that the row spent."""


@dataclass(frozen=True)
class Work:
    tasks: Callable[[Path], list[Task]]
    """Reads them from the data. Those for tuning come first."""
    tuning: int
    held_out: int
    cap: int
    """The most tokens in any reply."""
    job: dict[str, Any]
    """For redraft, with a task's text as `{{ text }}`."""
    faults: Callable[[Any, Any], list[Fault]]
    """The checker, of a draft and its task's rules."""
    peers: Mapping[str, Callable[["Trial"], Attempts]]
    report: Callable[[list[Task], dict[str, Attempts], str], None]

    @property
    def is_editing(self) -> bool:
        """Whether the tasks bring their own drafts."""
        return "start" in self.job

    def split(self, data: Path, name: str) -> list[Task]:
        tasks = self.tasks(data)
        return tasks[: self.tuning] if name == "tuning" else tasks[self.tuning :][: self.held_out]


@dataclass(frozen=True)
class Trial:
    """One system's turn at some tasks."""

    work: Work
    tasks: list[Task]
    model: str
    meter: Meter
    first_drafts: Mapping[str, Call]
    """By the text of the task."""
    budget: float | None = None
    """redraft's mean spend, once that is known."""


def read_lines(file: Path) -> list[Any]:
    with file.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def concept_lists(data: Path) -> list[list[str]]:
    """CommonGen-Hard (Madaan et al., arXiv:2303.17651, Apache-2.0), built on CommonGen (arXiv:1911.03705)."""
    return [row["concepts"] for row in read_lines(data / "commongen_hard" / "concepts.jsonl")]


def tuning_first(tasks: list[Task], every: int) -> list[Task]:
    """Take the tasks for tuning from all over the list, so that both splits are alike."""
    tuning = tasks[::every]
    return tuning + [task for task in tasks if task not in tuning]
