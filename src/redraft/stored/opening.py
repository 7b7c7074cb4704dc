"""From an ID to the handle of its kind, and the calls that take any ID."""

import os
from pathlib import Path
from typing import Any, TypeVar, Unpack

from redraft.batches.handle import BatchHandle
from redraft.batches.ledgers import Ledger
from redraft.batches.stored import rows_query
from redraft.calibrations.handle import CalibrationHandle
from redraft.client.handle import Handle, Listener, kind_of
from redraft.client.session import Session, get_session
from redraft.core.batch.result import BatchResult
from redraft.core.errors import InputError, RunNotFoundError
from redraft.core.names import is_calibration
from redraft.core.race.result import RaceResult
from redraft.core.result import Result
from redraft.core.steering import Changes
from redraft.inputs.recipe import JobFields
from redraft.races.handle import RaceHandle
from redraft.runs.handle import RunHandle
from redraft.runs.refining import OnRound

H = TypeVar("H", bound=Handle[Any])


async def find_handle(session: Session, id: str) -> Handle[Any] | None:
    if not isinstance(id, str):
        raise InputError(f"expected an ID, such as `result.id`, and not a {type(id).__name__}")
    execution = await session.find(id)
    if execution is None:
        return await _find_format_1(session, id)
    kinds: list[type[Handle[Any]]] = [RunHandle, BatchHandle, RaceHandle, CalibrationHandle]
    if handle := next((each for each in kinds if each.kind == kind_of(execution)), None):
        return handle(session, id, execution)
    raise InputError(f"'{id}' is a {execution.workflow_type} workflow, and not a run, batch, race or calibration")


async def open_handle(id: str) -> Handle[Any]:
    if handle := await find_handle(await get_session(), id):
        return handle
    raise RunNotFoundError(f"there is no run '{id}'. `redraft list` shows the runs")


async def open_as(kind: type[H], id: str) -> H:
    handle = await open_handle(id)
    if not isinstance(handle, kind):
        raise InputError(f"'{id}' is a {handle.kind}, and this takes only a {kind.kind}. See `redraft show {id}`")
    return handle


async def show(id: str) -> Any:
    """Stored work as it stands: a run's `Result`, with each round's draft and verdicts, or that of any other kind."""
    return await (await open_handle(id)).read()


async def resume(
    id: str,
    /,
    *,
    output: type | None = None,
    out: str | os.PathLike[str] | None = None,
    force: bool = False,
    on_round: OnRound | None = None,
    on_progress: Listener | None = None,
    **fields: Unpack[JobFields],
) -> Any:
    """Carry on with a run, a batch, a race or a calibration, and return its result.

    A finished run goes on from its best draft. It needs `max_rounds`, the number of further edits, unless it ended as
    `error`. It gets its `limits` afresh, and `bar`, `limits` and the models can be changed. Other kinds go on as they
    are. Functions that were passed as objects must be passed again; those from a job file are found by themselves.

    Args:
        out: For a batch, the file for the rows with their results.
        force: Replace an `out` that redraft did not write, or that has been changed since.
        on_round: For a run, called with each round.
        on_progress: For a batch or a calibration, called with its progress. For a race, with each run.
    """
    handle = await open_handle(id)
    keywords = {
        key: value
        for key, value in {"output": output, "out": out, "force": force or None, **fields}.items()
        if value is not None
    }
    return await handle.resume(on_round if handle.kind == "run" else on_progress, **keywords)


async def stop(id: str) -> Any:
    """End a run as `stopped`, or a batch, a race or a calibration, and return its result. What is paid for is kept."""
    return await (await open_handle(id)).stop()


async def accept(id: str, *, round: int | None = None) -> Result[Any]:
    """End the run as `accepted`, with its best draft. With `round`, only if the best is still that round's."""
    return await (await open_as(RunHandle, id)).accept(round)


async def steer(id: str, feedback: str | None = None, **changes: Unpack[Changes]) -> None:
    """Give the editor feedback, put in a draft of your own, or change the bar or the cap. A finished run reopens."""
    await (await open_as(RunHandle, id)).steer(feedback=feedback, **changes)


async def load_batch(id: str) -> BatchResult | None:
    """The batch as it stands, or None if there is no such batch."""
    handle = await find_handle(await get_session(), id)
    return await handle.read() if isinstance(handle, BatchHandle) else None


async def load_race(id: str) -> RaceResult:
    """A race as it stands, with the runs that have finished."""
    return await (await open_as(RaceHandle, id)).read()


async def export(id: str, out: str | os.PathLike[str], *, force: bool = False) -> BatchResult:
    """Write a batch's rows with their results, as they stand, to a file or a folder. This runs nothing."""
    return await (await open_as(BatchHandle, id)).export(Path(out), force)


async def _find_format_1(session: Session, id: str) -> Handle[Any] | None:
    """Its batches and calibrations had no workflow."""
    if Ledger.find(id):
        return BatchHandle(session, id, None)
    if is_calibration(id) and (await session.client.count_workflows(rows_query(id))).count:
        return CalibrationHandle(session, id, None)
    return None
