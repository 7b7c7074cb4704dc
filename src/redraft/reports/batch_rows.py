"""A batch's table of rows."""

from typing import Any

from redraft.core.batch.result import BatchResult, BatchRow
from redraft.core.drafts import as_text, clip
from redraft.core.result import Result, Round
from redraft.reports import rounds
from redraft.reports.batch_findings import unmet
from redraft.reports.findings import Tone, exit_tone
from redraft.reports.table import Cell, RoundLine, Row, figure, table
from redraft.reports.words import evidence, mark

SHOWN_COLUMNS = 2
"""Of the user's own. A row opens to all of them."""
SHOWN_ROUNDS = 12
NOTE_CHARACTERS = 300


def rows_table(batch: BatchResult, graded: bool) -> dict[str, Any]:
    own = [] if batch.is_folder else batch.columns[:SHOWN_COLUMNS]
    columns = [("File", "words long") if batch.is_folder else ("Line", "figure")]
    columns += [(name, "words extra" if index else "words") for index, name in enumerate(own)]
    columns += [("Exit", ""), ("Score", "figure") if graded else ("Checks", "")]
    columns += [("Rounds", "figure extra"), ("Tokens", "figure extra"), ("Best draft", "words long extra")]
    return table(columns, [_row(batch, row, own, graded) for row in batch.rows])


def tone_of(batch: BatchResult, exit: Any) -> Tone:
    """Under review, a row that cleared the bar has not passed yet."""
    is_open = exit == "unfinished" or (batch.review and exit == "cleared_bar")
    return "plain" if is_open else exit_tone(exit)


def labels(batch: BatchResult, result: Result[Any]) -> list[str]:
    """What is worth knowing of a row besides its exit."""
    applies = {
        "to review": batch.review and batch.needs_person(result),
        "written by a person": result.by_person,
        "with a person\u2019s help": not result.by_person and any(round.is_persons for round in result.rounds),
    }
    return [label for label, is_so in applies.items() if is_so]


def cause(result: Result[Any]) -> str:
    """A row's error, as other rows may have it too. That of a bad row begins with its own place in the file."""
    error = result.error or ""
    return clip(error if result.id else error.split(": ", 1)[-1], NOTE_CHARACTERS)


def _row(batch: BatchResult, row: BatchRow, own: list[str], graded: bool) -> Row:
    result, best = row.result, row.result.best
    exit, marks = result.exit or "unfinished", [*_blocks(best), *labels(batch, result)]
    cells: list[Cell | str] = [
        _text(row.values.get("name")) if batch.is_folder else figure(row.line),
        *(_text(row.values.get(name)) for name in own),
        Cell(exit, tone=tone_of(batch, exit), note="\n".join(marks)),
        figure(result.score) if graded else _checks(best),
        figure(len(result.rounds) or None),
        figure(result.usage.budget_tokens or None),
        _text(result.draft),
    ]
    return Row(
        cells,
        _details(batch, row),
        runs=[("Run", result.id)] if result.id else [],
        tags=[exit, *marks, *unmet(batch, best), cause(result)],
        rounds=[_round_line(batch, result, round, graded) for round in rounds.telling(result.rounds, SHOWN_ROUNDS)],
    )


def _text(value: Any) -> str:
    return "" if value is None else as_text(value)


def _blocks(best: Round | None) -> list[str]:
    """What keeps the draft from passing that its score does not show."""
    if best and rounds.fails_a_check(best):
        return ["fails a check"]
    return ["misses a must"] if best and best.missed_must else []


def _checks(best: Round | None) -> str:
    if best is None or not rounds.has_ended(best):
        return ""
    return "failed" if rounds.fails_a_check(best) else "passed"


def _details(batch: BatchResult, row: BatchRow) -> list[tuple[str, Any]]:
    result, best = row.result, row.result.best
    details = [("Error", result.error), ("Best draft", result.draft)]
    if batch.is_folder:
        details += [("File", row.values.get("name")), ("Its text", row.values.get("text"))]
    else:
        details += row.values.items()
    if best:
        details += [(f"Failed {check.name}", check.reason) for check in best.checks if not check.passed]
        details += [(v.criterion, f"{mark(v)}: {evidence(v)}".removesuffix(": ")) for v in best.verdicts]
        details.append(("The judge\u2019s feedback", best.feedback))
    details.append(("Refused signals", "\n".join(result.refused)))
    return [*details, ("Spent", str(result.usage) if result.usage.calls else None)]


def _round_line(batch: BatchResult, result: Result[Any], round: Round, graded: bool) -> RoundLine:
    notes = [f"Asked for: {round.asked_for}" if round.asked_for else ""]
    if names := unmet(batch, round):
        notes.append(f"Unmet: {'; '.join(names)}")
    if rounds.has_ended(round):
        notes.append(round.note)
    return RoundLine(
        round.round,
        f"{rounds.origin(round)}: {rounds.outcome(round, graded)}".removeprefix(": "),
        rounds.fate(round, result.best_round),
        "\n".join(clip(note, NOTE_CHARACTERS) for note in notes if note),
    )
