"""The steps of a repair by part: divide, repair, compare and merge. The first and the last call no model."""

import asyncio
from functools import partial

from redraft.activities import repair_prompts
from redraft.activities.checking import check_draft
from redraft.activities.durable import off_the_loop
from redraft.activities.providers.routes import Route, route_to
from redraft.activities.toolkit import Toolkit
from redraft.activities.values import Shape
from redraft.core.dividing import divide
from redraft.core.drafts import Draft, as_text
from redraft.core.errors import UnusableReplyError
from redraft.core.parts import Part, Replacement
from redraft.core.replacements import read_replacement
from redraft.core.replies import read_json
from redraft.core.result import CheckResult
from redraft.core.sifting import sift
from redraft.core.steps import Outcome, Step
from redraft.core.untagged import is_source
from redraft.core.verdicts import probability_of_yes

GROUP_PARTS = 8
GROUP_CHARS = 4000
GROUP_FROM_SHARED_CHARS = 1000
SAME_MEANING = 0.85
"""The least probability of Yes at which a replacement stays."""
CHANGED_MEANING = "it changed the meaning"


async def divide_draft(step: Step, kit: Toolkit) -> Outcome:
    is_code = is_source(step.job.checks.draft_file)
    work = partial(divide, step.draft, step.checks, step.quoted, step.part_misses, is_code=is_code)
    parts = await off_the_loop(work, step.draft)
    groups: list[list[Part]] = []
    for part in parts:
        if groups and _may_share_a_call([*groups[-1], part], step, kit):
            groups[-1].append(part)
        else:
            groups.append([part])
    return Outcome(parts=groups)


async def repair_parts(step: Step, kit: Toolkit) -> Outcome:
    route = _editor(step, kit)
    prompt = repair_prompts.repair_prompt(step, is_small=route.endpoint.small)
    reply = await kit.caller.call(route, prompt, kit.meter)

    def read(part: Part) -> Replacement:
        return read_replacement(reply, repair_prompts.part_tag(part), part, step.job, is_alone=len(step.parts) == 1)

    # Reading runs the user's patterns, which may be slow on the shortest text.
    return Outcome(replacements=await asyncio.to_thread(lambda: [read(part) for part in step.parts]))


async def compare_meaning(step: Step, kit: Toolkit) -> Outcome:
    route = _editor(step, kit)
    one_token = route.endpoint.small and kit.caller.may_give_probabilities(route) and not step.failures
    prompt = repair_prompts.comparison_prompt(step, one_token=one_token)
    if one_token:
        yes = probability_of_yes(await kit.caller.first_tokens(route, prompt, kit.meter))
        is_same = None if yes is None else yes >= SAME_MEANING
    else:
        answer = read_json(await kit.caller.call(route, prompt, kit.meter))
        is_same = answer.get("same_meaning") if isinstance(answer, dict) else None
    if not isinstance(is_same, bool):
        raise UnusableReplyError("the reply was neither yes nor no")
    settled = {"is_in_doubt": False, "problem": "" if is_same else CHANGED_MEANING}
    return Outcome(replacements=[step.replacements[0].model_copy(update=settled)])


async def merge_parts(step: Step, kit: Toolkit) -> Outcome:
    job = step.job

    def stored(draft: Draft) -> Draft:
        return Shape.of(job, kit.code, step.draft).stored(draft) if job.output else draft

    async def check(draft: Draft) -> list[CheckResult]:
        return await check_draft(step.model_copy(update={"draft": stored(draft)}), kit)

    sifted = await sift(step.draft, step.checks, step.replacements, check)
    if len(sifted.problems) == len(step.replacements):
        return Outcome(refused=sifted.problems)
    # These checks were run on the whole draft. A judge's first reading runs them itself.
    goes_to_judge = job.is_graded and all(result.passed for result in sifted.checks)
    return Outcome(draft=stored(sifted.draft), checks=None if goes_to_judge else sifted.checks, refused=sifted.problems)


def _editor(step: Step, kit: Toolkit) -> Route:
    return route_to(step.editor_model, kit.settings)


def _may_share_a_call(parts: list[Part], step: Step, kit: Toolkit) -> bool:
    """A group pays once for the context and the task, but for tags on each reply. A part that has failed goes alone."""
    if len(parts) > GROUP_PARTS or any(part.miss.tries for part in parts):
        return False
    task = step.job.task if all(part.needs_task for part in parts) else ""
    if len(task) + sum(map(len, step.job.context_texts.values())) < GROUP_FROM_SHARED_CHARS:
        return False
    return sum(len(as_text(part.old)) for part in parts) <= GROUP_CHARS and not _editor(step, kit).endpoint.small
