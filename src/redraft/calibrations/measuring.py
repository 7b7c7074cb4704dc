"""From a calibration's readings to its figures."""

from collections import defaultdict
from typing import Any

from redraft.batches.setup import BatchState
from redraft.core.advice import advise
from redraft.core.calibration import Calibration, Finding, Judged
from redraft.core.result import EXIT_MEANINGS, Result
from redraft.core.schema import Record
from redraft.core.usage import Usage


class Labels(Record):
    """What a calibration stores beside its readings."""

    repeats: int
    pairs: bool
    unit: str
    """What a row's place in its file is called."""


def measure(state: BatchState) -> Calibration:
    labels, about = Labels.load(state.table.details), state.table.about
    rows: dict[int, dict[bool, list[Result[Any]]]] = defaultdict(lambda: defaultdict(list))
    for reading in state.table.rows:
        rows[reading.line][reading.cells["is_good"]].append(state.result_of(reading))
    found = Calibration(
        id=about.id,
        rows=len(rows),
        repeats=labels.repeats,
        pairs=labels.pairs,
        bar=about.bar,
        usage=sum((run.result.usage for run in state.runs.values()), Usage()),
    )
    judged = []
    for line, drafts in rows.items():
        place = f"{labels.unit} {line}"
        if failed := [result for results in drafts.values() for result in results if not _is_judged(result)]:
            found.unjudged.append(Finding(place=place, run=failed[0].id, what=_cause(failed[0], state.halted)))
        else:
            judged.append([Judged.of(place, is_good, results) for is_good, results in drafts.items()])
    found.advice = list(advise(found.measured(judged)))
    return found


def _is_judged(result: Result[Any]) -> bool:
    return result.exit in ("cleared_bar", "max_rounds")


def _cause(result: Result[Any], halted: str | None) -> str:
    if result.exit is None:
        return halted or "it has not been judged yet"
    return result.error or EXIT_MEANINGS[result.exit]
