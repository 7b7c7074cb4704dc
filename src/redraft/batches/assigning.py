"""Giving each row its run. A row is known by what it asks for, so work that was paid for is found again."""

import secrets
from contextlib import suppress

from redraft.batches.ledgers import Ledger
from redraft.batches.setup import BatchSetup, family_of
from redraft.batches.stored import StoredBatch, from_ledger, load_stored
from redraft.client import records
from redraft.client.handle import list_executions
from redraft.client.session import Session
from redraft.client.starting import About
from redraft.core.names import row_prefix
from redraft.history.pages import PageGoneError

SEARCHED_RELATIVES = 10
"""The latest batches of the same job. Each one's table is read, so a job that runs daily must not search them all."""
LATEST_BATCHES = "WorkflowType = 'Batch' AND ExecutionStatus != 'ContinuedAsNew'"


async def load_previous(session: Session, id: str) -> StoredBatch | None:
    """The batch as it was before this command. If its rows are gone, the command brings them again."""
    try:
        return await load_stored(session, id)
    except PageGoneError:
        return None


async def known_runs(
    session: Session, setup: BatchSetup, previous: StoredBatch | None, format_1_code: str | None = None
) -> dict[str, str]:
    """The runs of rows like these, by key: the batch's own, and else those of other batches of its family."""
    known = _runs_in(previous, setup, format_1_code) if previous else {}
    keys = {row.key for row in setup.table.rows if row.key}
    if setup.family and not keys <= known.keys():
        for relative in await _relatives(session, setup):
            known = {key: run for key, run in _runs_in(relative, setup, format_1_code).items() if key in keys} | known
    return known


def assign_runs(setup: BatchSetup, known: dict[str, str], previous: StoredBatch | None, *, fresh: bool) -> None:
    table, prefix = setup.table, row_prefix(setup.id)
    token = secrets.token_hex(3) if fresh and not _is_unfinished_fresh(previous, setup) else None
    for position, row in enumerate(table.rows):
        is_within_limit = setup.options.limit is None or position < setup.options.limit
        if row.key and token and is_within_limit:
            row.run = f"{prefix}{row.key}-{token}"
        elif row.key:
            row.run = known.get(row.key, prefix + row.key)
    keys = {row.key for row in table.rows}
    table.former_runs = {key: run for key, run in known.items() if key not in keys and run != prefix + key}
    table.is_fresh = fresh
    if previous:
        table.about.started = previous.setup.table.about.started


def _is_unfinished_fresh(previous: StoredBatch | None, setup: BatchSetup) -> bool:
    """Repeating a fresh command that did not see its end carries on with it."""
    if not previous or not previous.setup.table.is_fresh or previous.setup.options.limit != setup.options.limit:
        return False
    was_interrupted = (records.last_command(setup.id) or {}).get("is_unfinished", False)
    return was_interrupted or not previous.history.is_complete


def _runs_in(stored: StoredBatch, setup: BatchSetup, format_1_code: str | None) -> dict[str, str]:
    if stored.ledger and format_1_code:
        return stored.ledger.runs_by_key(setup, format_1_code)
    return stored.setup.table.runs_by_key


async def _relatives(session: Session, setup: BatchSetup) -> list[StoredBatch]:
    """Latest first."""
    executions = sorted(await list_executions(session, LATEST_BATCHES), key=lambda e: e.start_time, reverse=True)
    family = [execution.id for execution in executions if (await About.of(execution)).job == setup.family]
    if not family:
        ledgers = [ledger for ledger in Ledger.all() if ledger.about.id != setup.id]
        return [from_ledger(session, ledger) for ledger in ledgers if family_of(ledger.about) == setup.family]
    relatives = []
    for id in [id for id in dict.fromkeys(family) if id != setup.id][:SEARCHED_RELATIVES]:
        with suppress(PageGoneError):
            if stored := await load_stored(session, id):
                relatives.append(stored)
    return relatives
