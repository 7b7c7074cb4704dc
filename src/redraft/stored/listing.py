"""Listing what the cluster has stored. This needs no worker."""

import re
from collections.abc import Iterable
from datetime import datetime
from typing import get_args

from temporalio.client import WorkflowExecution, WorkflowExecutionStatus

from redraft.batches.ledgers import Ledger
from redraft.batches.stored import load_stored, rows_query
from redraft.client.handle import OURS, Kind, kind_of, quoted
from redraft.client.session import REVIEW_PREFIX, Session, get_session
from redraft.client.starting import About
from redraft.core.batch.result import Progress
from redraft.core.batch.rows import RowRun
from redraft.core.batch.table import BatchTable
from redraft.core.errors import InputError
from redraft.core.names import CALIBRATION_PREFIX, CHECK_PREFIX, MEMO, ROW_PREFIX, is_calibration
from redraft.core.result import Exit
from redraft.core.schema import Record, suggest
from redraft.core.words import count

_RACE_CHILD = re.compile(r"/\d+-(reference|\d+-\d+)$")
_ENDINGS = {
    WorkflowExecutionStatus.RUNNING: "unfinished",
    WorkflowExecutionStatus.COMPLETED: "finished",
    WorkflowExecutionStatus.FAILED: "error",
    WorkflowExecutionStatus.TIMED_OUT: "deadline",
}
_OPEN = ("unfinished", "waiting")
STATUSES = (*get_args(Exit), *_OPEN)
TOP_LEVEL = (
    f"{OURS} AND ExecutionStatus != 'ContinuedAsNew' AND WorkflowId NOT STARTS_WITH {quoted(ROW_PREFIX)} "
    f"AND (WorkflowType = 'Batch' OR WorkflowId NOT STARTS_WITH {quoted(CALIBRATION_PREFIX)})"
)


class RunInfo(Record):
    id: str
    kind: Kind = "run"
    status: str
    """The exit, or `unfinished`, or `waiting` for a person. For a batch, the worst among its rows."""
    score: float | None
    rounds: int | None
    started: datetime
    title: str


async def list_runs(limit: int = 20, status: str | None = None) -> list[RunInfo]:
    """The unfinished runs and then the latest, optionally only those with one exit, `unfinished` or `waiting`.

    A batch, a race or a calibration is one line.
    """
    if status and status not in STATUSES:
        raise InputError(f"there is no status '{status}'. {suggest(status, STATUSES)}")
    return await latest_work(limit, status, recount=status != "waiting")


async def latest_work(limit: int, status: str | None = None, *, recount: bool = False) -> list[RunInfo]:
    """Without `recount`, a batch stands as it ended, whatever people have decided since."""
    session = await get_session()
    query = f"{TOP_LEVEL} AND (ExecutionStatus = 'Running' OR WorkflowType = 'Batch')" if status in _OPEN else TOP_LEVEL
    found = await _on_the_cluster(session, query, limit, status, recount=recount)
    for ledger in Ledger.all():
        if not await session.find(ledger.about.id) and status in (None, (info := _ledger_info(ledger)).status):
            found.append(info)
    found.sort(key=lambda info: info.started, reverse=True)
    found.sort(key=lambda info: info.status not in _OPEN)
    return found[:limit]


async def latest_batches(limit: int) -> list[RunInfo]:
    """However many runs have come since."""
    others = " AND ".join(
        f"WorkflowId NOT STARTS_WITH {quoted(prefix)}" for prefix in (CALIBRATION_PREFIX, CHECK_PREFIX)
    )
    return await _on_the_cluster(
        await get_session(), f"{TOP_LEVEL} AND WorkflowType = 'Batch' AND {others}", limit, None
    )


async def _on_the_cluster(
    session: Session, query: str, limit: int, status: str | None, *, recount: bool = False
) -> list[RunInfo]:
    found: list[RunInfo] = []
    seen = set()
    async for execution in session.client.list_workflows(query, page_size=1000 if status else min(1000, limit + 20)):
        if len(found) >= limit:
            break
        is_race_child = execution.parent_id and _RACE_CHILD.search(execution.id)
        if execution.id in seen or is_race_child:
            continue
        seen.add(execution.id)
        if execution.workflow_type == "Batch" and not execution.close_time:  # The list lags behind its rows' endings.
            execution = await session.find(execution.id) or execution
        info = await _info(execution)
        if recount and info.kind == "batch" and await _has_reopened_rows(session, execution):
            info = await _recounted(session, info)
        if status in (None, info.status):
            found.append(info)
    return found


async def _info(execution: WorkflowExecution) -> RunInfo:
    state = await execution.memo_value(MEMO, None) or {}
    status = _ENDINGS.get(execution.status or WorkflowExecutionStatus.RUNNING, "stopped")
    if status == "unfinished" and state.get("waiting"):
        status = "waiting"
    elif execution.close_time and state.get("exit"):
        status = state["exit"]
    if is_calibration(execution.id) and status in ("cleared_bar", "max_rounds"):
        status = "finished"  # A draft that is labelled bad is meant to fail.
    return RunInfo(
        id=execution.id,
        kind=kind_of(execution) or "run",
        status=status,
        score=state.get("score"),
        rounds=state.get("rounds"),
        started=execution.start_time,
        title=(await About.of(execution)).title,
    )


async def _has_reopened_rows(session: Session, batch: WorkflowExecution) -> bool:
    """A running batch shows its own progress."""
    if batch.close_time is None:
        return False
    reopened = f"StartTime > {quoted(batch.close_time.isoformat())} OR TaskQueue STARTS_WITH {quoted(REVIEW_PREFIX)}"
    return (await session.client.count_workflows(f"{rows_query(batch.id)} AND ({reopened})")).count > 0


async def _recounted(session: Session, info: RunInfo) -> RunInfo:
    stored = await load_stored(session, info.id)
    if stored is None:
        return info
    progress = _progress(stored.setup.table, (await stored.state(session)).runs.values())
    status = "stopped" if info.status == "stopped" and progress.worst_exit == "unfinished" else progress.worst_exit
    return info.model_copy(update={"status": status, "score": progress.mean_score})


def _progress(table: BatchTable, runs: Iterable[RowRun]) -> Progress:
    ids = set(table.runs)
    progress = Progress(total=len(ids), bad_rows=len(table.rows) - len(ids))
    for run in runs:
        if run.result.id in ids:
            progress.add(run.result)
    return progress


def _ledger_info(ledger: Ledger) -> RunInfo:
    table = ledger.setup().table
    progress = _progress(table, ledger.ended_runs())
    return RunInfo(
        id=table.about.id,
        kind="batch",
        status=progress.worst_exit,
        score=progress.mean_score,
        rounds=None,
        started=table.about.started,
        title=f"{count(len(table.rows), 'row')}: {table.about.title}",
    )
