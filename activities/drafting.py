"""Writing and editing: by a model, or by the user's own function."""

import inspect
from collections.abc import Iterator
from dataclasses import replace

from redraft.activities import prompts, small_prompts
from redraft.activities.durable import LimitedRetryError
from redraft.activities.functions import call_function, describe_crash, output_of
from redraft.activities.providers.routes import route_to
from redraft.activities.toolkit import Toolkit
from redraft.activities.values import Shape, plain
from redraft.core.checks.running import describe_checks
from redraft.core.drafts import Draft, as_text, within_limit
from redraft.core.errors import RedraftError, UnusableReplyError
from redraft.core.job import Job
from redraft.core.patch import apply_patch
from redraft.core.replies import read_json, read_text
from redraft.core.screening import new_placeholder, new_slot
from redraft.core.steps import Outcome, Step


async def make_draft(step: Step, kit: Toolkit) -> Outcome:
    role = "editor" if step.kind == "edit" else "writer"
    shape = Shape.of(step.job, kit.code, step.draft)
    function = getattr(step.job.functions, role)
    draft = await (_by_function(function, step, shape, kit) if function else _by_model(role, step, shape, kit))
    try:
        within_limit(draft)
    except ValueError as error:  # Not asked again: the next reply would be as large, and as dear.
        raise RedraftError(f"the {role}'s draft {error}") from None
    if step.kind == "edit" and (placeholder := new_placeholder(as_text(step.draft), as_text(draft))):
        raise UnusableReplyError(f'the edit put a placeholder, "{placeholder}", in place of content')
    return Outcome(draft=draft)


async def _by_model(role: str, step: Step, shape: Shape, kit: Toolkit) -> Draft:
    job = step.job
    route = route_to(getattr(job.models, role), kit.settings)
    patch = step.patch and not route.endpoint.small and not shape.schema
    checks = list(_requirements(job, kit))
    prompt = prompts.drafting_prompt(step, checks, shape.reply_schema(), patch)
    if route.endpoint.small:
        prompt = small_prompts.drafting_prompt(step, checks, prompt)
    reply = await kit.caller.call(route, prompt, kit.meter)
    if shape.schema:
        return shape.from_reply(read_json(reply))
    if not patch:
        is_code = not job.checks.draft_file.endswith((".txt", ".md"))
        draft = read_text(reply, keep_fence=not is_code and _wants_fence(step, prompt.stable), code_only=is_code)
        # A small editor "mends" a must with a blank, and a small judge then passes it.
        if route.endpoint.small and job.has_model_judge and step.draft and (slot := new_slot(prompt.stable, draft)):
            raise UnusableReplyError(f"the edit left a blank, {slot}, to be filled in")
        return draft
    if not (draft := apply_patch(step.draft, read_json(reply))).strip():
        raise UnusableReplyError("the edits left the draft empty")
    return draft


async def _by_function(name: str, step: Step, shape: Shape, kit: Toolkit) -> Draft:
    job, brief = step.job, step.brief
    prompt = replace(prompts.drafting_prompt(step, _requirements(job, kit), None, patch=False), system="").text.strip()
    offered = {"prompt": prompt, "task": job.task, "round": step.round, "variables": job.variables}
    offered["feedback"] = "\n".join(line for line in (*brief.notes, *brief.unmet, brief.feedback) if line)
    main = prompt
    if step.kind == "edit":
        main = offered["draft"] = shape.typed(step.draft)
    try:
        value = await call_function(kit.code, name, main, offered, kit.settings.call_seconds)
    except Exception as error:
        raise LimitedRetryError(f"{name} raised {describe_crash(error)}") from None
    draft = plain(output_of(value, kit.meter))
    if isinstance(draft, str) and not draft.strip():
        raise UnusableReplyError(f"{name} returned empty text")
    return shape.checked(draft)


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


def _wants_fence(step: Step, instructions: str) -> bool:
    """Whether a code fence around the whole reply belongs to the draft."""
    asked = any(hint in instructions.lower() for hint in ("```", "code block", "code fence"))
    return asked or as_text(step.draft).lstrip().startswith("```")
