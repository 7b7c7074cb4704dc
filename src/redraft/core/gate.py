"""What `redraft check` found in each file."""

from collections.abc import Iterator
from typing import Any

from pydantic import Field, computed_field

from redraft.core.checks.results import described
from redraft.core.faults import Fault
from redraft.core.result import CheckResult, Result
from redraft.core.schema import Record
from redraft.core.usage import Usage


class FileFault(Record):
    line: int = 1
    """1 for a fault of the file as a whole."""
    rule: str
    """The check's name, or `judge`."""
    message: str


class CheckedFile(Record):
    path: str
    faults: list[FileFault] = Field(default_factory=list)
    """Empty if the file passes."""
    score: float | None = None
    error: str | None = None
    """Why it could not be scored."""
    run: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return not (self.faults or self.error)

    def lines(self) -> Iterator[str]:
        """As compilers write them, so that editors and CI services link each to its place."""
        for fault in self.faults:
            yield f"{self.path}:{fault.line}: {' '.join(fault.message.split())} [{fault.rule}]"
        if self.error:
            yield f"{self.path}:1: not scored: {' '.join(self.error.split())}"


class CheckedFiles(Record):
    id: str
    title: str
    files: list[CheckedFile]
    usage: Usage
    """Of this command alone."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def passed(self) -> bool:
        return all(file.passed for file in self.files)

    @property
    def status(self) -> int:
        if any(file.error for file in self.files):
            return 1
        return 0 if self.passed else 3


def checked(path: str, result: Result[Any], bar: float | None, halted: str | None) -> CheckedFile:
    if result.exit in (None, "error") or not result.rounds:
        return CheckedFile(path=path, run=result.id, error=result.error or halted or "its run is unfinished")
    # Round 0 is the file. Somebody may have resumed its run since, and made a better draft.
    result = result.model_copy(update={"best_round": 0, "score": result.rounds[0].score, "bar": bar})
    file = CheckedFile(path=path, score=result.score, run=result.id)
    if not result.would_pass(bar):
        file.faults = sorted(_faults(result), key=lambda fault: fault.line)
        file.error = None if file.faults else f"its run ended as {result.exit}"
    return file


def _faults(result: Result[Any]) -> Iterator[FileFault]:
    best = result.best
    assert best
    failed = [check for check in best.checks if not check.passed]
    for check in failed:
        yield from _faults_of(check)
    if not failed:
        yield from (FileFault(rule="judge", message=f"unmet: {unmet}") for unmet in result.unmet)
        yield from (_placed("judge", fault) for fault in best.quoted)


def _faults_of(check: CheckResult) -> Iterator[FileFault]:
    yield from (_placed(check.name, fault) for fault in check.faults)
    if not check.faults:
        yield FileFault(rule=check.name, message=check.reason)
    elif unlisted := check.fault_count - len(check.faults):
        yield FileFault(line=check.faults[-1].line or 1, rule=check.name, message=f"and {unlisted:,} more")


def _placed(rule: str, fault: Fault) -> FileFault:
    return FileFault(
        line=fault.line if fault.span and fault.line else 1, rule=rule, message=described(fault, with_line=False)
    )
