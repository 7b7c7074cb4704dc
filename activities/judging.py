"""One reading of a draft by the judge: a model, or the user's own function."""

from dataclasses import replace

from redraft.activities import judge_prompts
from redraft.activities.checking import call_on_draft
from redraft.activities.durable import LimitedRetryError, off_the_loop
from redraft.activities.functions import describe_crash, number_and_reason
from redraft.activities.providers.prompt import Prompt
from redraft.activities.providers.routes import Route, route_to
from redraft.activities.toolkit import Toolkit
from redraft.core import screening
from redraft.core.drafts import Draft
from redraft.core.job import Criterion
from redraft.core.places import placed
from redraft.core.steps import Mark, Step, Vote
from redraft.core.verdicts import in_own_words, is_sure, mark_from, probability_of_yes, read_vote, read_yes_or_no

QUOTE_FROM_CHARS = 1000
"""A shorter draft is edited whole, so the places of its faults are not worth their tokens."""
GOOD_GRADE = 4


async def ask_function(name: str, step: Step, kit: Toolkit) -> tuple[float, str]:
    try:
        value = await call_on_draft(name, step, kit, kit.settings.call_seconds)
    except Exception as error:
        raise LimitedRetryError(f"the judge {name} raised {describe_crash(error)}") from None
    return number_and_reason(value, f"the judge {name}")


async def ask_model(step: Step, kit: Toolkit) -> Vote:
    route = route_to(step.job.models.panel[step.seat], kit.settings)
    draft = screening.without_remarks(step.draft) if step.without_remarks else step.draft
    criteria = [criterion for criterion in step.job.criteria if criterion.key in step.criteria]
    if route.endpoint.small:
        return await _ask_small_model(step, kit, route, draft, criteria[0])
    changes, quotes = await _changes(step, draft), _wants_quotes(step, is_small=False)
    prompt = judge_prompts.whole_rubric(step, draft, in_own_words(criteria), changes, quotes=quotes)
    return await _vote(step, kit, route, prompt, criteria)


async def _ask_small_model(step: Step, kit: Toolkit, route: Route, draft: Draft, criterion: Criterion) -> Vote:
    """One call on one criterion: the first look, or the second if the first did not settle it."""
    needs_changes = judge_prompts.small_judge_needs_changes(step.job.start, draft)
    changes = await _changes(step, draft) if needs_changes else ""
    key = criterion.key
    # A model's probabilities are the same each time, so a panel gains nothing by reading them twice.
    if key not in step.first_looks and not step.is_repeated_seat and kit.caller.may_give_probabilities(route):
        prompt = judge_prompts.first_look(step, draft, criterion, changes)
        yes = probability_of_yes(await kit.caller.first_tokens(route, prompt, kit.meter))
        mark = None if yes is None else mark_from(yes, criterion)
        return Vote(marks={key: mark}) if mark and _settles(mark, criterion, step) else Vote(first_looks={key: mark})

    quotes = _wants_quotes(step, is_small=True)
    if criterion.is_must and not quotes:
        prompt = judge_prompts.second_look(step, draft, criterion, changes)
        vote = Vote(marks={key: read_yes_or_no(await kit.caller.call(route, prompt, kit.meter))})
    else:
        prompt = judge_prompts.whole_rubric(step, draft, in_own_words([criterion]), changes, quotes=quotes)
        prompt = replace(prompt, params=judge_prompts.small_sampling(step, 600 if quotes else 300))
        vote = await _vote(step, kit, route, prompt, [criterion])
    if first := step.first_looks.get(key):
        vote.marks[key].probability = first.probability
        # Grades are ranked, so they must come from one source. A sure answer was asked again only for its quotes.
        if not criterion.is_must or is_sure(first.probability or 0):
            vote.marks[key].value = first.value
    return vote


def _settles(mark: Mark, criterion: Criterion, step: Step) -> bool:
    """Whether a first look is enough. It cannot say where a long draft falls short."""
    falls_short = mark.value < (1 if criterion.is_must else GOOD_GRADE)
    if falls_short and _wants_quotes(step, is_small=True):
        return False
    return not criterion.is_must or is_sure(mark.probability or 0)


def _wants_quotes(step: Step, *, is_small: bool) -> bool:
    job = step.job
    is_first_reading = not step.seat and not step.without_remarks
    if not (is_first_reading and isinstance(step.draft, str)):
        return False
    is_long = len(step.draft) >= QUOTE_FROM_CHARS
    if job.quotes:
        return is_long or not is_small  # Quotes need JSON, in which a small judge is less often right.
    return is_long and job.max_rounds > 0 and not job.functions.editor


async def _vote(step: Step, kit: Toolkit, route: Route, prompt: Prompt, criteria: list[Criterion]) -> Vote:
    vote = read_vote(await kit.caller.call(route, prompt, kit.meter), in_own_words(criteria))
    vote.marks = {criterion.key: mark for criterion, mark in zip(criteria, vote.marks.values(), strict=True)}
    if vote.faults:  # Placing them indexes the whole draft.
        vote.faults = [fault for fault in placed(vote.faults, step.draft) if fault.has_place]
    return vote


async def _changes(step: Step, draft: Draft) -> str:
    """How the draft differs from the user's original, whose own remarks to the judge are left out."""
    original = step.job.start
    if original in (None, "", step.draft):
        return ""
    return await off_the_loop(
        lambda: judge_prompts.changes_since(screening.without_remarks(original), draft), original, draft
    )
