"""Decisions that only runs from before `versions.CHOOSES_BY_PAYOFF` still make, so that they replay.

Such runs also let a missed must pass at a low bar: see `Attempt.forgives_musts`.
"""

from redraft.core.attempt import Attempt
from redraft.core.state import State
from redraft.core.steps import Brief


def wants_fresh_draft(state: State, *, patches: bool) -> bool:
    job = state.job
    is_ours = job.start is None and not job.functions.editor and not state.notes
    has_stalled = state.stale % (job.fresh_after + 1) == job.fresh_after
    return is_ours and job.fresh_after > 0 and (has_stalled or (_cannot_edit(state) and not patches))


def brief(state: State, best: Attempt, attempt: Attempt) -> Brief:
    found = best.details(state.job)
    tried = state.tried if attempt.action == "edit" else ""
    return Brief(unmet=found.unmet, feedback=found.feedback, tried=tried, notes=state.notes)


def _cannot_edit(state: State) -> bool:
    """No edit came closer than the first draft, by checks that would show it."""
    failed = [check for check in (state.best and state.best.checks) or () if not check.passed]
    is_measured = bool(failed) and all(check.closeness > 0 for check in failed)
    edits = len(state.rounds) - 1
    every_edit_failed = edits > 0 and state.stale == edits
    return is_measured and every_edit_failed
