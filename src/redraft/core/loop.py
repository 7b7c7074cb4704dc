"""The loop's decisions: what to do next, which draft to keep, and when to stop."""

from os.path import commonprefix
from typing import Any

from redraft.core.attempt import Attempt
from redraft.core.drafts import as_text, clip, digest
from redraft.core.errors import RedraftError
from redraft.core.job import MAX_ROUNDS, Job
from redraft.core.ranking import NO_DRAFT, Rank, rank
from redraft.core.result import Action, Exit, Round
from redraft.core.score import reaches_bar
from redraft.core.state import State
from redraft.core.steps import Brief, Outcome, Step

MAX_ASKS = 3
"""How often a first writer or a judge is asked for one usable reply."""
PATCH_FROM_CHARS = 2000
"""Below this, a patch saves too little to be worth the chance that it fails."""


def due_exit(state: State) -> Exit | None:
    """The exit that fires now, if any, in order of precedence."""
    job, limits = state.job, state.job.limits
    if state.copied_exit:
        return state.copied_exit
    if job.review and (state.decision or state.error):
        return state.decision or "error"  # Under review, a draft has not passed until a person says so.
    may_end = not (state.asked or state.replacement is not None or state.unfinished) or state.decision is not None
    between_rounds = may_end and not (state.unfinished or state.error or _needs_confirming(state))
    exits: dict[Exit, bool] = {
        "cleared_bar": may_end and state.best is not None and reaches_bar(job, state.best.score(job)),
        "accepted": state.decision == "accepted",
        "max_rounds": (between_rounds and len(state.rounds) > job.max_rounds) or len(state.rounds) > MAX_ROUNDS,
        "stalled": between_rounds and limits.patience is not None and state.stale >= limits.patience,
        "budget": state.spent.exhausts(limits),
        "deadline": seconds_left(state) == 0,
        "stopped": state.decision == "stopped",
        "error": state.error is not None,
    }
    return next((exit for exit, is_due in exits.items() if is_due), None)


def awaits_review(state: State) -> bool:
    has_draft = state.best is not None or state.unfinished is not None
    return state.job.review and has_draft and not state.decision and due_exit(state) not in (None, "error")


def seconds_left(state: State) -> float | None:
    minutes = state.job.limits.minutes
    return None if minutes is None else max(0, minutes * 60 - state.seconds)


def open_round(state: State) -> list[Attempt]:
    """The attempts to work on next, side by side."""
    number = len(state.rounds)
    if state.unfinished:
        return [state.unfinished]
    if state.best and _needs_confirming(state):
        return [state.best]
    if state.replacement is not None:
        state.unfinished, state.replacement = Attempt(round=number, draft=state.replacement, asked=True), None
        state.remember(state.unfinished)
        return [state.unfinished]
    asked, state.asked = state.asked, False
    action: Action = "write" if state.best is None or (not asked and _wants_fresh_draft(state)) else "edit"
    return [Attempt(round=number, candidate=n, action=action, asked=asked) for n in range(state.job.candidates)]


def drafting_step(state: State, attempt: Attempt) -> Step | None:
    """The write or edit step that the attempt needs, if it has no draft yet and may ask again."""
    if _is_halted(state) or not _is_drafting(state, attempt) or state.spent.exhausts(state.job.limits):
        return None
    brief = Brief(notes=state.notes)
    if state.best is None:
        return _step(state, attempt, kind="write", brief=brief)
    best = state.best.details(state.job)
    brief.unmet, brief.feedback = best.unmet, best.feedback
    if attempt.action == "write":
        return _step(state, attempt, kind="write", brief=brief)
    brief.tried = state.tried
    patch = _patches(state) and not attempt.failures
    return _step(state, attempt, kind="edit", brief=brief, draft=best.draft, patch=patch)


def evaluation_step(state: State, attempt: Attempt) -> Step | None:
    """The evaluate step that the attempt's draft needs next, if any."""
    job = state.job
    question = attempt.next_question(job) if attempt.draft is not None else None
    if _is_halted(state) or not question or (job.has_model_judge and state.spent.exhausts(job.limits)):
        return None
    if attempt.failures >= MAX_ASKS:
        raise RedraftError(f"the judge gave no usable verdict in {MAX_ASKS} tries: {attempt.problem}")
    return _step(state, attempt, kind="evaluate", draft=attempt.draft, **question)


def take(state: State, attempt: Attempt, step: Step, outcome: Outcome) -> None:
    """Record what a step brought back."""
    state.charge(outcome.usage)
    state.has_started = True
    state.searchable |= outcome.searchable
    attempt.take(step, outcome)
    if outcome.draft is not None:
        if (key := digest(outcome.draft)) in state.seen:
            attempt.draft, attempt.failures = None, MAX_ASKS
            attempt.problem = f"the draft was the same as that of round {state.seen[key]}"
        state.seen.setdefault(key, attempt.round)


def close_round(state: State, attempts: list[Attempt]) -> None:
    """Keep the round's best draft if it beats the best so far. A round that was cut short stays open."""
    job, best = state.job, state.best
    if best is attempts[0]:
        if (confirmed := best.score(job)) is not None:
            state.rounds[best.round].score = confirmed
        return
    evaluated = [a for a in attempts if a.draft is not None and not a.next_question(job)]
    state.unfinished = None if evaluated else next((a for a in attempts if a.draft is not None), None)
    if not evaluated and (state.unfinished or any(_is_drafting(state, a) for a in attempts)):
        return
    if not evaluated and best is None:
        state.error = f"the writer gave no usable draft in {MAX_ASKS} tries: {attempts[0].problem}"
        return

    top = max(evaluated, key=lambda a: _rank(a, a.score(job)), default=attempts[0])
    summary = Round(round=top.round, candidate=top.candidate, score=top.score(job), note=top.problem)
    top_rank = _rank(top, summary.score)
    to_beat = _rank(best, state.rounds[best.round].score) if best else NO_DRAFT
    is_better = top_rank > to_beat
    # A tie goes to the later draft when both fail checks, so that a plain step keeps moving, and when a person
    # asked for it. What a person asked for is also kept whenever it clears the bar.
    wins_tie = top_rank == to_beat and (top.fails_a_check or top.asked)
    summary.kept = is_better or wins_tie or (top.asked and reaches_bar(job, summary.score))
    state.stale = 0 if is_better or top.asked else state.stale + 1
    state.tried = "" if summary.kept or best is None else _describe_miss(job, best, top)
    state.rounds.append(summary)
    state.remember(top)
    if summary.kept:
        state.best = top


def _rank(attempt: Attempt, score: float | None) -> Rank:
    return NO_DRAFT if attempt.draft is None else rank(score, attempt.checks)


def _is_halted(state: State) -> bool:
    """Cancelling is not enough to halt an attempt: a step that has just finished is taken, and the attempt goes on."""
    return state.decision is not None or seconds_left(state) == 0


def _needs_confirming(state: State) -> bool:
    """After a person lowers the bar, the best draft may be about to pass with its panel not yet heard."""
    return state.best is not None and state.best.next_question(state.job) is not None


def _wants_fresh_draft(state: State) -> bool:
    """Never for a draft that the user brought, which a fresh one would throw away, nor for the user's own editor."""
    job = state.job
    is_ours = job.start is None and not job.functions.editor and not state.notes
    has_stalled = state.stale % (job.fresh_after + 1) == job.fresh_after
    return is_ours and job.fresh_after > 0 and (has_stalled or _cannot_edit(state))


def _cannot_edit(state: State) -> bool:
    """No edit came closer than the first draft, by checks that would show it: a weak model does better afresh."""
    failed = [check for check in (state.best and state.best.checks) or () if not check.passed]
    is_measured = bool(failed) and all(check.closeness > 0 for check in failed)
    edits = len(state.rounds) - 1
    every_edit_failed = edits > 0 and state.stale == edits
    return is_measured and every_edit_failed and not _patches(state)


def _patches(state: State) -> bool:
    draft = state.best.draft if state.best else None
    return isinstance(draft, str) and len(draft) >= PATCH_FROM_CHARS and not state.job.functions.editor


def _is_drafting(state: State, attempt: Attempt) -> bool:
    """A first draft is asked for again, a failed patch falls back to a rewrite, and all else spends the round."""
    if state.best is None:
        asks = MAX_ASKS
    elif attempt.action == "edit" and _patches(state):
        asks = 2
    else:
        asks = 1
    return attempt.draft is None and attempt.failures < asks


def _step(state: State, attempt: Attempt, **fields: Any) -> Step:
    limits = state.job.limits
    known = {
        "job": state.job,
        "round": attempt.round,
        "candidate": attempt.candidate,
        "failures": attempt.failures,
        "problem": attempt.problem,
        "cut_off": attempt.cut_off,
        "first": not state.has_started,
        "spent": state.spent if limits.tokens or limits.usd else None,
        "previous": state.rounds[-1] if state.rounds else None,
    }
    return Step.load(known | fields)


def _describe_miss(job: Job, best: Attempt, miss: Attempt) -> str:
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
