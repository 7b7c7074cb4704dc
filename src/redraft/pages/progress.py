"""How far stored work has come, in a line."""

from typing import Any, NamedTuple

from redraft.client.handle import Handle
from redraft.core.words import count
from redraft.races.handle import RaceHandle
from redraft.reviews.desk import Desk
from redraft.reviews.queue import BatchQueue
from redraft.runs.handle import RunHandle


class ProgressLine(NamedTuple):
    text: str
    version: str
    """A report is loaded again when this changes."""
    is_running: bool
    to_review: int = 0


async def progress_of(handle: Handle[Any], desk: Desk) -> ProgressLine:
    if isinstance(handle, RunHandle):
        run = await handle.read()
        doing = run.exit or ("waiting for a person" if run.waiting else "working")
        text = f"{count(len(run.rounds), 'round')}, {doing}"
        return ProgressLine(text, text, is_running=not run.exit)
    if isinstance(handle, RaceHandle):
        race = await handle.read()
        text = f"{len(race.rows):,} of {count(race.planned_runs, 'run')} done"
        return ProgressLine(text, race.status, is_running=race.status == "unfinished")
    return batch_progress(await desk.batches.current(handle.id))


def batch_progress(queue: BatchQueue) -> ProgressLine:
    ended = [result for result in queue.results if result.exit]
    about = queue.state.table.about
    passed = sum(not about.needs_person(result) for result in ended)
    rows = queue.state.table.rows
    done = len(ended) + sum(bool(row.problem) for row in rows)
    text = f"{done:,} of {count(len(rows), 'row')} done, {passed:,} passed"
    is_running = queue.stored.is_running
    return ProgressLine(text, str(is_running), is_running, to_review=len(queue.rows))
