"""The runs that Temporal has stored: listing and reading them. None of this needs a worker."""

import json
import re
from collections.abc import AsyncIterator
from datetime import datetime
from typing import Any, get_args

from temporalio.client import WorkflowExecution, WorkflowExecutionStatus

from redraft.batches import ledger
from redraft.client.history import read_run
from redraft.client.session import Session, get_session
from redraft.client.watching import delay_of
from redraft.core.errors import InputError
from redraft.core.names import ABOUT_MEMO, CALIBRATION_PREFIX, MEMO, WORKFLOW_TYPES
from redraft.core.result import Exit, Result
from redraft.core.schema import Record, suggest
from redraft.core.words import count

OURS = f"WorkflowType IN ({', '.join(map(repr, WORKFLOW_TYPES))})"
_RACE_CHILD = re.compile(r"/\d+-(reference|\d+-\d+)$")
_ENDINGS = {
    WorkflowExecutionStatus.RUNNING: "unfinished",
    WorkflowExecutionStatus.COMPLETED: "finished",
    WorkflowExecutionStatus.FAILED: "error",
    WorkflowExecutionStatus.TIMED_OUT: "deadline",
}
STATUSES = (*get_args(Exit), "unfinished", "waiting")


class RunInfo(Record):
    id: str
    status: str
    """The exit, or `unfinished`, or `waiting` for a person."""
    score: float | None
    rounds: int | None
    started: datetime
    title: str


async def list_runs(limit: int = 20, status: str | None = None) -> list[RunInfo]:
    """The unfinished runs and then the latest, optionally only those with one exit, `unfinished` or `waiting`."""
    if status and status not in STATUSES:
        raise InputError(f"there is no status '{status}'. {suggest(status, STATUSES)}")
    running = " AND ExecutionStatus = 'Running'" if status in ("unfinished", "waiting") else ""
    for prefix in (ledger.ROW_PREFIX, CALIBRATION_PREFIX):
        running += f" AND WorkflowId NOT STARTS_WITH {quoted(prefix)}"
    found: list[RunInfo] = []
    async for run in _latest_executions(
        await get_session(), running, page_size=1000 if status else min(1000, limit + 20)
    ):
        if len(found) >= limit:
            break
        info = await _info(run)
        found += [info] * (status in (None, info.status))
    batches = [info for info in map(_batch_info, ledger.all_ledgers()) if status in (None, info.status)]
    found = sorted(found + batches, key=lambda info: info.started, reverse=True)
    return sorted(found, key=lambda info: info.status not in ("unfinished", "waiting"))[:limit]


async def show(id: str) -> Result[Any]:
    """A run as it stands, with each round's draft and verdicts."""
    session = await get_session()
    run = await session.describe(id, "Refine")
    return (await read_run(session.client, id)).result().model_copy(update={"delay": delay_of(run)})


async def _latest_executions(
    session: Session, condition: str = "", page_size: int = 1000
) -> AsyncIterator[WorkflowExecution]:
    seen = set()
    query = f"{OURS} AND ExecutionStatus != 'ContinuedAsNew'{condition}"
    async for run in session.client.list_workflows(query, page_size=page_size):
        if run.id not in seen and not (run.parent_id and _RACE_CHILD.search(run.id)):  # A race is one line.
            seen.add(run.id)
            yield run


def quoted(text: str) -> str:
    """A string in a visibility query."""
    return json.dumps(text, ensure_ascii=False)


def _batch_info(batch: ledger.Ledger) -> RunInfo:
    """A batch is one line, with its rows' worst exit and mean score."""
    about, (rows, exits, score) = batch.fact("batch"), batch.outline()
    worst = next((exit for exit in reversed(get_args(Exit)) if exit in exits), None)
    return RunInfo(
        id=about["id"],
        status=worst if worst and None not in exits else "unfinished",
        score=score,
        rounds=None,
        started=about["started"],
        title=f"{count(rows, 'row')}: {about['title']}",
    )


async def _info(run: WorkflowExecution) -> RunInfo:
    memo = await run.memo()
    state = memo.get(MEMO) or {}
    status = state.get("exit") or _ENDINGS.get(run.status or WorkflowExecutionStatus.RUNNING, "stopped")
    return RunInfo(
        id=run.id,
        status="waiting" if status == "unfinished" and state.get("waiting") else status,
        score=state.get("score"),
        rounds=state.get("rounds"),
        started=run.start_time,
        title=memo.get(ABOUT_MEMO, {}).get("title", ""),
    )
