"""Who makes the next draft: the writer afresh or an editor, which editor, and whether by part."""

import re

from redraft.core.attempt import Attempt
from redraft.core.job import Job
from redraft.core.loss import SLACK
from redraft.core.payoffs import FIRST_DRAFT, FRESH_DRAFT, Payoff, Payoffs, edit_by
from redraft.core.state import State
from redraft.core.usage import Usage

OUTPUT_WEIGHT = 5
"""An output token costs about this many input tokens."""
BETTER_DRAFT_GAIN = 0.1
"""Of a better draft that does not pass, where a pass is 1."""
FIRST_DRAFT_GUESS = 0.3
"""The share of first drafts that pass, before any has been seen."""
GUESS_ROUNDS = 5
"""A batch's rounds of one kind outweigh the starting guess once there are more than this."""
FRESH_HALVES_AFTER = 30
"""The misses in a row that halve what a run expects of a fresh draft. Each is a new start, so one says little."""
EDIT_HALVES_AFTER = 8
"""The same for edits, at most. With no batch to speak for them, one miss does it: a stuck editor tends to stay so."""
BATCH_MEMORY = 100
"""Rounds of each kind. Older ones fade, since a file's later rows may differ from its first."""
EXPLORE_FROM_ROW = 64
"""A smaller batch would not earn back what exploring costs."""
EXPLORE_EVERY = 16
"""One round in this many goes the other way, so that an early accident is put right."""
LENGTH_LIMITS = ("max_words", "max_chars")
_SEVERAL_SENTENCES = re.compile(r"[.!?]\S?\s|[\n\u3002\uff01\uff1f\u0964].")


def may_write_afresh(state: State) -> bool:
    """A fresh draft would throw away what a person brought or asked for, and would bypass their own editor."""
    job = state.job
    is_ours = job.start is None and not state.has_given_draft and not state.notes
    return is_ours and job.fresh_after > 0 and not job.functions.editor


def wants_fresh_draft(state: State) -> bool:
    """Whether a fresh draft promises more for its tokens than an edit."""
    if not may_write_afresh(state):
        return False
    # Later rounds are played only where the first draft failed, so first drafts give no more than a starting guess.
    first_drafts = state.batch_payoffs[FIRST_DRAFT] + state.payoffs[FIRST_DRAFT]
    guess = first_drafts.mean_gain(FIRST_DRAFT_GUESS, 1)
    edits = map(edit_by, _editors_in_reach(state))
    edit_gain = max(_edit_gain(state, kind, guess) / _cost_in_fresh_drafts(state, kind) for kind in edits)
    pays_more = _fresh_gain(state, guess) > edit_gain
    return not pays_more if _explores(state) else pays_more


def wants_repair(state: State) -> bool:
    """Whether the next edit goes by part. Where that is stuck, it takes turns with a step on the whole draft."""
    job, best = state.job, state.best
    if best is None or state.has_old_rules or job.functions.editor or not _has_parts(best):
        return False
    failed = [check for check in best.checks or () if not check.passed]
    placed = [fault for fault in best.faults if fault.has_place]
    unplaced = sum(not check.faults for check in failed) + len(best.faults) - len(placed)
    if not placed:
        return False
    if len(placed) < unplaced or any(check.name in LENGTH_LIMITS for check in failed):
        return state.stale % 2 == 1  # A cut to length would throw the repairs away.
    tries = len(job.models.editors) + (0 if unplaced or not failed else 1)
    return state.stale % (tries + 1) < tries


def _has_parts(best: Attempt) -> bool:
    draft = best.draft
    if isinstance(draft, str):
        return len(draft) > SLACK and _SEVERAL_SENTENCES.search(draft.strip()) is not None
    return isinstance(draft, dict | list)


def weighted_tokens(usage: Usage) -> int:
    return usage.input_tokens + OUTPUT_WEIGHT * usage.output_tokens + usage.estimated_tokens


def note_payoff(state: State, top: Attempt, *, is_better: bool) -> None:
    """Count a round whose best attempt was `top`, before that replaces the best draft."""
    if state.has_old_rules or not may_write_afresh(state) or top.repair:
        return
    is_first = state.best is None
    kind = FIRST_DRAFT if is_first else FRESH_DRAFT if top.action == "write" else edit_by(editor(state))
    gain = 1 if top.passes(state.job) else BETTER_DRAFT_GAIN if is_better and not is_first else 0
    # Only hard tasks reach late rounds. Counted in full, those would make whatever is chosen most look worst.
    weight = 1 / max(1, top.round)
    state.payoffs.add(kind, Payoff(rounds=1, gain=gain, tokens=state.round_tokens).times(weight))
    state.misses[kind] = 0 if is_better else state.misses.get(kind, 0) + 1


def learn_from_row(batch: Payoffs, row: Payoffs) -> None:
    for kind, payoff in row.kinds.items():
        batch.kinds[kind] = (batch[kind] + payoff).at_most(BATCH_MEMORY)


def editor(state: State) -> int:
    """The place in `Models.editors` of the editor for the next whole-draft edit."""
    return min(state.editor, len(state.job.models.editors) - 1)


def next_editor(state: State, top: Attempt, *, is_better: bool) -> int:
    """Up after an edit without gain. Back to the cheapest once nothing is left that it failed to fix."""
    if not is_better:
        return editor(state) + 1 if top.action == "edit" else state.editor
    left = state.best and _shortfalls(state.job, state.best) & _shortfalls(state.job, top)
    return state.editor if left else 0


def _shortfalls(job: Job, attempt: Attempt) -> set[str]:
    found = attempt.details(job)
    checks = {check.name for check in found.checks if not check.passed}
    criteria = {verdict.criterion for verdict in found.verdicts if verdict.shortfall}
    return checks | criteria or {"the score"}  # A function judge gives no more than that.


def _editors_in_reach(state: State) -> range:
    """The way to a stronger editor leads through the cheaper ones, a round each."""
    rounds_left = max(1, state.job.max_rounds + 1 - len(state.rounds))
    return range(editor(state), len(state.job.models.editors))[:rounds_left]


def _fresh_gain(state: State, guess: float) -> float:
    in_batch = state.batch_payoffs[FRESH_DRAFT].mean_gain(guess, GUESS_ROUNDS)
    return _after_misses(state, FRESH_DRAFT, in_batch, FRESH_HALVES_AFTER)


def _edit_gain(state: State, kind: str, fresh_guess: float) -> float:
    batch, fresh_after = state.batch_payoffs[kind], state.job.fresh_after
    if not batch.rounds:
        # A head start that `fresh_after` misses use up, or one fewer if an edit costs a third more than a fresh draft.
        return _after_misses(state, kind, fresh_guess * (fresh_after + 0.7), 1)
    in_batch = batch.mean_gain(fresh_guess * fresh_after / 2, GUESS_ROUNDS)  # At the default, neither is favoured.
    return _after_misses(state, kind, in_batch, min(GUESS_ROUNDS + batch.rounds, EDIT_HALVES_AFTER))


def _after_misses(state: State, kind: str, gain: float, halves_after: float) -> float:
    return gain / (1 + state.misses.get(kind, 0) / halves_after)


def _cost_in_fresh_drafts(state: State, kind: str) -> float:
    """1 unless both costs are known. A function spends what it likes, unseen."""
    edit, fresh = _mean_tokens(state, kind), _mean_tokens(state, FIRST_DRAFT, FRESH_DRAFT)
    return edit / fresh if edit and fresh and not state.job.functions.writer else 1


def _mean_tokens(state: State, *kinds: str) -> float:
    seen = sum((state.batch_payoffs[kind] + state.payoffs[kind] for kind in kinds), Payoff())
    return seen.tokens / seen.rounds if seen.rounds else 0


def _explores(state: State) -> bool:
    """Early and late rounds take their turns alike, so that both choices are tried on equally hard drafts."""
    if state.batch_position is None or state.batch_position < EXPLORE_FROM_ROW:
        return False
    return (state.batch_position + len(state.rounds)) % EXPLORE_EVERY == 0
