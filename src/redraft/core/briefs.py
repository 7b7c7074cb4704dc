"""What the writer and the editor are told about earlier rounds. It does not grow with their number."""

from os.path import commonprefix

from redraft.core.attempt import Attempt
from redraft.core.checks.results import summary
from redraft.core.drafts import as_text, clip
from redraft.core.job import Job, Sampling
from redraft.core.result import Round
from redraft.core.state import State
from redraft.core.steps import Brief

APPROACHES = (
    "redo the part at fault in another way",
    "put the first problem right above all",
    "make the smallest change that works",
    "make a bolder change than before",
)


def for_edit(state: State, best: Attempt) -> Brief:
    """After each round without gain, another problem comes first and another approach is asked for."""
    found = best.details(state.job)
    misses = len(state.rounds) - 1 - best.round
    unmet = _with_evidence(found)
    first = misses % len(unmet) if unmet else 0
    return Brief(
        unmet=unmet[first:] + unmet[:first],
        feedback=found.feedback,
        tried=state.tried,
        approach=f"On try {misses + 1}, {APPROACHES[(misses - 1) % len(APPROACHES)]}." if misses else "",
        notes=state.notes,
    )


def _with_evidence(found: Round) -> list[str]:
    failed = [check.reason for check in found.checks if not check.passed]
    short = [verdict.explained for verdict in found.verdicts if verdict.shortfall]
    return failed + short + ([summary(found.quoted, len(found.quoted))] if found.quoted else [])


def for_fresh_draft(state: State, best: Attempt) -> Brief:
    """A model is asked as it was the first time, since being told of another draft's faults does not pay."""
    job = state.job
    if job.functions.writer:
        found = best.details(job)
        return Brief(unmet=found.unmet, feedback=found.feedback)
    params = job.params.writer or Sampling()
    has_missed_a_draft = any(round.note for round in state.rounds)
    may_repeat_itself = params.temperature == 0 or params.seed is not None or has_missed_a_draft
    return Brief(approach=f"On try {len(state.rounds) + 1}, go about it in a new way." if may_repeat_itself else "")


def describe_miss(job: Job, best: Attempt, miss: Attempt) -> str:
    """A few words on a round without gain, so that the editor tries something else."""
    if miss.draft is None:
        return miss.problem
    before, after = as_text(best.draft), as_text(miss.draft)
    same = len(commonprefix([before, after]))  # noqa: RUF071 (text, not paths)
    same_end = len(commonprefix([before[same:][::-1], after[same:][::-1]]))  # noqa: RUF071
    passage = after[max(0, same - 20) : len(after) - max(0, same_end - 20)]
    still_unmet = best.details(job).unmet
    broke = [unmet for unmet in miss.details(job).unmet if unmet not in still_unmet]
    return f'it wrote "{clip(passage, 200)}"' + (
        f", and then failed on: {clip('; '.join(broke), 300)}" if broke else ""
    )
