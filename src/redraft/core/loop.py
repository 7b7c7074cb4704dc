"""The loop's decisions: what to do next, which draft to keep, and when to stop."""

from typing import Any

from redraft.core import briefs, choosing, old_rules
from redraft.core.attempt import Attempt
from redraft.core.drafts import digest
from redraft.core.errors import RedraftError
from redraft.core.job import MAX_ROUNDS, Job
from redraft.core.ranking import NO_DRAFT, Rank, rank
from redraft.core.repair import Repair
from redraft.core.result import Action, Exit, Round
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
    is_out_of_rounds = len(state.rounds) > job.max_rounds or (state.best is not None and state.best.held)
    exits: dict[Exit, bool] = {
        "cleared_bar": may_end and state.best is not None and state.best.passes(job),
        "accepted": state.decision == "accepted",
        "max_rounds": (between_rounds and is_out_of_rounds) or len(state.rounds) > MAX_ROUNDS,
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
    if state.unfinished:
        return [state.unfinished]
    if state.best and _needs_confirming(state):
        return [state.best]
    if state.replacement is not None:
        state.unfinished = state.take_replacement()
        state.remember(state.unfinished)
        return [state.unfinished]
    asked, state.asked = state.asked, False
    state.is_acting_on_feedback = asked
    if not asked and choosing.wants_repair(state):
        repairs = [Repair(state.job) for _ in range(state.job.candidates)]
        return [state.new_attempt(candidate=n, action="edit", repair=repair) for n, repair in enumerate(repairs)]
    action: Action = "write" if state.best is None or (not asked and _wants_fresh_draft(state)) else "edit"
    return [state.new_attempt(candidate=n, action=action, asked=asked) for n in range(state.job.candidates)]


def drafting_step(state: State, attempt: Attempt) -> Step | None:
    """The write or edit step that the attempt needs, if it has no draft yet and may ask again."""
    if _is_halted(state) or not _is_drafting(state, attempt):
        return None
    if attempt.repair and attempt.repair.is_divided:
        return part_step(state, attempt) or merging_step(state, attempt)
    if state.spent.exhausts(state.job.limits):
        return None
    if state.best is None:
        return _step(state, attempt, kind="write", brief=Brief(notes=state.notes))
    if attempt.repair:
        known = {"draft": state.best.draft, "checks": state.best.checks, "quoted": state.best.quoted}
        known["part_misses"] = state.part_misses
        return _step(state, attempt, kind="divide", brief=Brief(notes=state.notes), **known)
    brief = _brief(state, state.best, attempt)
    if attempt.action == "write":
        return _step(state, attempt, kind="write", brief=brief)
    patch = _patches(state) and not attempt.failures
    editor = choosing.editor(state)
    return _step(state, attempt, kind="edit", brief=brief, draft=state.best.draft, patch=patch, editor=editor)


def part_step(state: State, attempt: Attempt) -> Step | None:
    """A call for a repair by part. It is given once, and several may be under way side by side."""
    may_spend = not (_is_halted(state) or state.error or state.spent.exhausts(state.job.limits))
    call = attempt.repair.next_call() if attempt.repair and may_spend else None
    return _step(state, attempt, brief=Brief(notes=state.notes), **call) if call else None


def parts_at_once(state: State) -> int:
    """Calls in flight may overrun a budget, so under one there are few."""
    return 4 if state.job.limits.tokens or state.job.limits.usd else 32


def merging_step(state: State, attempt: Attempt) -> Step | None:
    """It costs nothing, so a repair that is cut short still keeps the parts that were paid for."""
    if not (state.best and attempt.repair and _is_drafting(state, attempt)) or state.decision == "accepted":
        return None
    known = {"draft": state.best.draft, "checks": state.best.checks, "replacements": attempt.repair.replacements}
    return _step(state, attempt, kind="merge", **known) if known["replacements"] else None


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
    state.round_tokens += choosing.weighted_tokens(outcome.usage)
    state.has_started = True
    state.searchable |= outcome.searchable
    if attempt.repair and step.kind != "evaluate":
        attempt.repair.take(step, outcome)
        # One unusable reply fails only its own parts. The attempt fails when none is left.
        outcome.problem = (outcome.problem if step.kind == "merge" else "") or attempt.repair.problem
    attempt.take(step, outcome)
    if outcome.draft is not None:
        if (key := digest(outcome.draft)) in state.seen and not attempt.held:
            attempt.draft, attempt.failures = None, MAX_ASKS
            attempt.problem = f"the draft was the same as that of round {state.seen[key]}"
        state.seen.setdefault(key, attempt.round)


def close_round(state: State, attempts: list[Attempt]) -> None:
    """Keep the round's best draft if it beats the best so far. A round that was cut short stays open."""
    job, best = state.job, state.best
    state.is_acting_on_feedback = False
    if best is attempts[0]:
        if (confirmed := best.score(job)) is not None:
            state.rounds[best.round].score = confirmed
            state.rounds[best.round].missed_must = best.misses_a_must(job)
        return
    evaluated = [a for a in attempts if a.draft is not None and not a.next_question(job)]
    state.unfinished = None if evaluated else next((a for a in attempts if a.draft is not None), None)
    if not evaluated and (state.unfinished or any(_is_drafting(state, a) for a in attempts)):
        return
    if not evaluated and best is None:
        state.error = f"the writer gave no usable draft in {MAX_ASKS} tries: {attempts[0].problem}"
        return

    top = max(evaluated, key=lambda a: _rank(a, _summary(job, a)), default=attempts[0])
    summary = _summary(job, top)
    is_better, wins_tie = _beside_the_best(state, top, summary)
    is_wished = top.held or (top.asked and top.passes(job))  # A person's wish needs only to pass.
    summary.kept = (is_better or wins_tie or is_wished) and not (state.is_pinned and best)
    _learn(state, top, is_better=is_better, is_kept=summary.kept)
    state.rounds.append(summary)
    state.remember(top)
    if summary.kept:
        state.best = top
    if summary.kept and top.accepts and not (top.is_wrong_type or state.decision or state.has_open_request):
        state.decision = state.copied_exit = "accepted"


def _beside_the_best(state: State, top: Attempt, summary: Round) -> tuple[bool, bool]:
    """Whether the round's draft is the better, and whether it wins a tie."""
    best = state.best
    own, to_beat = _rank(top, summary), _rank(best, state.rounds[best.round]) if best else NO_DRAFT
    if best is None or own != to_beat:
        return own > to_beat, False
    if top.repair and not top.fails_a_check:  # The score may stand still while the judge's faults go.
        return len(top.quoted) < len(best.quoted), len(top.quoted) == len(best.quoted)
    return False, top.fails_a_check or top.asked  # With failing checks, so that a plain step keeps moving.


def _learn(state: State, top: Attempt, *, is_better: bool, is_kept: bool) -> None:
    """Note what later rounds need to know of this one, while `state.best` is still the draft that it had to beat."""
    choosing.note_payoff(state, top, is_better=is_better)
    state.round_tokens = 0
    if top.repair:
        state.part_misses, top.repair = top.repair.misses(is_kept=is_kept), None
    state.editor = choosing.next_editor(state, top, is_better=is_better)
    state.stale = 0 if is_better or top.asked else state.stale + 1
    if is_kept or state.best is None:
        state.tried = ""
    elif top.action == "edit" or state.has_old_rules:
        state.tried = briefs.describe_miss(state.job, state.best, top)


def _summary(job: Job, attempt: Attempt) -> Round:
    return Round(
        round=attempt.round,
        candidate=attempt.candidate,
        score=attempt.score(job),
        missed_must=attempt.misses_a_must(job),
        note=attempt.problem,
        held=attempt.held,
    )


def _rank(attempt: Attempt, summary: Round) -> Rank:
    return NO_DRAFT if attempt.draft is None else rank(summary.score, attempt.checks, summary.missed_must)


def _is_halted(state: State) -> bool:
    """Cancelling is not enough to halt an attempt: a step that has just finished is taken, and the attempt goes on."""
    return state.decision is not None or seconds_left(state) == 0


def _needs_confirming(state: State) -> bool:
    """After a person lowers the bar, the best draft may be about to pass with its panel not yet heard."""
    return state.best is not None and state.best.next_question(state.job) is not None


def _wants_fresh_draft(state: State) -> bool:
    if state.has_old_rules:
        return old_rules.wants_fresh_draft(state, patches=_patches(state))
    return choosing.wants_fresh_draft(state)


def _brief(state: State, best: Attempt, attempt: Attempt) -> Brief:
    if state.has_old_rules:
        return old_rules.brief(state, best, attempt)
    return briefs.for_edit(state, best) if attempt.action == "edit" else briefs.for_fresh_draft(state, best)


def _patches(state: State) -> bool:
    draft = state.best.draft if state.best else None
    return isinstance(draft, str) and len(draft) >= PATCH_FROM_CHARS and not state.job.functions.editor


def _is_drafting(state: State, attempt: Attempt) -> bool:
    """A first draft is asked for again, a failed patch falls back to a rewrite, and all else spends the round."""
    if state.best is None:
        asks = MAX_ASKS
    elif attempt.action == "edit" and _patches(state) and not attempt.repair:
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
