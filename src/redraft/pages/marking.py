"""A draft with its faults marked where they are."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from redraft.core.checks.built_in import RULES
from redraft.core.checks.results import described
from redraft.core.drafts import Draft
from redraft.core.faults import Fault
from redraft.core.places import enclosing_paths, path_of, placed
from redraft.core.result import CheckResult, Result
from redraft.reports.diff import readable


class Note(NamedTuple):
    """One thing that the draft fails on. Those with a place have a number, which their mark shows too."""

    text: str
    number: int | None = None
    fault: Fault | None = None


class Stretch(NamedTuple):
    text: str
    covering: list[Note]
    ending: list[Note]


class Field(NamedTuple):
    name: str | None
    """None for a draft that is not a record."""
    text: str
    stretches: list[Stretch]
    notes: list[Note]
    """Those on the field as a whole."""


def notes_on(result: Result[Any]) -> list[Note]:
    """Those about the whole draft, and then the others in its order."""
    best = result.best
    if best is None or result.would_pass(result.bar):
        return []
    failed = [check for check in best.checks if not check.passed]
    faults = [*(fault for check in failed for fault in check.faults), *best.quoted]
    whole = [_as_sentence(check) for check in failed if not check.faults] if failed else result.unmet
    whole += [described(fault) for fault in faults if not fault.has_place]
    whole += [f"{more:,} more are not listed" for check in failed if (more := check.fault_count - len(check.faults))]
    in_order = sorted(
        (fault for fault in faults if fault.has_place), key=lambda fault: fault.span[1] if fault.span else 0
    )
    return [*map(Note, whole), *(Note(fault.fix, number, fault) for number, fault in enumerate(in_order, 1))]


def _as_sentence(check: CheckResult) -> str:
    """A user's own reason is left as it is."""
    return f"The draft {check.reason}." if check.name in (*RULES, "content") else check.reason


def fields_of(draft: Draft, notes: Sequence[Note]) -> list[Field]:
    """A record has one for each key, also for those that it lacks. Any other draft is one."""
    placed_notes = [note for note in notes if note.fault]
    if not isinstance(draft, dict):
        text = "" if draft is None else readable(draft)
        return [Field(None, text, list(_stretches(text, placed_notes)), [])]
    names = {path_of([name]): name for name in draft}
    by_name: dict[str, list[Note]] = {name: [] for name in draft}
    for note in placed_notes:
        top = enclosing_paths(note.fault.path or "")[0] if note.fault else ""
        by_name.setdefault(names.get(top, top), []).append(note)
    return [_field(name, draft.get(name), own) for name, own in by_name.items()]


def _field(name: str, value: Draft, notes: list[Note]) -> Field:
    text = "" if value is None else readable(value)
    quotes = [Fault(fix=note.text, quote=note.fault and note.fault.quote) for note in notes]
    found = [note._replace(fault=fault) for note, fault in zip(notes, placed(quotes, text), strict=True)]
    return Field(name, text, list(_stretches(text, found)), [note for note in found if not _span(note)])


def _stretches(text: str, notes: Sequence[Note]) -> Iterator[Stretch]:
    """Faults may overlap, so the text is cut wherever one begins or ends."""
    spans = [(span, note) for note in notes if (span := _span(note))]
    cuts = sorted({len(text), *(offset for span, _ in spans for offset in span)} - {0})
    for start, end in pairwise([0, *cuts]):
        covering = [note for (first, last), note in spans if first <= start and end <= last]
        yield Stretch(text[start:end], covering, [note for (_, last), note in spans if last == end])


def _span(note: Note) -> tuple[int, int] | None:
    return note.fault.span if note.fault else None
