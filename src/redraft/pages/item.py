"""The page on which a person decides, and the decisions that it sends."""

from typing import Any, Literal

from redraft.core.corrections import corrected, with_fields
from redraft.core.drafts import Draft
from redraft.core.errors import InputError
from redraft.core.schema import Input
from redraft.core.steering import Accept, Decision, Retry, Steering, round_seen
from redraft.pages.marking import fields_of, notes_on
from redraft.reports import diff
from redraft.reviews.desk import Item
from redraft.reviews.queue import BatchQueue
from redraft.workflows.display import title

SHOWN_CHARACTERS = 40_000


class Form(Input):
    action: Literal["accept", "correct", "feedback", "retry"]
    round: int
    """That of the draft on the page."""
    exit: str = ""
    """As the page had it."""
    text: str = ""
    fields: dict[str, str] = {}  # noqa: RUF012
    """Those of a record that were changed."""

    def decision(self, item: Item) -> Decision:
        if item.result.exit == "accepted" and self.exit != "accepted":
            raise InputError("somebody has accepted this draft since you opened it")
        match self.action:
            case "accept":
                return Accept(round=self.round)
            case "retry":
                return Retry(round=self.round)
            case "feedback" if not self.text.strip():
                raise InputError("the feedback is empty")
            case "feedback":
                return Steering.parse({"round": self.round, "feedback": self.text})
        seen = next((round.draft for round in item.result.rounds if round.round == self.round), None)
        is_record = isinstance(seen, dict) and bool(self.fields or not self.text)
        draft = with_fields(item.job, seen, self.fields) if is_record else corrected(item.job, seen, self.text)
        if draft == seen:
            raise InputError("nothing has been changed")
        return Steering.parse({"round": self.round, "draft": draft, "hold": True})


def item_facts(item: Item, queue: BatchQueue | None, waiting: int) -> dict[str, Any]:
    job, result = item.job, item.result
    row = queue.row_of(result.id) if queue else None
    notes, last = notes_on(result), result.rounds[-1] if result.rounds else None
    is_refused_edit = last is not None and bool(last.asked_for) and not last.kept and not item.is_busy
    is_wrong_type = result.best is not None and any(check.is_wrong_type for check in result.best.checks)
    return {
        "id": result.id,
        "title": row_name(row.cells, row.line, queue.state.table.about.is_folder) if queue and row else title(job),
        "item": item,
        "job": job,
        "result": result,
        "batch": queue.state.table.about if queue else None,
        "left": len(queue.rows) if queue else waiting,
        "source": {
            name: diff.readable(cell) for name, cell in (row.cells if row else {}).items() if cell not in (None, "")
        },
        "original": None if job.start is None or row else diff.readable(job.start),
        "sent": [diff.readable(each) for each in item.sent],
        "seen": round_seen(result.best_round),
        "can_accept": result.draft is not None and result.exit != "accepted" and not is_wrong_type,
        "notes": notes,
        "fields": fields_of(result.draft, notes),
        "diffs": _diffs(item),
        "refused_edit": last if is_refused_edit else None,
        "refused_diff": _changes(result.draft, last.draft)
        if is_refused_edit and last and last.draft is not None
        else [],
    }


def row_name(cells: dict[str, Any], line: int, is_file: bool) -> str:
    return str(cells["name"]) if is_file else f"Row {line:,}"


def _diffs(item: Item) -> dict[str, list[diff.Piece]]:
    """By heading."""
    result, original = item.result, item.job.start
    base = diff.bases(result.rounds).get(result.best_round or 0)
    found = {}
    if base and base.draft is not None and base.draft != original:
        heading = "What the correction changed" if result.by_person else "What the last edit changed"
        found[heading] = _changes(base.draft, result.draft)
    if original is not None and result.draft not in (None, original):
        found["Changes from the original"] = _changes(original, result.draft)
    return found


def _changes(before: Draft, after: Draft) -> list[diff.Piece]:
    return list(diff.shorten(diff.fold(diff.compare(before, after)), SHOWN_CHARACTERS))
