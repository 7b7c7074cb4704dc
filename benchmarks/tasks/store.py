"""What is kept on disk: the first drafts, and each system's calls and results."""

import shutil
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from pydantic import TypeAdapter

from benchmarks.meter import Call, save
from benchmarks.tasks.work import Attempts, Task
from redraft.core.drafts import digest

FIRST_DRAFTS = "first-drafts"
_ATTEMPTS = TypeAdapter(Attempts)


@dataclass(frozen=True)
class Store:
    """Each system writes only to its own folder, so commands can run side by side."""

    folder: Path
    tasks: list[Task]

    def first_drafts(self) -> dict[str, Call]:
        files = {task.text: self._first_draft_file(task) for task in self.tasks}
        return {text: Call.model_validate_json(file.read_bytes()) for text, file in files.items() if file.exists()}

    def keep_first_draft(self, task: Task, call: Call) -> None:
        save(self._first_draft_file(task), call.model_dump_json(indent=1))

    def results(self, systems: Iterable[str]) -> dict[str, Attempts]:
        """Of those that have finished these very tasks."""
        files = {system: self._results_file(system) for system in systems}
        return {system: _ATTEMPTS.validate_json(file.read_bytes()) for system, file in files.items() if file.exists()}

    def keep_results(self, system: str, attempts: Attempts) -> None:
        save(self._results_file(system), _ATTEMPTS.dump_json(attempts, indent=1).decode())

    def forget_results(self, system: str) -> None:
        for file in (self.folder / system).glob("results-*.json"):
            file.unlink()

    def forget_calls(self, system: str) -> None:
        shutil.rmtree(self.folder / system / "calls", ignore_errors=True)

    def _first_draft_file(self, task: Task) -> Path:
        return self.folder / FIRST_DRAFTS / f"{task.name}-{digest(task.text)}.json"

    def _results_file(self, system: str) -> Path:
        return self.folder / system / f"results-{len(self.tasks)}-{digest([task.text for task in self.tasks])}.json"
