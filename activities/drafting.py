"""Writing and editing: by a model, or by the user's own function."""

import inspect
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from redraft.activities import prompts, small_prompts
from redraft.activities.durable import LimitedRetryError, off_the_loop
from redraft.activities.functions import call_function, describe_crash, facts_of, output_of, takes
from redraft.activities.providers.routes import route_to
from redraft.activities.toolkit import Toolkit
from redraft.activities.values import Shape
from redraft.core.checks.running import describe_checks
from redraft.core.drafts import as_text, within_limit
from redraft.core.edits import Edit, guard_edit
from redraft.core.errors import RedraftError, UnusableReplyError
from redraft.core.job import Job
from redraft.core.loop import MAX_ASKS
from redraft.core.patch import NO_EDITS, apply_patch
from redraft.core.replies import read_cut, read_json, read_tagged, read_text, without_made_up_tags
from redraft.core.screening import new_slot
from redraft.core.steps import Outcome, Step


async def make_draft(step: Step, kit: Toolkit) -> Outcome:
    role = "editor" if step.kind == "edit" else "writer"
    shape = Shape.of(step.job, kit.code, step.draft)
    if shape.schema and step.job.output and step.failures == MAX_ASKS - 1:  # An invalid record is better than none.
        shape = replace(shape, is_repairable=True)
    function = getattr(step.job.functions, role)
    made = await (_by_function(function, step, shape, kit) if function else _by_model(role, step, shape, kit))
    try:
        within_limit(made.draft)
    except ValueError as error:  # Not asked again: the next reply would be as large, and as expensive.
        raise RedraftError(f"the {role}'s draft {error}") from None
    if step.kind == "edit":
        guard = partial(guard_edit, step, made, is_compared=_compares_with_start(step.job, kit))
        await off_the_loop(guard, step.job.start, step.draft, made.draft)
    return Outcome(draft=made.draft)


async def _by_model(role: str, step: Step, shape: Shape, kit: Toolkit) -> Edit:
    job = step.job
    route = route_to(step.editor_model if role == "editor" else job.models.writer, kit.settings)
    patch = step.patch and not route.endpoint.small and not shape.schema
    checks = list(_requirements(job, kit))
    prompt = prompts.drafting_prompt(step, checks, shape.reply_schema(), patch)
    if route.endpoint.small:
        prompt = small_prompts.drafting_prompt(step, checks, prompt)
    reply = await kit.caller.call(route, prompt, kit.meter)
    # Asked for JSON, a model that has been shown a draft in tags may still answer in them.
    tag = prompts.reply_tag(step)
    is_json = reply.lstrip().startswith("{") or f"<{tag}>" not in reply
    if shape.schema:
        return Edit(shape.from_reply(read_json(reply if is_json else read_tagged(reply, tag) or "")))
    if patch and is_json:
        return await off_the_loop(partial(_patched, step.draft, reply), step.draft, reply)
    made = await _text_in(reply, step)
    # A small editor "fixes" a must with a blank, and a small judge then passes it.
    may_fool_judge = route.endpoint.small and job.has_model_judge and step.kind == "edit"
    if may_fool_judge and (slot := new_slot(prompt.context + prompt.stable, made.draft)):
        raise UnusableReplyError(f"the edit left a blank, {slot}, to be filled in")
    return made


def _patched(draft: str, reply: str) -> Edit:
    if "{" not in reply:
        raise UnusableReplyError(NO_EDITS)
    patch = read_json(reply)
    if not (patched := apply_patch(draft, patch)).strip():
        raise UnusableReplyError("the edits left the draft empty")
    return Edit(patched, how="patch", cut=str(patch.get("cut") or ""))


async def _text_in(reply: str, step: Step) -> Edit:
    shown = as_text(step.draft) if step.kind == "edit" else ""
    tag, file = prompts.reply_tag(step), step.job.checks.draft_file
    reply = without_made_up_tags(reply, tag, " ".join([step.job.task, shown, file, *step.job.musts]))
    read = partial(read_text, reply, tag, shown=shown, file=file, keep_fence=_wants_fence(step))
    text = await off_the_loop(read, reply, shown)
    return Edit(text, cut=read_cut(reply, text))


async def _by_function(name: str, step: Step, shape: Shape, kit: Toolkit) -> Edit:
    job, brief = step.job, step.brief
    is_agent = not callable(kit.code.objects[name])
    in_tags = is_agent and not job.drafts_are_values
    prompt = prompts.function_prompt(step, _requirements(job, kit), in_tags=in_tags)
    offered = facts_of(step) | {"prompt": prompt}
    offered["feedback"] = "\n".join(line for line in (*brief.notes, *brief.unmet, brief.feedback) if line)
    main = prompt
    if step.kind == "edit":
        main = offered["draft"] = shape.typed(step.draft)
    try:
        value = await call_function(kit.code, name, main, offered, kit.settings.call_seconds)
    except Exception as error:
        raise LimitedRetryError(f"{name} raised {describe_crash(error)}") from None
    output = output_of(value, kit.meter)
    if isinstance(output, str) and not output.strip():
        raise UnusableReplyError(f"{name} returned empty text")
    if isinstance(output, str) and in_tags:
        return await _text_in(output, step)
    return Edit(shape.from_function(output), how="rewrite" if is_agent else "function")


def _compares_with_start(job: Job, kit: Toolkit) -> bool:
    """Whether a judge or a check will hold the draft against the original."""
    has_judge = job.has_model_judge or job.functions.judge is not None
    return has_judge or any(takes(kit.code, check.function, "start") for check in job.checks.python)


def _requirements(job: Job, kit: Toolkit) -> Iterator[str]:
    """The checks in words. A Python check is described by the first paragraph of its docstring."""
    yield from describe_checks(job.checks)
    for check in job.checks.python:
        function = kit.code.objects[check.function]
        docstring = inspect.getdoc(function) if inspect.isfunction(function) or inspect.ismethod(function) else None
        name = check.function.rpartition(":")[2]
        if docstring:
            yield " ".join(docstring.partition("\n\n")[0].split())
        elif name.isidentifier():
            yield f"passes the check `{name}`"
    yield from (f"as the file {job.checks.draft_file}, passes `{line}`" for line in job.checks.command)


def _wants_fence(step: Step) -> bool:
    """Whether a code fence around the whole of an untagged reply belongs to the draft."""
    job = step.job
    wishes = as_text([job.task, job.musts, job.checks.contains, job.checks.matches]).lower()
    is_asked_for = any(hint in wishes for hint in ("```", "code block", "code fence"))
    return is_asked_for or as_text(step.draft).lstrip().startswith("```")
