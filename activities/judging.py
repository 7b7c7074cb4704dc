"""One reading of a draft by the judge: a model, or the user's own function."""

from redraft.activities import prompts, small_prompts
from redraft.activities.checking import call_on_draft
from redraft.activities.durable import LimitedRetryError, off_the_loop
from redraft.activities.functions import describe_crash, number_and_reason
from redraft.activities.providers.routes import route_to
from redraft.activities.toolkit import Toolkit
from redraft.core import screening
from redraft.core.drafts import Draft
from redraft.core.replies import read_vote
from redraft.core.steps import Step, Vote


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
    changes = await _changes(step, draft)
    if route.endpoint.small:
        changes = changes if small_prompts.needs_changes(step.job.start, draft) else ""
        asked = criteria[0]._replace(key="must" if criteria[0].is_must else "quality")
        reply = await kit.caller.call(route, small_prompts.judge_prompt(step, draft, asked, changes), kit.meter)
        return Vote(marks={criteria[0].key: read_vote(reply, [asked]).marks[asked.key]})
    reply = await kit.caller.call(route, prompts.judge_prompt(step, draft, criteria, changes), kit.meter)
    return read_vote(reply, criteria)


async def _changes(step: Step, draft: Draft) -> str:
    """How the draft differs from the user's original, whose own remarks to the judge are left out."""
    original = step.job.start
    if original in (None, "", step.draft):
        return ""
    return await off_the_loop(
        lambda: prompts.changes_since(screening.without_remarks(original), draft), original, draft
    )
