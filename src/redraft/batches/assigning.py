"""Giving each row its run. A row is known by what it asks for, so work that was paid for is found again."""

import secrets
from collections import defaultdict
from typing import NamedTuple

from redraft.batches.ledgers import Format1Code, Ledger
from redraft.batches.setup import BatchSetup, family_of
from redraft.batches.stored import StoredBatch, load_stored
from redraft.client import records
from redraft.client.handle import list_executions
from redraft.client.session import Session
from redraft.client.starting import About
from redraft.core.batch.table import TableRow
from redraft.core.drafts import digest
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


class KnownRuns(NamedTuple):
    """Of rows like a batch's, by key."""

    own: dict[str, str]
    seeds: dict[str, str]
    """Those of other batches of its family."""


async def known_runs(
    session: Session, setup: BatchSetup, previous: StoredBatch | None, format_1_code: Format1Code | None = None
) -> KnownRuns:
    known = KnownRuns(previous.setup.table.runs_by_key, previous.setup.table.seeds) if previous else KnownRuns({}, {})
    unknown = {row.key for row in setup.table.rows if row.key} - known.own.keys()
    if not unknown:
        return known
    for id in await relatives(session, setup):
        if relative := await load_previous(session, id):
            table = relative.setup.table
            known.seeds.update((key, run) for key, run in table.runs_by_key.items() if key in unknown)
    if format_1_code:
        _add_from_ledgers(known, setup, format_1_code)
    return known


def _add_from_ledgers(known: KnownRuns, setup: BatchSetup, code: Format1Code) -> None:
    for ledger in Ledger.all():
        if ledger.about.id == setup.id:
            known.own.update(ledger.runs_by_key(setup, code) | known.own)
        elif family_of(ledger.about) == setup.family:
            seeds = {key: run for key, run in ledger.runs_by_key(setup, code).items() if key not in known.own}
            known.seeds.update(seeds | known.seeds)


def assign_runs(setup: BatchSetup, known: KnownRuns, previous: StoredBatch | None, *, fresh: bool) -> None:
    table, prefix = setup.table, row_prefix(setup.id)
    is_carrying_on = _is_unfinished_fresh(previous, setup)
    token = secrets.token_hex(3) if fresh and not is_carrying_on else None
    for position, row in enumerate(table.rows):
        is_within_limit = setup.options.limit is None or position < setup.options.limit
        if row.key and token and is_within_limit:
            row.run = f"{prefix}{row.key}-{token}"
        elif row.key:
            row.run = known.own.get(row.key, prefix + row.key)
            row.seed = known.seeds.get(row.key)
    keys = {row.key for row in table.rows}
    table.former_runs = {key: run for key, run in known.own.items() if key not in keys and run != prefix + key}
    table.is_fresh = fresh or is_carrying_on
    if previous:
        table.about.started = previous.setup.table.about.started


def kept_after_limit(later: list[TableRow], known: KnownRuns, previous: StoredBatch | None) -> list[TableRow]:
    """A trial takes no row away. One that it has not run under the job as it is now stays as it was."""
    earlier = defaultdict(list)
    for row in previous.setup.table.rows if previous else ():
        earlier[digest(row.cells)].append(row)
    kept = []
    for row in reversed(later):
        same_cells = earlier[digest(row.cells)]
        former = same_cells.pop() if same_cells else None
        if row.key in known.own or row.key in known.seeds:
            kept.append(row)
        elif former:
            known.seeds.pop(former.key, None)  # Its job is not this one, so it must not be run.
            kept.append(former.model_copy(update={"line": row.line}))
    return kept[::-1]


def _is_unfinished_fresh(previous: StoredBatch | None, setup: BatchSetup) -> bool:
    """Repeating a fresh command that did not see its end carries on with it."""
    if not previous or not previous.setup.table.is_fresh or previous.setup.options.limit != setup.options.limit:
        return False
    was_interrupted = (records.last_command(setup.id) or {}).get("is_unfinished", False)
    return was_interrupted or not previous.history.is_complete


async def relatives(session: Session, setup: BatchSetup) -> list[str]:
    """The latest other batches of its family, oldest first."""
    if setup.family is None:
        return []
    executions = sorted(await list_executions(session, LATEST_BATCHES), key=lambda e: e.start_time, reverse=True)
    family = [each.id for each in executions if each.id != setup.id and (await About.of(each)).job == setup.family]
    return list(dict.fromkeys(family))[:SEARCHED_RELATIVES][::-1]
