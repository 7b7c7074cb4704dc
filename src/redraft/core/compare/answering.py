"""From two batches to the answer: did the change help?"""

from collections.abc import Callable, Iterator

from redraft.core.batch.result import BatchResult
from redraft.core.compare import changes
from redraft.core.compare.pairing import Outcome, Pair, finished, job_of, shared_columns, shared_rows
from redraft.core.compare.result import Answer, Change, CompareResult, Side
from redraft.core.compare.settings import differences
from redraft.core.errors import InputError
from redraft.core.words import count


def compare_batches(before: BatchResult, after: BatchResult) -> CompareResult:
    columns, jobs = shared_columns(before, after), [job_of(before), job_of(after)]
    shared = shared_rows(before, after, columns)
    if not (pairs := finished(shared)):
        raise InputError(
            "no row has finished without an error in both batches, so there is nothing to compare yet. "
            "`redraft show ID` says how each stands, and `redraft resume ID` carries on with it"
        )
    standards, changed = differences(before, after, pairs)
    score = changes.score_change(pairs, jobs)
    better_rows, worse_rows = changes.row_changes(pairs, columns, by_score=score is not None)
    result = CompareResult(
        answer="unclear",
        text="",
        before=_side(before, [pair.before for pair in shared], [pair.before for pair in pairs]),
        after=_side(after, [pair.after for pair in shared], [pair.after for pair in pairs]),
        rows=len(pairs),
        paired_by=columns,
        pass_rate=changes.pass_rate_change(pairs, jobs),
        score=score,
        cost=changes.cost_change(pairs),
        tokens=changes.token_change(pairs),
        criteria=list(changes.criterion_changes(pairs, jobs)),
        different_standards=standards,
        changed=changed,
        better_rows=better_rows,
        worse_rows=worse_rows,
    )
    with_errors = changes.pass_rate_change(finished(shared, with_errors=True), jobs)
    result.answer, reason = _answer(result, with_errors)
    result.text = f"{reason} {_spending(result)}".strip()
    result.notes = [*_left_out(result, with_errors), *_caveats(result, pairs)]
    return result


def _side(batch: BatchResult, shared: list[list[Outcome]], compared: list[list[Outcome]]) -> Side:
    rows = [copy for copies in shared for copy in copies]
    return Side(
        id=batch.id,
        title=batch.title,
        rows=len(batch.rows),
        unshared=len(batch.rows) - len(rows),
        unfinished=sum(copy.is_unfinished for copy in rows),
        errors=sum(copy.is_error for copy in rows),
        accepted=sum(copy.row.result.exit == "accepted" for copy in rows),
        unscored=sum(all(copy.score is None for copy in copies) for copies in compared),
    )


def _answer(result: CompareResult, with_errors: Change | None) -> tuple[Answer, str]:
    if names := ", ".join(setting.name for setting in result.different_standards):
        return "unclear", f"The two were scored by different standards ({names}), so a gap may come from that alone."
    if not result.pass_rate and not result.score:
        return "unclear", "The jobs have no bar, and no row has a score on both sides."
    passing, scoring = _direction(result.pass_rate), _direction(result.score)
    if _direction(with_errors) != passing:
        return "unclear", "The answer depends on the rows that ended in an error."
    moves = [_moved(name, way) for name, way in (("pass rate", passing), ("score", scoring)) if way]
    if not moves:
        return "within_noise", f"On {count(result.rows, 'row')}, chance alone could explain any gap in quality."
    reason = f"{' and '.join(moves).capitalize()}, by more than noise"
    if passing * scoring < 0:
        return "mixed", f"{reason}."
    # A side can raise its mean score by failing a check on the rows that it would have done badly on.
    scored_rows_gained = result.before.unscored - result.after.unscored
    if not passing and scoring * scored_rows_gained < 0:
        return "mixed", f"{reason}, but {'more' if scoring > 0 else 'fewer'} rows fail a check and so have no score."
    return "better" if passing + scoring > 0 else "worse", f"{reason}."


def _direction(change: Change | None) -> int:
    return change.direction if change else 0


def _moved(name: str, direction: int) -> str:
    return f"the {name} {'rose' if direction > 0 else 'fell'}"


def _spending(result: CompareResult) -> str:
    name, change = ("cost", result.cost) if result.cost else ("use of tokens", result.tokens)
    if not change:
        return ""
    if change.within_noise:
        return f"Any change in the {name} is within noise."
    share = abs(change.difference) / change.before if change.before else None
    amount = " from nothing" if share is None else " by under 1%" if share < 0.01 else f" by {share:.0%}"
    return f"{_moved(name, change.direction).capitalize()}{amount}."


def _left_out(result: CompareResult, with_errors: Change | None) -> Iterator[str]:
    if rows := _on_each_side(result, lambda side: side.unshared):
        yield f"Left out, as only one batch has them: {rows}."
    if rows := _on_each_side(result, lambda side: side.unfinished):
        yield f"Left out, as unfinished or stopped: {rows}. Hard rows finish last, so the rest may be the easier ones."
    if rows := _on_each_side(result, lambda side: side.errors):
        yield f"Left out, as errors: {rows}. `redraft resume ID` tries them again."
        if with_errors:
            rates = f"{with_errors.before:.0%} before and {with_errors.after:.0%} after"
            yield f"With errors counted as failures, the pass rate is {rates}."
    if result.score and (rows := _on_each_side(result, lambda side: side.unscored)):
        yield f"Left out of the score and the judge's criteria, as they fail a check: {rows}."


def _caveats(result: CompareResult, pairs: list[Pair]) -> Iterator[str]:
    if rows := _on_each_side(result, lambda side: side.accepted):
        yield f"Accepted by a person, and counted by whether the draft would pass: {rows}."
    if reviewed := sum(any(copy.was_reviewed for copy in (*pair.before, *pair.after)) for pair in pairs):
        yield f"Counted as they were before a person's correction or feedback: {count(reviewed, 'row')}."
    if repeated := sum(len(pair.before) > 1 or len(pair.after) > 1 for pair in pairs):
        yield f"Copies of a row count once, by their mean: {count(repeated, 'row')}."
    if copied := sum(map(_shares_a_run, pairs)):
        yield (
            f"One batch copied the other's runs, and with them their drafts and spend: {count(copied, 'row')}. "
            "`redraft batch --fresh` gives it runs of its own."
        )
    usages = [copy.usage for pair in pairs for copy in (*pair.before, *pair.after)]
    if any(usage.unreported_calls for usage in usages):
        yield "Some calls reported no usage, so their tokens are estimates."
    elif any(usage.usd is None for usage in usages):
        yield "A price is unknown (set REDRAFT_PRICES), so tokens stand in for cost."


def _shares_a_run(pair: Pair) -> bool:
    """Separate runs do not begin with the same tokens in exactly the same time."""
    return not _first_spends(pair.before).isdisjoint(_first_spends(pair.after))


def _first_spends(copies: list[Outcome]) -> set[tuple[int, int, float]]:
    usages = (round.usage for copy in copies for round in copy.row.result.rounds[:1])
    return {(usage.input_tokens, usage.output_tokens, usage.seconds) for usage in usages if usage and usage.seconds}


def _on_each_side(result: CompareResult, rows: Callable[[Side], int]) -> str:
    sides = filter(rows, (result.before, result.after))
    return " and ".join(f"{count(rows(side), 'row')} of {side.id}" for side in sides)
