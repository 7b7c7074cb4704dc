"""Handles on a run, for services: one that blocks, and one for `await`."""

from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import closing
from typing import Any, Generic, Unpack

from typing_extensions import TypeVar

from redraft.core.result import Result, Round
from redraft.core.steering import Changes
from redraft.inputs.recipe import JobFields, JobSource
from redraft.stored.attached import Attached
from redraft.system.threads import awaitable, blocking

T = TypeVar("T", default=Any)


class _Handle:
    def __init__(self, run: Attached) -> None:
        self.id = run.id
        self._run = run

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.id!r})"


class Run(_Handle, Generic[T]):
    """What `redraft.start` and `redraft.open` return."""

    def show(self) -> Result[T]:
        """The run as it stands. Its exit is None while it is unfinished."""
        return blocking(self._run.show)()

    def result(self, timeout: float | None = None) -> Result[T]:
        """Wait for the end. If the process that started the run is gone, this one takes it over."""
        return blocking(self._run.result)(timeout)

    def watch(self) -> Iterator[Round]:
        """Each round from the first, as it ends, until the run does."""
        with closing(blocking(self._run.watch)()) as rounds:
            yield from iter(blocking(rounds.next), None)

    def steer(self, feedback: str | None = None, **changes: Unpack[Changes]) -> None:
        """Give the editor feedback, put in a draft of your own, or change the bar or the cap."""
        blocking(self._run.steer)(feedback=feedback, **changes)

    def accept(self, *, round: int | None = None) -> Result[T]:
        """End the run as `accepted`, with its best draft. With `round`, only if the best is still that round's."""
        return blocking(self._run.accept)(round)

    def stop(self) -> Result[T]:
        """End the run as `stopped`, keeping its best draft."""
        return blocking(self._run.stop)()


class AsyncRun(_Handle, Generic[T]):
    """What `redraft.aio.start` and `redraft.aio.open` return: a `Run` for `await`."""

    async def show(self) -> Result[T]:
        return await awaitable(self._run.show)()

    async def result(self, timeout: float | None = None) -> Result[T]:
        return await awaitable(self._run.result)(timeout)

    async def watch(self) -> AsyncIterator[Round]:
        with closing(await awaitable(self._run.watch)()) as rounds:
            while round := await awaitable(rounds.next)():
                yield round

    async def steer(self, feedback: str | None = None, **changes: Unpack[Changes]) -> None:
        await awaitable(self._run.steer)(feedback=feedback, **changes)

    async def accept(self, *, round: int | None = None) -> Result[T]:
        return await awaitable(self._run.accept)(round)

    async def stop(self) -> Result[T]:
        return await awaitable(self._run.stop)()


def start(
    job: JobSource | None = None,
    /,
    *,
    output: type[T] | Mapping[str, Any] | None = None,
    variables: Mapping[str, object] | None = None,
    id: str | None = None,
    task_queue: str | None = None,
    **fields: Unpack[JobFields],
) -> Run[T]:
    """As `refine`, but return once the run exists. Without `task_queue`, this process works on it in the background."""
    return Run(blocking(Attached.start)(job, variables, id, task_queue, {"output": output, **fields}))


def open_run(id: str, /, *, output: type[T] | None = None, **code: Unpack[JobFields]) -> Run[T]:
    """Find a run from any process, or raise `RunNotFoundError`. Pass again what was passed as objects."""
    return Run(blocking(Attached.open)(id, {"output": output, **code}))


async def start_async(
    job: JobSource | None = None,
    /,
    *,
    output: type[T] | Mapping[str, Any] | None = None,
    variables: Mapping[str, object] | None = None,
    id: str | None = None,
    task_queue: str | None = None,
    **fields: Unpack[JobFields],
) -> AsyncRun[T]:
    """As `redraft.start`."""
    return AsyncRun(await awaitable(Attached.start)(job, variables, id, task_queue, {"output": output, **fields}))


async def open_async(id: str, /, *, output: type[T] | None = None, **code: Unpack[JobFields]) -> AsyncRun[T]:
    """As `redraft.open`."""
    return AsyncRun(await awaitable(Attached.open)(id, {"output": output, **code}))
