"""From the rows of a returned file to decisions. Taking the same file twice decides nothing twice."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from os.path import commonprefix
from typing import Any, NamedTuple

from redraft.batches.stored import for_each
from redraft.client.session import Session
from redraft.core.batch.result import BatchResult
from redraft.core.drafts import Draft, as_text, clip
from redraft.core.errors import InputError
from redraft.core.job import Job
from redraft.core.result import Result, Round
from redraft.core.steering import Accept, Decision, Steering, round_seen
from redraft.history.run import RunHistory
from redraft.inputs.rows import Table
from redraft.inputs.rows.layout import Layout
from redraft.inputs.rows.table import cell_text, fold
from redraft.reviews.cells import ReturnedRow
from redraft.reviews.saving import is_same, may_be_rewritten


class RowDecision(NamedTuple):
    place: str
    run: str
    decision: Decision
    before: Draft

    def __str__(self) -> str:
        if not isinstance(self.decision, Steering):
            return f"{self.place}: accept"
        draft, feedback = self.decision.draft, self.decision.feedback
        parts = [] if draft is None else [_change(self.before, draft)]
        parts += ["accept"] if self.decision.accept else []
        parts += [f"feedback {_short(feedback)}"] if feedback else []
        return f"{self.place}: {'; '.join(parts)}"


@dataclass
class Decisions:
    session: Session
    batch: BatchResult
    job: Job
    found: list[RowDecision] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)

    async def read(self, rows: list[ReturnedRow]) -> None:
        async def read_one(row: ReturnedRow) -> None:
            try:
                await self._read(row)
            except InputError as error:
                self.problems.append(f"{row.place}: {error}")

        await for_each(rows, read_one)

    async def _read(self, row: ReturnedRow) -> None:
        if not row.run:
            if row.feedback or row.accept or cell_text(row.draft).strip():
                raise InputError("it has no `run_id`, so there is no run to take its changes")
            return
        now = self._results.get(row.run)
        seen, later = await self._as_seen(row, now)
        correction, is_accepted = row.correction(self.job, seen), row.is_accepted
        if correction is None and not (row.feedback or is_accepted):
            return
        if now is None:
            now = self._successor(row)
            later += await self._rounds_of(now.id) if now.rounds else []
        is_played = any(f"\n{row.feedback}\n" in f"\n{round.asked_for}\n" for round in later)
        feedback = None if is_played else row.feedback or None
        wanted = seen if correction is None else correction
        is_current = is_same(wanted, now.draft)
        if is_current or any(round.by_person and is_same(wanted, round.draft) for round in later):
            correction = None
        accepts = is_accepted and not row.feedback and not (is_current and now.exit == "accepted")
        if decision := _decision(now, seen, correction, feedback if not is_accepted else None, accepts, is_current):
            self.found.append(RowDecision(row.place, now.id, decision, now.draft))
        if is_accepted and row.feedback:
            raise InputError("it is both accepted and given feedback: clear one")

    async def _as_seen(self, row: ReturnedRow, now: Result[Any] | None) -> tuple[Draft, list[Round]]:
        """The draft that the file was written with, and the rounds that have come since."""
        if now and row.rounds == len(now.rounds):
            return now.draft, []
        if now and row.rounds is None and not row.feedback and row.correction(self.job, now.draft) is None:
            return now.draft, []
        rounds = await self._rounds_of(row.run)
        kept = [round for round in rounds[: row.rounds] if round.kept]
        if row.rounds is None:  # Its column has been deleted, so only the text can tell.
            kept = [round for round in kept if row.correction(self.job, round.draft) is None] or kept
            return kept[-1].draft if kept else None, rounds
        return kept[-1].draft if kept else None, rounds[row.rounds :]

    async def _rounds_of(self, id: str) -> list[Round]:
        if not await self.session.find(id):
            raise InputError(f"there is no run '{id}'")
        return (await RunHistory.read(self.session.client, id)).result().rounds

    def untaken(self, rows: list[ReturnedRow], table: Table) -> list[str]:
        """The columns in which something was typed that is no decision."""
        ours = {fold(name) + suffix for name in Layout(self.batch).header for suffix in ("", "2")}
        added = [column for column in table.columns if fold(column) not in ours]
        cells = {row.result.id: row.values for row in self.batch.rows}
        changed = (name for row in rows if row.run in cells for name in _changed_columns(row, cells[row.run]))
        return list(dict.fromkeys([*changed, *added]))

    def _successor(self, row: ReturnedRow) -> Result[Any]:
        """The row's run under the job as it is now."""
        if len(same := list(self._with_cells_of(row))) != 1:
            raise InputError("the batch has been run again since, and no longer has just this row")
        return same[0]

    def _with_cells_of(self, row: ReturnedRow) -> Iterator[Result[Any]]:
        for other in self.batch.rows:
            if other.values.keys() & row.own_cells.keys() and not any(_changed_columns(row, other.values)):
                yield other.result

    @cached_property
    def _results(self) -> dict[str, Result[Any]]:
        return {row.result.id: row.result for row in self.batch.rows}


def _changed_columns(row: ReturnedRow, values: dict[str, Any]) -> Iterator[str]:
    for name, value in values.items():
        cell = row.own_cells.get(name, value)
        if not (is_same(cell, value) or may_be_rewritten(cell, value)):
            yield name


def _change(before: Draft, after: Draft) -> str:
    if isinstance(before, str) and isinstance(after, str):
        same = len(commonprefix([before, after]))  # noqa: RUF071 (text, not paths)
        before, after = (f"\u2026{text[same - 20 :]}" if same > 40 else text for text in (before, after))
    if not (isinstance(before, dict) and isinstance(after, dict)):
        return f"{_short(before)} becomes {_short(after)}"
    names = (name for name in before | after if before.get(name) != after.get(name))
    return ", ".join(f"{name} {_change(before.get(name), after.get(name))}" for name in names)


def _short(value: Any) -> str:
    return clip(as_text([value])[1:-1], 80)


def _decision(
    now: Result[Any], seen: Draft, correction: Draft, feedback: str | None, accepts: bool, is_current: bool
) -> Decision | None:
    """`is_current` says that the row holds the run's best draft."""
    if correction is None and not (feedback or accepts):
        return None
    if correction is None and not is_current:
        raise InputError("its run has another draft by now, which you have not seen: export the batch again")
    is_anothers = (now.by_person or now.exit == "accepted") and not is_same(seen, now.draft)
    if correction is not None and is_anothers:
        raise InputError("somebody else has corrected or accepted it since: export the batch again")
    round = round_seen(now.best_round)
    if correction is None and accepts:
        return Accept(round=round)
    return Steering.parse({"round": round, "draft": correction, "hold": True, "accept": accepts, "feedback": feedback})
