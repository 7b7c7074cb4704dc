"""A batch's output."""

import asyncio
import logging
from collections.abc import Iterable
from pathlib import Path

from redraft.activities.code import Code
from redraft.batches.setup import BatchSetup
from redraft.batches.stored import StoredBatch
from redraft.client.session import Session
from redraft.core.batch.result import BatchResult
from redraft.inputs.rows.layout import Layout
from redraft.inputs.rows.output import check_output, write_output
from redraft.runs.refining import typed

log = logging.getLogger("redraft")


async def check_out(
    session: Session,
    out: Path | None,
    setup: BatchSetup,
    stored: StoredBatch | None,
    force: bool,
    inputs: Iterable[Path | None] = (),
) -> None:
    """Refuse a file that may not be replaced. One that holds what the `stored` batch exports is ours."""
    loop = asyncio.get_running_loop()

    def earlier() -> BatchResult | None:
        return asyncio.run_coroutine_threadsafe(stored.state(session), loop).result().result() if stored else None

    if out:
        await asyncio.to_thread(check_output, out, setup.table, inputs, force, earlier)


async def deliver(result: BatchResult, setup: BatchSetup, code: Code, out: Path | None, force: bool) -> BatchResult:
    """Write the output, and give the drafts their type."""
    if out:
        await export(result, out, force)
    for row in result.rows:
        typed(row.result, setup.first_job, code)
    return result


async def export(result: BatchResult, out: Path, force: bool) -> None:
    await asyncio.to_thread(write_output, result, out, force)
    log.info("Wrote %s", out)
    if moved := [f"{name} is in '{to}'" for name, to in Layout(result).added.items() if name != to]:
        log.info("Your columns keep their names, so redraft's %s.", ", and ".join(moved))
